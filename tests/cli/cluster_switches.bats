#!/usr/bin/env bats
# The verdict of a cluster run on healthy switches, oversubscribed ones and a slow uplink.
# bats file_tags=unsanitized
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/verdicts

@test "a healthy soak passes on the shipped limits" {
    make_fabric 5
    start_judged --duration 8
    concludes '.verdict == "pass" and .suspects == []'
}

# Each uplink carries one port's worth, by design, so any pair alone has its full speed.
@test "an oversubscribed fabric is healthy" {
    make_fabric 6 3
    limit_uplink 0 20mbit
    start_judged
    concludes '.verdict == "pass"'
    assert_summary 'any(.pairs[]; .retested)' "$(<"$(log rank0 log)")"
}

@test "a slow uplink is blamed on the groups that it joins, and on no node" {
    make_fabric 6 3
    limit_uplink 0 6mbit
    start_judged
    concludes '.verdict == "fail" and .suspects == [] and (failing | map(.kind, .fault, .groups)) ==
        ["group", "bandwidth", [["192.0.2.1", "192.0.2.2", "192.0.2.3"], ["192.0.2.4", "192.0.2.5", "192.0.2.6"]]]'
}
