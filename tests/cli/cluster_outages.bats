#!/usr/bin/env bats
# The verdict of a cluster run on a node that cannot be reached, for a while or at all.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/verdicts

# cut_for SECONDS CUT MEND: leaves in $cut_s how long the cut really lasted on this host.
cut_for() {
    local began
    $2
    began=$(now_ms)
    sleep "$1"
    $3
    cut_s=$((($(now_ms) - began) / 1000))
}

@test "an outage of 7 s is blamed on its node, and shown as 7 s" {
    make_fabric 5
    start_judged --duration 15 --max-outage 2
    await_load 0 1 2 3 4
    cut_for 7 "drop_arriving 4 $DATA_PORTS" "stop_dropping 4"
    blames 4 outage "(.last_s - .first_s - $cut_s | fabs) < 2.5"
    run -1 rds-stress --report "$BATS_TEST_TMPDIR"/rank*.log
    assert_contains "$output" "link failures"
    [[ $output != *"never came back"* && ! $output =~ the\ longest\ [1-9][0-9][.0-9]*\ s ]]
}

# bats test_tags=unsanitized
@test "an outage that also cuts the control connection is blamed on its node" {
    make_fabric 4
    start_judged --duration 9 --max-outage 2
    await_load 0 1 2 3
    cut_for 5 "drop_arriving 2 $ALL_PORTS" "stop_dropping 2"
    blames 2 outage
}

# The unit tests time this on a modelled clock. Here, only one round may have waited for the node.
@test "a node whose data path is dead is set aside after one round" {
    make_fabric 8
    drop_arriving 4 "$DATA_PORTS"
    start_judged
    blames 4 unreachable
    assert_summary '[.pairs[] | select(.bytes_per_s > 0)] | length == 7 * 6' "$(<"$(log rank0 log)")"
    assert_summary '[.observations[] | select(.outcome == "bad") | .episode] | unique | length == 1' \
        "$(<"$(log rank0 log)")"
}

@test "a path that drops large packets is named as a small MTU, long before --max-outage" {
    make_fabric 4
    drop_arriving 1 "$DATA_PORTS" meta length '>' 1000
    start_judged --max-outage 1h
    blames 1 mtu
}

@test "a switch port with a small MTU is named, though it also carries the control connection" {
    local node
    make_fabric 4
    # A bridge passes packets of any size if they are yet to be cut into segments.
    for node in 0 1 2 3; do in_node "$node" ip link set eth0 gso_max_segs 1; done
    ip link set to1 mtu 1000
    start_judged --max-outage 1h
    blames 1 mtu
}
