#!/usr/bin/env bats
# rds-stress --hosts with nodes that are missing, dead, cut off or faulty.

load ../lib/common
load ../lib/stress
load ../lib/cluster

SOAK=("${QUICK[@]}" --pattern all-to-all --duration 48h --rate 500 --interval 50ms)

# names HOST STATE REGEX: that node alone is a suspect, and the one reason matches. A soak that the
# test has stopped has a reason for that too.
names() {
    assert_summary ".suspects == [\"$1\"] and [.nodes[] | select(.state != \"ok\") | .host, .state] ==
        ([\"$1\", \"$2\"] | if .[1] == \"ok\" then [] else . end) and
        (.reasons | map(select(contains(\"ended the run early\") | not)) | length == 1 and (.[0] | test(\"$3\")))"
}

have_joined() {
    (($(ss -Htn state established "dst $1:4000" | wc -l) == $2))
}

# goes_on_without RANK...: they are in touch again, and the load goes on.
goes_on_without() {
    local rank
    wait_until 60 have_joined "127.0.1.$1" $(($# - 1))
    for rank; do : >"$(log "rank$rank" log)"; done
    await_load "$@"
}

@test "a node that never appears is named, and the others finish" {
    list_hosts 4
    start_ranks "0 1 3" "${QUICK[@]}" --join-timeout 3
    ranks_end_with 1 "0 1 3"
    names 127.0.1.2 missing "127.0.1.2 never appeared"
    assert_pairs 0-1 0-3 1-0 1-3 3-0 3-1
}

@test "if the first rank never appears, the second names it" {
    list_hosts 3
    start_ranks "2 1" "${QUICK[@]}" --join-timeout 3
    ranks_end_with 1 "1 2"
    names 127.0.1.0 missing "127.0.1.0 never appeared"
    assert_pairs 1-2 2-1
}

@test "a rank with other options is refused, and both it and the leader say so" {
    list_hosts 3
    start_ranks "0 1" "${QUICK[@]}"
    wait_until 60 have_joined 127.0.1.0 1
    start_rank 2 "${QUICK[@]}" -v
    finish rank2
    assert_equal "$status" 1
    assert_contains "$stderr" "127.0.1.2 has no part in the run: its options are not those of 127.0.1.0"
    ranks_end_with 1 "0 1"
    names 127.0.1.2 missing "was left out: .*give all nodes the same command"
}

@test "a node that is killed is named, and the others go on" {
    list_hosts 4
    start_ranks "0 1 2 3" "${SOAK[@]}"
    await_load 0 1 2 3
    signal rank2 KILL
    goes_on_without 0 1 3
    signal rank0 INT
    ranks_end_with 1 "0 1 3"
    names 127.0.1.2 died "127.0.1.2 died: it was last heard at"
    assert_pairs 0-1 0-3 1-0 1-3 3-0 3-1
    assert_summary '.lost == null and .reconnects == 0'
}

@test "when the leader is killed, and then its successor, the rest still finish" {
    list_hosts 4
    start_ranks "0 1 2 3" "${SOAK[@]}"
    await_load 0 1 2 3
    signal rank0 KILL
    goes_on_without 1 2 3
    signal rank1 KILL
    goes_on_without 2 3
    signal rank3 INT
    ranks_end_with 1 "2 3"
    assert_summary '.suspects == ["127.0.1.0", "127.0.1.1"] and [.nodes[].state] == ["died", "died", "ok", "ok"]'
    # The successor may have finished a round before it was killed, so pairs to it may be measured too.
    assert_summary '[.pairs[] | select(.bytes_per_s > 0 and .error == null and
        ([.from, .to] | sort) == ["127.0.1.2", "127.0.1.3"])] | length == 2'
}

@test "the successor of a killed leader finishes the rounds, and has the earlier ones" {
    list_hosts 5
    start_ranks "0 1 2 3 4" "${QUICK[@]}" --round-time 500ms --rate 500 --interval 50ms
    await_load 0
    signal rank0 KILL
    ranks_end_with 1 "1 2 3 4"
    names 127.0.1.0 died "127.0.1.0 died"
    assert_summary '[.pairs[] | select(.to != "127.0.1.0" and .rtt_us > 0 and .bytes_per_s > 0)] | length == 12'
}

@test "a leader that freezes is named, and fails too once it wakes" {
    list_hosts 3
    start_ranks "0 1 2" "${SOAK[@]}" --max-outage 10
    await_load 0 1 2
    kill -STOP -- "-${PID[rank0]}"
    wait_until 60 have_joined 127.0.1.1 1
    signal rank1 INT
    ranks_end_with 1 "1 2"
    assert_summary '.suspects == ["127.0.1.0"] and (.reasons[0] | test("127.0.1.0 died.*no answer"))'
    kill -CONT -- "-${PID[rank0]}"
    finish rank0
    assert_equal "$status" 1
    assert_summary '.suspects == ["127.0.1.0"] and (.reasons[0] | test("it is this node that was cut off"))'
}

@test "a node whose task is killed is named, and still gets the verdict" {
    list_hosts 3
    start_ranks "0 1 2" "${SOAK[@]}"
    await_load 0 1 2
    kill -KILL "$(tasks_of rank1 | tail -n 1)"
    wait_until 60 bash -c "! pgrep -P ${PID[rank1]}"
    signal rank1 INT
    ranks_end_with 1 "0 1 2"
    names 127.0.1.1 ok "127.0.1.1 reports: child pid .* signal 9"
    # Rank 1 has figures of its own only if a round ended before the kill.
    output=$(jq -c 'del(.pairs[]? | select(.from == "127.0.1.1"))' <<<"$output")
    assert_pairs 0-2 2-0
}

@test "a node that the control connection reaches and no link does is blamed, not its pairs" {
    make_nodes 4
    ip rule add to 192.0.2.3 ipproto tcp dport 4001-4002 blackhole
    ip rule add from 192.0.2.3 ipproto tcp dport 4001-4002 blackhole
    start_nodes 4 "${QUICK[@]}" --pattern all-to-all --max-outage 10
    ranks_end_with 1 "0 1 2 3"
    names 192.0.2.3 ok "192.0.2.3 had no contact with at least 3 peers.*no link to"
    assert_pairs 1-2 1-4 2-1 2-4 4-1 4-2
}

@test "a slow node is retested and named alone" {
    list_hosts 4
    local options=("${QUICK[@]}" -q 1k -d 1 --wait sleep)
    start_ranks "0 1 3" "${options[@]}"
    SLOW_MS=60 PROGRAM=$INJECT start_rank 2 "${options[@]}"
    ranks_end_with 1 "0 1 2 3"
    assert_summary '.suspects == ["127.0.1.2"] and (.reasons[0] | test("127.0.1.2 had .* with at least 3 peers.*tested alone"))
        and all(.pairs[] | select(.from == "127.0.1.2" or .to == "127.0.1.2"); .outlier)'
}

@test "a terminal says when the run is making follow-up tests" {
    list_hosts 3
    local options=("${LENIENT[@]}" -q 1k -d 1 --wait sleep --round-time 500ms)
    start_rank 1 "${options[@]}"
    SLOW_MS=60 PROGRAM=$INJECT start_rank 2 "${options[@]}"
    start rank0 env TERM=xterm script -qfec "exec rds-stress --hosts '$HOSTS' --rank 0 ${options[*]}" /dev/null
    wait_for_output rank0 'so far; follow-up tests; [0-9]+ requests/s' 120
    signal rank1 INT
    finish rank0 120
}

# Rank 0 dials, so its tasks read that event before any hello can have come.
@test "the goodbye of a task from the round before is no outage" {
    list_hosts 2
    GOODBYE_FROM=127.0.1.1 PROGRAM=$INJECT start_rank 0 "${QUICK[@]}" --rate 500
    start_rank 1 "${QUICK[@]}" --rate 500
    ranks_end_with 0 "0 1"
    assert_pairs 0-1 1-0
    assert_json 'all(.type != "peer_dropped")'
}

@test "a damaged message fails the run on every rank" {
    list_hosts 2
    start_rank 0 "${QUICK[@]}" -v
    FAULT=flip FAULT_AT=1 FAULT_BYTE=1000 PROGRAM=$INJECT start_rank 1 "${QUICK[@]}" -v
    finish rank1
    assert_equal "$status" 1
    # Each task damages one message, and every follow-up round starts new tasks.
    damaged=$(grep -c 'has a corrupted payload' <<<"$stderr")
    ranks_end_with 1 0
    assert_summary ".corrupt == $damaged and (.reasons | length == 1 and
        (.[0] | test(\"^$damaged messages? to 127.0.1.1 (was|were) corrupt$\")))"
}

@test "a node whose links break is named, unless --max-reconnects allows it" {
    list_hosts 3
    local options=("${QUICK[@]}" --pattern all-to-all)
    start_ranks "0 2" "${options[@]}"
    BREAK_AT=3 PROGRAM=$INJECT start_rank 1 "${options[@]}"
    ranks_end_with 1 "0 1 2"
    assert_summary '.suspects == ["127.0.1.1"] and .reconnects > 0 and (.reasons[0] | test("the link broke"))'
    start_ranks "0 2" "${options[@]}" --max-reconnects 999
    BREAK_AT=3 PROGRAM=$INJECT start_rank 1 "${options[@]}" --max-reconnects 999
    ranks_end_with 0 "0 1 2"
    assert_summary '.suspects == [] and .reconnects > 0'
}

@test "callers that are no rank hold up nothing" {
    list_hosts 2
    local silent
    start_rank 0 "${QUICK[@]}"
    wait_until 20 is_listening
    exec {silent}<>/dev/tcp/127.0.1.0/4000
    printf 'GET / HTTP/1.0\r\n\r\n' >/dev/tcp/127.0.1.0/4000
    printf '\0\0\0\x0f{"type":"join"}' >/dev/tcp/127.0.1.0/4000
    refuses 1 "start one process a node" --hosts "$HOSTS" --rank 0
    start_rank 1 "${QUICK[@]}"
    ranks_end_with 0 "0 1"
    exec {silent}>&-
}

@test "a rank whose message cannot be parsed is named, and does not redial for ever" {
    list_hosts 3
    start_ranks "0 2" "${QUICK[@]}"
    CONTROL=garbled-totals PROGRAM=$INJECT start_rank 1 "${QUICK[@]}"
    finish rank0 120
    assert_summary '.suspects == ["127.0.1.1"] and (.reasons[0] | contains("Bad message"))'
    finish rank1 120
    assert_equal "$status" 1
}
