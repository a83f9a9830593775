#!/usr/bin/env bats
# rds-stress --hosts on a fabric whose management network fails, or whose ranks come late or leave.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

@test "a run crosses the switches of a fabric, at the rate of its ports" {
    make_fabric 3 2
    start_fabric_ranks "0 1 2" "${SHAPED[@]}" "${LENIENT[@]}" --pattern ring --round-time 300ms
    ranks_end_with 0 "0 1 2"
    assert_summary '.pairs | length == 3 and all(.bytes_per_s > 0 and .bytes_per_s < 3e6)'
}
