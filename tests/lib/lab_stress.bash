# rds-stress between two guests, for tests/lab. Node N's side is the job stressN: node 1 is the
# active side, and node 2 the passive one. Both are ordinary users with 8 MiB of locked memory.

# start_stress OPTION...: the options go to the active side only. PEER replaces node 2's address.
start_stress() {
    local peer=${PEER:-$(addr 2)}
    start -u 2 stress2 rds-stress --json -r "$peer"
    start -u 1 stress1 rds-stress --json -s "$peer" --connect-retries 30 "$@"
}

# counter NODE NAME
counter() {
    on -u "$1" rds-info -c | awk -v name="$2" '$1 == name {print $2; found = 1} END {exit !found}'
}

received_more_or_ended() {
    has_ended stress1 || (($(counter "$1" recv_queued) > $2))
}

# await_traffic [MESSAGES [NODE]]: more arrive than can have been in flight, so both sides are at work.
await_traffic() {
    wait_for_output stress1 '"interval"|"summary"'
    wait_until 60 received_more_or_ended "${2:-1}" $(($(counter "${2:-1}" recv_queued) + ${1:-200}))
    ! has_ended stress1 || fail "the run has ended"
}

# assert_both_pass [FILTER]: waits for the end of both sides. Leaves the active side's in $output.
assert_both_pass() {
    local node
    for node in 2 1; do
        finish "stress$node" 120
        assert_summary '.verdict == "pass" and .path.transport == "verbs" and .sent > 0 and
            .received == .sent and [.lost, .duplicated, .reordered, .corrupt] == [0, 0, 0, 0] and '"(${1:-true})"
        # shellcheck disable=SC2154 # finish sets it
        assert_equal "$status" 0
    done
}

# assert_fails NODE REGEX: that side ends with status 1, and a reason that matches.
assert_fails() {
    finish "stress$1"
    assert_summary ".verdict == \"fail\" and any(.reasons[]; test(\"$2\"))"
    assert_equal "$status" 1
}
