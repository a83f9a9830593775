#!/usr/bin/env bats
# rds-stress --report on the logs of ranks that disagree about the time, or about who was there.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

# shift_clock RANK SECONDS [FILTER]: rewrites the rank's log as if its clock had been that far off.
shift_clock() {
    local file
    file=$(log "rank$1" log)
    jq -c ".time_s += $2 | ${3-.}" "$file" >"$file.new"
    mv "$file.new" "$file"
}

@test "a report believes the larger of two groups that could not reach each other, and no tie" {
    make_fabric 5
    for node in 0 1; do drop_arriving $node "$ALL_PORTS" ip saddr 192.0.2.3-192.0.2.5; done
    start_fabric_ranks "0 1 2 3 4" "${LIGHT[@]}" --duration 5 --join-timeout 3
    report_on_ranks
    assert_json 'last | .runs == 1 and .suspects == ["192.0.2.1", "192.0.2.2"]'
    shift_clock 2 0 'if .nodes then .nodes[4].state = "died" else . end'
    report_on_ranks
    assert_json 'last | .suspects == [] and (.reasons[0] | contains("groups of equal size"))'
}

@test "ranks whose clocks differ by an hour make one report, with or without a run_id" {
    list_hosts 3
    start_ranks "0 1 2" "${QUICK[@]}" --rate 500
    ranks_end_with 0 "0 1 2"
    span=$(rds-stress --report "$BATS_TEST_TMPDIR"/rank*.log | grep -m 1 -oE '[0-9-]{10} [0-9]{2}:')
    shift_clock 1 3600
    shift_clock 2 -3600
    for _ in with without; do
        report_on_ranks
        assert_json 'last | .verdict == "pass" and .runs == 1'
        assert_contains "$(rds-stress --report "$BATS_TEST_TMPDIR"/rank*.log)" "$span"
        for rank in 0 1 2; do shift_clock $rank 0 'del(.run_id, .run_elapsed_s)'; done
    done
}
