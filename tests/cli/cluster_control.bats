#!/usr/bin/env bats
# rds-stress --hosts on a fabric whose management network fails, or whose ranks come late or differ.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

# These runs are about the control plane, so they keep the shipped --max-outage.
LIGHT=("${SHAPED[@]}" --outlier-latency 1e6 --pattern all-to-all --rate 50 --interval 100ms)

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

# shift_clock RANK SECONDS [FILTER]: rewrites the rank's log as if its clock had been that far off.
shift_clock() {
    local file
    file=$(log "rank$1" log)
    jq -c ".time_s += $2 | ${3-.}" "$file" >"$file.new"
    mv "$file.new" "$file"
}

@test "a management network that is down for just under --max-outage costs nothing" {
    make_fabric 3 2
    start_fabric_ranks "0 1 2" "${LIGHT[@]}" --duration 3
    await_load 0 1 2
    # The load ends during the outage, so the ranks have results and commands to catch up on.
    drop_arriving 0 $CONTROL_PORT
    sleep 9
    stop_dropping 0
    ranks_end_with 0 "0 1 2"
    assert_summary "$CLEAN and (.pairs | length == 6)"
}

@test "control connections that are reset, or refused by a firewall for a while, are no deaths" {
    make_fabric 3
    start_fabric_ranks "0 1 2" "${LIGHT[@]}" --duration 5
    await_load 0 1 2
    in_node 0 nft -f - <<END
add table ip faults
add chain ip faults arriving { type filter hook input priority 0; }
add rule ip faults arriving ip saddr 192.0.2.2 tcp dport $CONTROL_PORT reject
add rule ip faults arriving ip saddr 192.0.2.3 tcp dport $CONTROL_PORT tcp flags & psh != 0 reject with tcp reset
END
    sleep 4
    stop_dropping 0
    ranks_end_with 0 "0 1 2"
}

@test "a rank that is cut off from the start is the suspect, even rank 0, and in its own output" {
    make_fabric 4
    for node in 2 0; do
        rm -f "$BATS_TEST_TMPDIR"/rank*.log
        drop_arriving $node $ALL_PORTS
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

@test "a report believes the larger of two groups that could not reach each other, and no tie" {
    make_fabric 5
    for node in 0 1; do drop_arriving $node $ALL_PORTS ip saddr 192.0.2.3-192.0.2.5; done
    start_fabric_ranks "0 1 2 3 4" "${LIGHT[@]}" --duration 5 --join-timeout 3
    report_on_ranks
    assert_json 'last | .runs == 1 and .suspects == ["192.0.2.1", "192.0.2.2"]'
    shift_clock 2 0 'if .nodes then .nodes[4].state = "died" else . end'
    report_on_ranks
    assert_json 'last | .suspects == [] and (.reasons[0] | contains("groups of equal size"))'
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

@test "too low a limit on open files is refused by name" {
    echo '127.0.[1-4].[1-250]' >"$HOSTS"
    run -1 prlimit --nofile=1024 rds-stress --hosts "$HOSTS" --rank 0
    assert_contains "$output" "a run of 1000 hosts needs 1161 open files on each"
    assert_contains "$output" "ulimit -Hn"
}
