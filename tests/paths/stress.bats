#!/usr/bin/env bats
# rds-stress --paths over tcp, through Linux routers.

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/routed

BATS_TEST_TIMEOUT=600
LIGHT=(--transport tcp --wait sleep --max-outage 60 --rate 2000 -q 4k -d 2 --json)

# run_pair STATUS: leaves the active side's output in $output, and the other's in $passive.
run_pair() {
    start_on 2 passive rds-stress --json
    start_on 1 active rds-stress -s "$(host 2)" --connect-retries 30 -T 1 --paths 20 "${LIGHT[@]}"
    finish passive 200
    assert_equal "$status" "$1"
    passive=$output
    finish active 200
    assert_equal "$status" "$1"
}

run_cluster() {
    local node
    for node in 1 2 3 4; do
        start_on $node "rank$node" rds-stress --hosts "$HOSTS" --log "$(log "rank$node" log)" --paths 12 \
            --round-time 200ms "${LIGHT[@]}"
    done
    ranks_end_with "$1" "1 2 3 4"
}

@test "two hosts both name the link, whichever of them sends into its loss" {
    make_routed 2
    lift_icmp_limits
    run_pair 0
    assert_summary '.findings == [] and .coverage.traced_flows == 40 and (.coverage.links | length) == 8'
    lose_on_link 1 2 5 down
    run_pair 1
    assert_only_link "$(uplink_addr 1 2 leaf)" "$(uplink_addr 1 2 spine)"
    output=$passive
    assert_only_link "$(uplink_addr 1 2 leaf)" "$(uplink_addr 1 2 spine)"
}

@test "a passive side with --paths refuses a run without it" {
    start passive rds-stress --paths 4
    run -1 rds-stress -s 127.0.0.1 --connect-retries 30 -T 1
    assert_contains "$output" "the active side needs it too"
}

@test "a terminal says when the paths are being tested, between two hosts and in a cluster" {
    local options=(--transport tcp --wait sleep --max-outage 60 --rate 500 --paths 1)
    start pair env TERM=xterm script -qfec "exec rds-stress --local -p 5000 -T 1 ${options[*]}" /dev/null
    list_hosts 2
    options+=(--round-time 100ms)
    start_rank 1 "${options[@]}"
    start rank0 env TERM=xterm script -qfec "exec rds-stress --hosts '$HOSTS' --rank 0 ${options[*]}" /dev/null
    for name in pair rank0; do
        finish $name 200
        assert_contains "$output" "so far; probing and tracing the paths"
    done
}

@test "a healthy cluster passes, with every link covered in both directions" {
    make_routed 4
    lift_icmp_limits
    run_cluster 0
    assert_summary '.coverage | .flows == 144 and .traced_flows == 144 and (.links | length) == 8'
}

@test "a cluster names the link that loses 5% and suspects no host, and so does the report on its logs" {
    make_routed 4
    lift_icmp_limits
    lose_on_link 2 1 5
    run_cluster 1
    assert_only_link "$(uplink_addr 2 1 leaf)" "$(uplink_addr 2 1 spine)"
    run -1 --separate-stderr rds-stress --report "$BATS_TEST_TMPDIR"/rank*.log --json
    assert_json 'last | .suspects == [] and [.findings[] | select(.fails).kind] == ["link"]'
}

@test "every rank gets a finding that lists two links" {
    make_routed 2
    lose_on_link 1 1 5 up
    for node in 1 2; do
        touch "$(log rank$node log)" && chmod a+w "$(log rank$node log)"
        start_on $node rank$node as_user rds-stress --hosts "$HOSTS" --log "$(log rank$node log)" --paths 16 \
            --round-time 200ms "${LIGHT[@]}"
    done
    ranks_end_with 1 "1 2"
    for node in 1 2; do
        assert_summary '.suspects == [] and [.findings[] | select(.fails).candidates | map(.ends[].name)] ==
            [["203.0.113.21", "203.0.113.22", "203.0.113.37", "203.0.113.38"]]' "$(<"$(log rank$node log)")"
    done
}
