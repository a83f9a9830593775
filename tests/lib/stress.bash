# What the tests of rds-stress on this host share. Load it after common.
# shellcheck disable=SC2154

export INJECT=$BUILD/tests/rds-stress-inject

CLEAN='.verdict == "pass" and .sent > 0 and .sent == .received and
    [.lost, .duplicated, .reordered, .corrupt, .reconnects] == [0, 0, 0, 0, 0]'

# passes TRANSPORT OPTION...
passes() {
    run -0 --separate-stderr rds-stress --local --json -v --duration 300ms --max-outage 60 \
        --transport "$@"
    assert_summary "$CLEAN and .path.transport == \"$1\""
    assert_equal "$stderr" ""
}

# refuses STATUS MESSAGE OPTION...
refuses() {
    run "-$1" --separate-stderr rds-stress "${@:3}"
    assert_contains "$stderr" "$2"
    assert_equal "$output" ""
}

# start_passive COMMAND...: returns once it listens on port 4000.
start_passive() {
    start passive "$@"
    wait_until 20 is_listening
}

is_listening() {
    [[ -n $(ss -Hltn 'sport = :4000') ]]
}

# start_pair [OPTION...]: a run with no end between 127.0.0.1 (passive) and 127.0.0.2, both sides in
# JSON. Returns once it is under way.
start_pair() {
    start_passive rds-stress --json
    start active rds-stress --json -s 127.0.0.1 -r 127.0.0.2 -v --rate 2000 "$@"
    wait_for_output active '"start"'
    wait_for_output passive '"start"'
}

# tasks_of NAME: the ids of its child processes.
tasks_of() {
    pgrep -P "${PID[$1]}"
}

# both_end_with STATUS FILTER: the filter is true of the summaries of both sides.
both_end_with() {
    local side
    for side in active passive; do
        finish "$side" 30
        assert_equal "$status" "$1"
        assert_summary "$2"
    done
}
