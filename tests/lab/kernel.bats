#!/usr/bin/env bats
# The kernel transport, and rds-ping and rds-info on hosts with kernel RDS. Modules stay loaded, so
# the tests that need one to be absent come first. Link 1 has no RDMA.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/lab

setup_file() {
    lab up -l 2
    on 1 rdma link delete rxe1
    on 2 rdma link delete rxe1
}

teardown() {
    stop_all
    on 2 restore_links
}

load_modules() {
    on 1 modprobe -a "$@"
    on 2 modprobe -a "$@"
}

# pings [-u] OPTION...: three from node 1, all of which must be answered.
pings() {
    local user=()
    [[ $1 != -u ]] || { user=(-u) && shift; }
    run -0 --separate-stderr on "${user[@]}" 1 rds-ping -c 3 -i 0.1 -W 20 --json "$@"
    assert_summary '.received == 3'
}

# shows NODE OPTIONS FILTER
shows() {
    prints_json "$3" on "$1" "rds-info --json $2"
}

# Each number, or our "-" for none, becomes an N that ends in the same column.
mask() {
    awk '{
        for (line = ""; match($0, /^ *[^ ]+/); $0 = substr($0, length(cell) + 1)) {
            cell = substr($0, 1, RLENGTH)
            is_number = cell ~ /^ *(-|-?[0-9]+(\.[0-9]+)?)$/
            line = line (is_number ? sprintf("%" length(cell) "s", "N") : cell)
        }
        print line $0
    }'
}

need_stock() {
    [[ -n ${STOCK:-} ]] || skip "STOCK does not name a folder with the stock rds-tools"
    STOCK=$(newest_stock)
    load_modules rds_tcp rds_rdma
}

@test "with no module loaded, none gets loaded and transport kernel says which to load" {
    run -1 --separate-stderr on 1 rds-ping -c 1 --transport kernel "$(addr 2)"
    assert_contains "$stderr" "modprobe rds_rdma"
    run -0 on 1 rds-info -a
    run -1 on 1 test -e /sys/module/rds
}

@test "with rds_tcp alone, auto takes it between hosts with no RDMA, and never for an RDMA address" {
    load_modules rds_tcp
    start_rdsd 1
    start_rdsd 2
    pings -u "$(addr 2 1)"
    assert_summary '.path.transport == "kernel" and .path.device == null'
    pings -u "$(addr6 2 1)"
    pings "$(addr 2)"
    assert_summary '.path.transport == "verbs"'
    pings "$(addr 1 1)"
    assert_summary '.path.transport == "shm"'
    shows 1 -T "any(.transport == \"kernel\" and .remote_addr == \"$(addr 2 1)\" and .remote_port == 16385)"
    run -1 on 1 test -e /sys/module/rds_rdma
}

@test "an RDMA address takes rds_rdma although rds_tcp came first, with its ToS and 1 MiB" {
    load_modules rds_tcp rds_rdma
    pings -u -Q 8 --device rxe0 "$(addr 2)"
    assert_summary ".path | .transport == \"kernel\" and .device == \"rxe0\" and .tos == 8 and .gid == \"::ffff:$(addr 1)\""
    pings -s 1m -Q 16 "$(addr6 2)"
    shows 2 -I "any(.tos == 8 and .remote_gid == \"::ffff:$(addr 1)\" and .qp == null)"
    shows 2 -Ia "any(.tos == 16 and .remote_addr == \"$(addr6 1)\")"
    run -1 --separate-stderr on -u 1 rds-ping -c 1 -s 1m "$(addr 2)"
    assert_contains "$stderr" "net.core.wmem_max"
}

@test "rdsd serves beside the kernel, and rds-info counts the pings of both in one row" {
    load_modules rds_tcp rds_rdma
    start_rdsd 2 --address "$(addr 2)"
    local before
    before=$(on 2 rds-info -c --json | jq 'select(.name == "recv_ping").value')
    pings --transport verbs "$(addr 2)"
    pings "$(addr 2)"
    wait_until 20 shows 2 -c "map(select(.name == \"recv_ping\").value) == [$before + 6]"
    shows 2 -c 'map(.name) | length == (unique | length) and contains(["ib_tx_cq_event", "send_control"])'
    shows 2 -ak 'any(.transport == "kernel") and any(.command == "rdsd" and .transport == "auto")'
    run -2 on 1 rdsd --transport kernel
    assert_contains "$output" "answers pings itself"
}

@test "rds-info calls a kernel host ready, lists a pair once, and shows the kernel's resets" {
    load_modules rds_tcp rds_rdma
    run -0 --separate-stderr on -u 1 rds-info --check --json
    assert_json 'last.ready and all(.check != "rdsd") and any(.check == "endpoint" and (.detail | contains("kernel")))'
    start_rdsd 2 --address "$(addr 2)"
    pings --transport verbs "$(addr 2)"
    pings "$(addr 2)"
    for node in 1 2; do
        shows "$node" -n 'length > 0 and (map([.local_addr, .remote_addr, .tos]) | length == (unique | length))'
    done
    shows 1 -n "map(select(.remote_addr == \"$(addr 2)\" and .tos == 0).flags) == [\"--C-\"]"

    start -u 1 watch rds-info --watch 1h
    wait_for_output watch 'links up'
    on 2 modprobe -r rds_rdma
    wait_for_output watch 'kernel RDS: conn_reset rose'
    on 2 modprobe rds_rdma
    run -0 on -u 1 rds-info --history
    assert_contains "$output" 'Kernel RDS has had'
    [[ $output != *'No link has failed'* ]]
    shows 1 --history 'any(.type == "kernel_resets" and .resets > 0)'
    run -0 on -u 1 'rds-info --prometheus | grep -cE "^urds_(kernel_)?conn_reset_total [1-9]"'
    assert_equal "$output" 2
    pings "$(addr 2)"
}

@test "a kernel that sends no pong is told apart from one that cannot be reached" {
    load_modules rds_tcp rds_rdma
    pings "$(addr 2)"
    on 2 'echo 0 >/proc/sys/net/rds/ping_enable'
    run --separate-stderr on 1 rds-ping -c 1 -W 1 --json "$(addr 2)"
    on 2 'echo 1 >/proc/sys/net/rds/ping_enable'
    assert_summary '.verdict == "fail" and .diagnosis == "silent"'
    run -1 --separate-stderr on 1 rds-ping -c 1 -W 1 --json "$(addr 9 1)"
    assert_summary '.diagnosis == "no_answer" and (.reasons[0] | contains("transport kernel, TCP"))'
}

@test "-N shows each namespace with its own endpoints, and needs privileges" {
    start 1 apart unshare -n sh -c 'ip link set lo up && exec rdsd'
    wait_for_output apart .
    shows 1 -Nk '.[0].home and ([.[] | .home // .command // .type] | index("rdsd") > index("namespace"))'
    shows 1 -k 'all(.command != "rdsd")'
    run -1 on -u 1 rds-info -N
    assert_contains "$output" "Insufficient privilege"
}

@test "piped rds-ping prints what the stock one does" {
    need_stock
    local options
    pings "$(addr 2)"
    for options in "-c 3 -i 500ms" "-c 2 -Q 8 -I $(addr 1)"; do
        run -0 on 1 "$STOCK/rds-ping $options $(addr 2)"
        assert_equal "$(on 1 "rds-ping $options $(addr 2) 2>&1" | sed -E 's/[0-9]+ usec/N usec/')" \
            "$(sed -E 's/[0-9]+ usec/N usec/' <<<"$output")"
    done
}

@test "piped rds-info prints what the stock one does" {
    need_stock
    on 2 "$STOCK/rds-info" -k | grep -q Cong || skip "this stock rds-info has the older layout"
    local options theirs
    for options in -ITknrst -aITknrst -vI "-aI -o send_bytes,cache_allocs" -Nn; do
        run -0 on 2 "$STOCK/rds-info $options"
        assert_contains "$output" "$(addr 1)"
        assert_equal "$(on 2 "rds-info $options 2>&1" | mask)" "$(mask <<<"$output")"
    done
    assert_equal "$(on 2 rds-info -nT)" "$(on 2 "$STOCK/rds-info" -nT)"
    theirs=$(on 2 "$STOCK/rds-info" -c | mask)
    assert_equal "$(on 2 rds-info -c | mask | head -n "$(wc -l <<<"$theirs")")" "$theirs"
}

@test "congestion, flush, cancel and remote memory work over IPv4 and IPv6" {
    load_modules rds_tcp rds_rdma
    local name
    start 1 ipv4 "$BUILD/tests/kernel_cases" "$(addr 1)" "$(addr 9)"
    start 2 ipv6 "$BUILD/tests/kernel_cases" "$(addr6 2)" "$(addr6 9)"
    for name in ipv4 ipv6; do
        finish "$name" 120
        ((status == 0)) || fail "$name:" "$stderr"
    done
}

@test "the conformance suite passes, but for its listed gaps" {
    load_modules rds_tcp rds_rdma
    start 1 suite "$BUILD/tests/conformance" --unreachable "$(addr 9)" kernel "$(addr 1)"
    finish suite 280
    ((status == 0)) || fail "$stderr"
}
