#!/usr/bin/env bats
# rds-info --check on hosts that are not ready. tests/lab/info.bats has one that is.

load ../lib/common
load info

setup() {
    make_sysfs
}

# finds CHECK STATUS PART: of the finding's detail and remedy.
finds() {
    run -1 --separate-stderr rds-info --check --json
    assert_json "any(.check == \"$1\" and .status == \"$2\" and (.detail + .remedy | contains(\"$3\")))
        and (last | .type == \"readiness\" and .ready == false)"
}

@test "a host with no device is not ready, and its rdsd is still tried" {
    rm -r "$SYSFS_PATH/class"
    finds device problem "rdma link add"
    finds rdsd problem "Start it"
    start_rdsd
    finds rdsd ok "answers pings"
    run -1 rds-info --check
    assert_contains "${lines[-1]}" "This host is not ready: "
}

@test "each state of a port has its remedy" {
    finds address problem "no IP address on ib0"
    finds mtu problem "libibverbs cannot open"
    echo '2: INIT' >"$PORT/state"
    finds port problem "subnet manager"
    echo '1: DOWN' >"$PORT/state"
    echo '2: Polling' >"$PORT/phys_state"
    finds port problem "cable"
}

@test "a spare port that is down is only a warning" {
    cp -r "$PORT" "${PORT%1}2"
    echo '1: DOWN' >"${PORT%1}2/state"
    finds port problem DOWN
    ip link add ib0 type veth peer name far
    ip address add 192.0.2.1/24 dev ib0
    finds port warning DOWN
    finds address ok 192.0.2.1
    finds endpoint problem "cannot open an endpoint on 192.0.2.1 over verbs"
}

@test "a low limit on locked memory is named" {
    ulimit -l 64
    run -1 rds-info --check --json
    assert_json 'any(.check == "memlock" and .status != "ok" and (.detail | contains("limited to 64 KiB")))'
}

@test "a limit on locked memory is told in links, and root of a container is not exempt" {
    ulimit -l 8192
    finds memlock warning "links fit"
    finds memlock warning "PropagateResourceLimitsExcept=MEMLOCK"
    ulimit -l 64
    run -1 unshare -Ur rds-info --check --json
    assert_json 'any(.check == "memlock" and .status == "problem")'
}

@test "kernel RDS is reported with what it means for the tools" {
    finds kernel ok "no transport loaded"
    RDS_TRANSPORT='' finds kernel ok "no transport loaded"
    RDS_TRANSPORT=rdma finds kernel problem 'unknown transport'
    RDS_TRANSPORT=kernel finds kernel problem "rds_rdma is not loaded"
    mkdir -p "$SYSFS_PATH/module/rds_tcp"
    finds kernel warning "rds_tcp is loaded"
    mkdir "$SYSFS_PATH/module/rds_rdma"
    finds kernel warning "serves no address in this network namespace"
    RDS_TRANSPORT=verbs finds kernel ok "picks verbs"
}
