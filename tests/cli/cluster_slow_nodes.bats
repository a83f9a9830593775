#!/usr/bin/env bats
# The verdict of a cluster run on a node that is slow or lossy.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/verdicts

# bats test_tags=unsanitized
@test "a slow sender is named in all-to-all, and --report finds it again from the observations" {
    make_fabric 5
    limit_sending 3 2mbit
    start_judged --pattern all-to-all -T 3
    blames 3 bandwidth '.kind == "port" and .direction == "send"'
    local findings
    findings=$(jq -c '[.findings[] | select(.fails)]' <<<"$output")
    jq -c 'if .type == "summary" then .findings = [] else . end' "$(log rank0 log)" >"$BATS_TEST_TMPDIR/bare"
    run -1 --separate-stderr rds-stress --report "$BATS_TEST_TMPDIR/bare" --json
    assert_equal "$(jq -c '[.findings[] | select(.fails)]' <<<"$output")" "$findings"
}

has_begun_round() {
    grep -q "round $1: load" "$(log rank0 out)" "$(log rank0 err)"
}

# bats test_tags=unsanitized
@test "a node that turns slow late in the only lap is named, and the fault is dated" {
    local turned_s
    make_fabric 8
    start_judged --trace
    wait_until 120 has_begun_round 5
    turned_s=$(date +%s.%N)
    limit_sending 2 5mbit
    blames 2 bandwidth ".first_s > $turned_s - 5"
}

@test "a node that loses what it receives is named under a rate cap" {
    make_fabric 4
    lose_arriving 1 5
    start_judged --rate 60 --duration 6
    blames 1 lossy '.kind == "port" and .direction == "receive"'
}

# bats test_tags=long
@test "a node that loses only datagrams, which no counter shows, is named" {
    make_fabric 4
    filter_arriving 1 "udp dport $CONTROL_PORT numgen inc mod 3 == 0 drop"
    start_judged
    blames 1 lossy '.direction == "receive"'
}
