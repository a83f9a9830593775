#!/usr/bin/env bats
# Port totals and --min-bandwidth in live runs.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/sysfs
load ../lib/made_log

# 500 requests of 2,000 bytes a second are 8 Mb/s, and no more however fast the host is.
PACED=(--wait sleep --rate 500 -q 2000 -d 64 --duration 500ms --max-outage 60)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "two hosts pass or fail by what their port moved, and the report agrees" {
    run -0 rds-stress --local "${PACED[@]}" --min-bandwidth 100kb/s --details --log log
    assert_contains "$output" $'(loaded)\nbandwidth:  sent '
    reported 1 '.findings[0].kind == "pair"' log --min-bandwidth 20Mb/s
    run -1 --separate-stderr rds-stress --local "${PACED[@]}" --min-bandwidth 20Mb/s --json
    assert_summary '.lost == 0 and (.ports[0] | .sent_gbps > 0 and .sent_gbps < 0.011 and .rate_gbps == null)'
    findings_are pair:bandwidth:127.0.0.1,127.0.0.1
    run -0 rds-stress --local "${PACED[@]}" -q 63 -o -D 64k -M 2 --min-bandwidth 2Mb/s --json
    assert_summary '.ports[0] | .received_gbps > 100 * .sent_gbps'
}

@test "the passive side's limit fails the run on both sides" {
    start passive rds-stress --min-bandwidth 20Mb/s
    run -1 --separate-stderr rds-stress -s 127.0.0.1 --connect-retries 30 "${PACED[@]}"
    assert_contains "$stderr" 'reports: --min-bandwidth 20 Mb/s is missed'
    assert_contains "$output" '(average)'
    finish passive
    assert_equal "$status" 1
}

@test "a share is of the port's rate, and where that is unknown a soak ends before it begins" {
    refuses 2 "the port's rate is unknown" --local --transport tcp --min-bandwidth 90%
    run -1 rds-stress --local --duration 48h --min-bandwidth 90%
    assert_contains "$output" "the port's rate, which is unknown"
    add_port mlx5_0 InfiniBand '10 Gb/sec (4X SDR)'
    export DEVICE=mlx5_0 DEVICE_PORT=1
    run -0 "$BUILD/tests/rds-stress-inject" --local "${PACED[@]}" --min-bandwidth 0.001% --json
    assert_summary '.ports[0] | .port == "mlx5_0:1" and .rate_gbps == 10 and (.sent_percent - 10 * .sent_gbps | fabs) < 1e-4'
    run -1 "$BUILD/tests/rds-stress-inject" --local "${PACED[@]}" --min-bandwidth 1%
    assert_contains "$output" '% of 10 Gb/s)'
}

@test "a cluster with no known port rate refuses a share before it begins" {
    make_fabric 2
    start_fabric_ranks "0 1" --duration 48h --min-bandwidth 90%
    ranks_end_with 1 "0 1"
    assert_contains "$stderr" "the port's rate, which is unknown for 192.0.2.1"
}

@test "a cluster that is evenly slow fails only by --min-bandwidth, with no suspect" {
    PORT_RATE=4mbit make_fabric 3
    local options=("${SHAPED[@]}" "${LENIENT[@]}" -q 4k --pattern ring)
    start_fabric_ranks "0 1 2" "${options[@]}" --min-bandwidth 8Mb/s
    ranks_end_with 1 "0 1 2"
    assert_summary '.suspects == [] and (.ports | length == 3 and all(.sent_gbps > 0 and .sent_gbps < 0.005)) and
        (.total_gbps - ([.ports[].sent_gbps] | add) | fabs) < 1e-5 and (.reasons[0] | startswith("--min-bandwidth 8 Mb/s is missed"))'
    start_fabric_ranks "0 1 2" "${options[@]}" --min-bandwidth 100kb/s
    ranks_end_with 0 "0 1 2"
}

@test "--report on a running soak, of two hosts or of a cluster, has figures and is no pass" {
    start pair rds-stress --local -p 5000 --wait sleep --rate 200 --duration 48h --interval 50ms --log pair.log
    list_hosts 2
    start_ranks "0 1" "${QUICK[@]}" --wait sleep --duration 48h --rate 200 --interval 50ms
    await_load 0 1
    wait_until 60 grep -Eqs '"requests_per_s":[1-9]' pair.log
    reported 1 '.ports[0].sent_gbps > 0 and .so_far[0].planned_s == 172800' pair.log
    reported 1 '.total_gbps > 0 and (.so_far | length == 2 and all(.requests_per_s > 0))' rank[01].log
}
