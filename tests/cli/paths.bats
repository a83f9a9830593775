#!/usr/bin/env bats
# --paths over UDP, through Linux routers. tests/paths has the rest.

load ../lib/common
load ../lib/cluster
load ../lib/routed

@test "rds-ping --paths covers both spines without privileges, and names the link that loses 5%" {
    make_routed 2
    lift_icmp_limits
    start_responders 2
    run -0 --separate-stderr in_node 1 as_user rds-ping --transport tcp --paths 24 -c 50 --json "$(host 2)"
    assert_equal "$stderr" ""
    assert_summary '.findings == [] and .sent == 1200 and .coverage.traced_flows == 24 and (.coverage.links | length) == 4'
    assert_json '[.[] | select(.type == "path")] | all(.lost == 0 and .p50_us > 0 and .p99_us >= .p50_us) and
        ([.[].flows[].source_port] | unique | length) == 24 and map([.hops[].address]) == [
        ["192.0.2.254", "203.0.113.22", "203.0.113.37"], ["192.0.2.254", "203.0.113.26", "203.0.113.41"]]'

    lose_on_link 2 1 5
    run -1 --separate-stderr in_node 1 as_user rds-ping --transport tcp --paths 24 -i 5ms --json "$(host 2)"
    assert_only_link "$(uplink_addr 1 1 spine)" "$(uplink_addr 2 1 leaf)"
    assert_json '[.[] | select(.type == "path") | .lost_outbound > 0] == [true, false]'
    assert_contains "$stderr" "203.0.113.22 to 203.0.113.37"
}

@test "--paths refuses what it cannot do" {
    for count in 0 257 x; do
        run -1 rds-ping --paths $count 127.0.0.1
        assert_contains "$output" "1 to 256"
        run -2 rds-stress --local --paths $count
    done
    run -1 rds-ping --paths 4 --peer kernel 127.0.0.1
    run -2 rds-stress --local --paths 4 --sweep size=64,128
    echo "127.0.1.[1-100]" >"$HOSTS"
    run -1 rds-ping --paths 256 --transport tcp --hosts "$HOSTS"
    assert_contains "$output" "16384 flows"
}
