#!/usr/bin/env bats
# rds-stress --hosts on a fabric whose management network fails.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

@test "a management network that is down for just under --max-outage costs nothing" {
    make_fabric 3 2
    start_fabric_ranks "0 1 2" "${LIGHT[@]}" --duration 3
    await_load 0 1 2
    # The load ends during the outage, so the ranks have results and commands to catch up on.
    drop_arriving 0 "$CONTROL_PORT"
    sleep 9
    stop_dropping 0
    ranks_end_with 0 "0 1 2"
    assert_summary "$CLEAN and (.pairs | length == 6)"
}

@test "a member whose connection breaks as the verdict is sent still gets it" {
    list_hosts 3
    CONTROL=cut-verdict PROGRAM=$INJECT start_rank 0 "${QUICK[@]}" --rate 500
    start_ranks "1 2" "${QUICK[@]}" --rate 500
    ranks_end_with 0 "0 1 2"
}

@test "control connections that are reset, or refused by a firewall for a while, are no deaths" {
    make_fabric 3
    start_fabric_ranks "0 1 2" "${LIGHT[@]}" --duration 5
    await_load 0 1 2
    filter_arriving 0 "ip saddr 192.0.2.2 tcp dport $CONTROL_PORT reject" \
        "ip saddr 192.0.2.3 tcp dport $CONTROL_PORT tcp flags & psh != 0 reject with tcp reset"
    sleep 4
    stop_dropping 0
    ranks_end_with 0 "0 1 2"
}

@test "a rack of switched-off lower ranks delays the search by seconds" {
    make_fabric 2
    # Nothing answers at these addresses, whose packets the switch drops.
    for node in 0 1; do
        in_node $node ip route add 198.51.100.0/24 via 192.0.2.254
        in_node $node ip neighbour add 192.0.2.254 lladdr 02:00:00:00:00:01 dev eth0
    done
    printf '%s\n' '198.51.100.[1-80]' '192.0.2.[1-2]' >"$HOSTS"
    start_fabric_ranks "0 1" "${LIGHT[@]}" --round-time 200ms --join-timeout 4
    # One at a time, the dials alone would take two minutes.
    finish rank0 90
    assert_pairs 1-2 2-1
}

@test "too low a limit on open files is refused by name" {
    echo '127.0.[1-4].[1-250]' >"$HOSTS"
    run -1 prlimit --nofile=1024 rds-stress --hosts "$HOSTS" --rank 0
    assert_contains "$output" "a run of 1000 hosts needs 1161 open files on each"
    assert_contains "$output" "ulimit -Hn"
}
