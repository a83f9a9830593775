#!/usr/bin/env bats
# --paths over Soft-RoCE in the routed lab, as an ordinary user and with the shipped defaults.

load ../lib/lab

LAB_OPTIONS=(-r -m 512)
HOSTS=$LAB_DIR/hosts
BATS_TEST_TIMEOUT=600
PEER=$(addr 2 1)

teardown() {
    lab loss 2 1 0
    stop_all
}

# run_cluster STATUS
run_cluster() {
    local node
    printf '%s\n' "$(addr 1)" "$PEER" >"$HOSTS"
    for node in 2 1; do start -u $node rank$node rds-stress --hosts "$HOSTS" --paths 16 --max-outage 60 --json; done
    for node in 2 1; do
        finish rank$node 500
        assert_equal "$status" "$1"
    done
}

@test "the healthy fabric passes, and every link is covered" {
    start_rdsd -u 2
    run -0 --separate-stderr on -u 1 rds-ping --paths 16 -c 20 --json "$(addr6 2 1)"
    assert_summary '.path.transport == "verbs" and .findings == [] and .coverage.traced_flows == 16 and
        (.coverage.links | length) == 4'
}

@test "a cluster run names the link that loses 5%, and suspects no host" {
    lab loss 2 1 5
    run_cluster 1
    assert_only_link "$(uplink_addr 2 1 leaf)" "$(uplink_addr 2 1 spine)"
    # A trace with another source port than its flow's would put losses on the good spine.
    assert_json '[.[] | select(.type == "path")] | length == 4 and
        all((.lost_outbound > 0) == (.hops[1].address | IN("203.0.113.22", "203.0.113.38")))'
}

# bats test_tags=long
@test "rds-ping names that link too, and a healthy cluster run passes" {
    run_cluster 0
    start_rdsd -u 2
    lab loss 2 1 5
    run -1 --separate-stderr on -u 1 rds-ping --paths 16 --json "$PEER"
    assert_only_link "$(uplink_addr 1 1 spine)" "$(uplink_addr 2 1 leaf)"
}
