#!/usr/bin/env bats
# rds-stress --hosts with a rank that is cut off, comes late or has other options.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

# all_suspect HOST "RANK...": every one of these ranks, and the report on all logs, names it alone.
all_suspect() {
    local rank
    report_on_ranks
    assert_json "last | .verdict == \"fail\" and .runs == 1 and .suspects == [\"$1\"]"
    for rank in $2; do
        finish "rank$rank"
        assert_equal "rank $rank: $status" "rank $rank: 1"
        assert_summary ".suspects == [\"$1\"]" "$(<"$(log "rank$rank" log)")"
    done
}

@test "a rank that is cut off from the start is the suspect, even rank 0, and in its own output" {
    make_fabric 4
    for node in 2 0; do
        rm -f "$BATS_TEST_TMPDIR"/rank*.log
        drop_arriving $node "$ALL_PORTS"
        start_fabric_ranks "0 1 2 3" "${LIGHT[@]}" --round-time 200ms --join-timeout 3
        all_suspect "$(node_address $node)" "0 1 2 3"
        stop_dropping $node
    done
}

@test "a rank that comes late is the suspect, even rank 0" {
    list_hosts 4
    for late in 2 0; do
        rm -f "$BATS_TEST_TMPDIR"/rank*.log
        others=$(seq 0 3 | grep -vx $late | xargs)
        start_ranks "$others" "${LIGHT[@]}" --duration 2 --join-timeout 2
        await_load 1 3
        start_rank $late "${LIGHT[@]}" --duration 2 --join-timeout 2
        all_suspect 127.0.1.$late "0 1 2 3"
    done
}

@test "a first rank with other options is the suspect, and the others run without it" {
    list_hosts 4
    start_rank 0 "${QUICK[@]}" -v
    wait_until 20 is_listening
    start_ranks "1 2 3" "${QUICK[@]}"
    all_suspect 127.0.1.0 "3 2 1 0"
    assert_contains "$stderr" "127.0.1.0 was left out: its options are not those of 3 other nodes"
    finish rank1
    assert_contains "$stderr" "127.0.1.0 was left out: its options are not those of 127.0.1.1"
    assert_pairs 1-2 1-3 2-1 2-3 3-1 3-2
}
