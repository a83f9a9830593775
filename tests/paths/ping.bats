#!/usr/bin/env bats
# rds-ping --paths over UDP, through Linux routers. They keep their limits on ICMP unless a test lifts those.

load ../lib/common
load ../lib/cluster
load ../lib/routed

BATS_TEST_TIMEOUT=300

# ping_paths STATUS OPTION...: from node 1. 20 flows miss a spine once in 500,000 runs.
ping_paths() {
    run "-$1" --separate-stderr in_node 1 as_user rds-ping --transport tcp --paths 20 --json "${@:2}"
}

allow_echoes() {
    local groups="0 65534"
    [[ $REAL_UID == 0 ]] || groups="0 0"
    in_node 1 sysctl -q net.ipv4.ping_group_range="$groups"
}

@test "where routers limit their answers, every flow is traced, and echoes tell the two links apart" {
    make_routed 2
    start_responders 2
    allow_echoes
    lose_on_link 1 2 5
    ping_paths 1 "$(host 2)"
    assert_only_link "$(addr 254)" "$(uplink_addr 1 2 spine)"
    assert_summary '.coverage.traced_flows == 20'
}

@test "without echoes the two links are listed together, over IPv6 too" {
    make_routed 2
    start_responders 2
    lose_on_link 2 2 5 down
    ping_paths 1 "$(host6 2)"
    assert_summary '.suspects == [] and (.findings | length) == 1 and .findings[0].kind == "link" and
        (.findings[0].candidates | length) == 2 and (.findings[0].detail | contains("2001:db8:12::2"))'
}

@test "no trace reaches the destination" {
    make_routed 2
    lift_icmp_limits
    start_responders 2
    in_node 2 nft -f - <<END
add table inet seen
add chain inet seen arriving { type filter hook prerouting priority 0; }
add rule inet seen arriving udp dport 18636 ip ttl < 32 counter
add rule inet seen arriving udp dport 18636 ip6 hoplimit < 32 counter
add rule inet seen arriving udp dport 18636 counter
END
    for target in "$(host 2)" "$(host6 2)"; do
        ping_paths 0 -c 10 "$target"
        assert_summary '.coverage.traced_flows == 20'
    done
    run -0 in_node 2 nft -j list chain inet seen arriving
    assert_json '[.. | .packets? // empty] | .[0:2] == [0, 0] and .[2] >= 400'
}

@test "silent spines stay unknown: a healthy fabric passes, and a lossy one blames no link and no host" {
    make_routed 2
    lift_icmp_limits
    start_responders 2
    for spine in spine1 spine2; do
        in_router $spine nft 'add table ip quiet; add chain ip quiet out { type filter hook output priority 0; }
            add rule ip quiet out icmp type time-exceeded drop'
    done
    ping_paths 0 -c 10 "$(host 2)"
    assert_summary '.coverage | .flows == 20 and .traced_flows == 0 and .links == []'
    assert_json '[.[] | select(.type == "path") | [.hops[].address != null]] | unique == [[true, false, true]]'
    lose_on_link 1 1 5 up
    ping_paths 1 "$(host 2)"
    assert_summary '.suspects == [] and [.findings[].kind] == ["pair"]'
}

@test "loss on the way back fails the pair" {
    make_routed 2
    lift_icmp_limits
    start_responders 2
    lose_on_link 2 1 5 up
    ping_paths 1 -i 3ms "$(host 2)"
    assert_summary '.suspects == [] and [.findings[] | .kind, .fault] == ["pair", "lossy"]'
    assert_contains "$stderr" "run rds-ping --paths on $(host 2)"
}

@test "a link that drops everything is named by the routers on either side of the gap" {
    make_routed 2
    lift_icmp_limits
    start_responders 2
    lose_on_link 2 1 100 down
    ping_paths 1 -c 20 "$(host 2)"
    assert_summary ".suspects == [] and [.findings[] | .kind, .fault, .ends[].name] ==
        [\"link\", \"unreachable\", \"$(uplink_addr 1 1 spine)\", \"$(uplink_addr 2 2 leaf)\"]"
    lose_on_link 2 1 0
    lose_on_link 1 1 100
    ping_paths 1 -c 20 --paths 64 "$(host 2)"
    assert_summary ".suspects == [] and [.findings[] | .kind, .fault, .ends[].name] ==
        [\"link\", \"unreachable\", \"$(addr 254)\", \"*\"]"
}

@test "--hosts tells a link from a lossy host, and from one with no responder" {
    make_routed 5
    lift_icmp_limits
    start_responders 1 2 3 4 5
    lose_on_link 1 1 5
    ping_paths 1 --hosts "$HOSTS"
    assert_only_link "$(addr 254)" "$(uplink_addr 1 1 spine)"

    lose_on_link 1 1 0
    signal rdsd5 KILL
    in_node 4 nft 'add table ip faults; add chain ip faults in { type filter hook input priority 0; }
        add rule ip faults in numgen random mod 100 < 5 drop'
    ping_paths 1 --hosts "$HOSTS"
    assert_summary "(.suspects | sort) == [\"$(host 5)\", \"$(host 4)\"] and all(.findings[]; .kind != \"link\")"
}

@test "the text has a row for each path and link" {
    make_routed 2
    lift_icmp_limits
    start_responders 2
    run -0 in_node 1 rds-ping --transport tcp --paths 20 -c 10 "$(host 2)"
    assert_equal "$(grep -Ec " 0 +0 +0 +[0-9.]+ +[0-9.]+ +192.0.2.254 203.0.113.2[26] 203.0.113.(37|41)$" <<<"$output")" 2
    assert_contains "$output" "20 flows, of which 20 were traced in full, crossed 4 links"
}
