#!/usr/bin/env bats
# The programs' main jobs on each adapter profile of the fake provider, as separate processes and
# under the usual limit of 8 MiB on locked memory. tests/fake/fake.h explains the variables.

load ../lib/common
load ../lib/stress

NEAR=192.0.2.1
FAR=192.0.2.2
SPARE=198.51.100.1

add_interface() {
    ip link add "$1" mtu 9000 type veth peer name "$1-switch" mtu 9000
    ip address add "$2/24" dev "$1"
    ip link set "$1" up
    ip link set "$1-switch" up
}

# use_devices DEVICE...
use_devices() {
    export FAKE_FABRIC=$BATS_TEST_TMPDIR/fabric FAKE_DEVICES=$* FAKE_MEMLOCK=$((8 << 20))
    export SYSFS_PATH=$FAKE_FABRIC/sys PATH=$BUILD/tests/fake-bin:$PATH
    mkdir "$FAKE_FABRIC"
    add_interface fabric0 $NEAR
    ip address add $FAR/24 dev fabric0
    add_interface spare0 $SPARE
}

# stress_passes DEVICE OPTION...
stress_passes() {
    start_passive rds-stress --json -r $FAR --wait sleep
    start active rds-stress --json -s $FAR -r $NEAR --wait sleep -v -t 2 -d 4 --rate 2000 \
        --duration 300ms --max-outage 60 "${@:2}"
    both_end_with 0 "$CLEAN and .path.transport == \"verbs\" and .path.device == \"$1\""
}

# main_jobs_work PROFILE DEVICE LINKS: that many links fit in the limit.
main_jobs_work() {
    use_devices "$1/fabric0/$NEAR,$FAR"
    start_rdsd
    run -0 rds-ping --json -c 5 -f -W 30 -s 20000 -I $NEAR $FAR
    assert_summary ".received == 5 and .path.transport == \"verbs\" and .path.device == \"$2\""
    run -0 rds-ping --datagram --json -c 5 -f -W 30 -s 4096 -I $NEAR $FAR
    assert_summary ".received == 5 and .path.device == \"$2\" and (.clock == \"host\" or \"$1\" == \"mlx5\")"
    run -0 rds-ping --paths 3 --json -c 2 -W 30 -I $NEAR $FAR
    assert_summary ".received == 6 and .path.device == \"$2\" and .coverage.flows == 3"
    stress_passes "$2" -q 20K
    stress_passes "$2" -D 64K
    assert_json 'first.rdma_bytes == 65536'
    run -0 rds-info --check --json
    assert_json "any(.check == \"rdsd\" and .status == \"ok\" and .device == \"$2\") and last.ready"
    assert_json "any(.check == \"memlock\" and (.detail | contains(\" $3 links fit\")))"
}

# is_refused_plainly WORDS: every program says why it cannot use the spare address over verbs.
is_refused_plainly() {
    run -1 --separate-stderr rds-ping --transport verbs -c 1 -I $SPARE 198.51.100.2
    assert_contains "$stderr" "$1"
    run -1 rds-stress --local --transport verbs -r $SPARE -T 1
    assert_contains "$output" "$1"
    run -1 rds-info --check --json
    assert_json 'any(.check == "port" and .status == "problem") and (last.ready | not)'
}

@test "the main jobs work on mlx5" {
    main_jobs_work mlx5 mlx5_0 206
}

@test "on InfiniBand, datagram probes use the adapter's timestamps, and multicast arrives" {
    use_devices "mlx5/fabric0/$NEAR,$FAR"
    start_rdsd
    run -0 rds-ping --datagram -c 5 -i 50ms -W 30 -I $NEAR $FAR
    assert_contains "$output" "timed by the adapter's timestamps here, and by the adapter's timestamps at"
    run -0 rds-ping --multicast 239.1.2.3 --json -c 3 -W 30 -I $NEAR --hosts <(echo $FAR)
    assert_summary '.received == 3 and .path.device == "mlx5_0"'
}

@test "on RoCE, mlx5 gives each flow of --paths a source port of its own, at both ends of a stress run" {
    use_devices "mlx5_roce/fabric0/$NEAR,$FAR"
    start_passive rds-stress --json -r $FAR --wait sleep
    run -0 rds-stress --json -s $FAR -r $NEAR --wait sleep --rate 100 --duration 100ms --max-outage 60 --paths 3
    assert_json '[.[] | select(.type == "path") | .lost, ([.flows[].source_port | select(. >= 49152)] | unique | length)] == [0, 3, 0, 3]'
}

@test "a cluster run on ports that count no loss finds it with UD probes" {
    export FAKE_LOSSY=192.0.2.12
    use_devices mlx5/port1/192.0.2.11 mlx5/port2/192.0.2.12 mlx5/port3/192.0.2.13
    for rank in 1 2 3; do add_interface port$rank 192.0.2.1$rank; done
    echo '192.0.2.[11-13]' >"$BATS_TEST_TMPDIR/hosts"
    for rank in 0 1 2; do
        start rank$rank rds-stress --hosts "$BATS_TEST_TMPDIR/hosts" --rank $rank --json --wait sleep \
            -t 1 -d 1 -q 1k --rate 1000 --round-time 300ms --retests 1 --max-outage 60
    done
    finish rank0 100
    assert_summary 'any(.findings[]; [.fault, .port, .direction] == ["lossy", "mlx5_1:1", "receive"])'
}

@test "the main jobs work on mlx4" {
    main_jobs_work mlx4 mlx4_0 111
}

@test "the main jobs work on bnxt_re" {
    main_jobs_work bnxt_re bnxt_re0 76
}

@test "the main jobs work on irdma" {
    main_jobs_work irdma irdma0 29
}

@test "the main jobs work on hfi1" {
    main_jobs_work hfi1 hfi1_0 4096
}

@test "a host that has only iWARP is told so, and can still use tcp" {
    use_devices "iwarp/spare0/$SPARE"
    start_rdsd
    is_refused_plainly "cxgb4_0 is an iWARP device, which urds cannot use"
    run -1 --separate-stderr rds-ping -c 1 -I $SPARE 198.51.100.2
    assert_contains "$stderr" "belongs to an iWARP device"
    run -0 rds-ping --transport tcp -c 1 -W 30 -I $SPARE $FAR
}

@test "a host that has only EFA is told so" {
    use_devices efa
    start_rdsd
    is_refused_plainly "such as EFA, which urds cannot use"
}

@test "iWARP and EFA beside a good port leave the host ready and reachable" {
    use_devices "iwarp/spare0/$SPARE" efa "mlx5/fabric0/$NEAR,$FAR"
    start_rdsd
    run -0 rds-ping --json -c 1 -W 30 -I $NEAR $FAR
    assert_summary '.path.device == "mlx5_0"'
    run -0 rds-info --check --json
    assert_json 'any(.device == "cxgb4_0" and .status == "warning") and last.ready'
}
