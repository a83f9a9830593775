#!/usr/bin/env bats
# Hang-ups, readers that stall, closed streams, and runs that cannot start.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/common
load ../lib/stress

# flood_unread OPTION...: returns once rds-ping is blocked on the pipe $PIPE, which nobody reads.
flood_unread() {
    PIPE=$BATS_TEST_TMPDIR/pipe
    mkfifo "$PIPE"
    start ping sh -c "exec rds-ping -f -W 1h $* 127.0.0.1 1<>$PIPE"
    wait_until 60 grep -q pipe_w "/proc/${PID[ping]}/wchan"
}

@test "a hang-up ends rds-ping with its summary, except under nohup" {
    start_rdsd
    start ping rds-ping -i 10ms --json 127.0.0.1
    start kept nohup rds-ping -c 50 -i 20ms -W 1h --json 127.0.0.1
    for name in ping kept; do
        wait_for_output $name '"reply"'
        signal $name HUP
        finish $name
        assert_equal "$status" 0
        assert_summary '.verdict == "pass"'
    done
    assert_summary '.received == 50'
}

@test "a hang-up of one side's whole group ends rds-stress with a summary on both" {
    start_pair -t 2
    wait_for_output active '"interval"'
    kill -HUP -- "-${PID[active]}"
    both_end_with 0 '.verdict == "pass" and .sent == .received'
}

@test "SIGTERM ends a run whose reader has stopped" {
    start_rdsd
    flood_unread --json
    signal ping TERM
    finish ping 20
    assert_equal "$status" 143
}

@test "a signal during a write to a slow reader loses no line and fails nothing" {
    start_rdsd
    flood_unread --details
    signal ping INT
    sleep 0.2
    run -0 timeout 20 cat "$PIPE"
    assert_equal "${lines[-1]}" PASS
    assert_contains "$output" $'\n'"$(grep -c ': [0-9]* usec$' <<<"$output") sent"
    finish ping
    assert_equal "$status" 0
}

@test "text for a closed stdout never goes to a descriptor of ours" {
    start_rdsd
    run -1 sh -c 'rds-ping -c 1 127.0.0.1 >&-'
    assert_contains "$output" "standard output: Bad file descriptor"
    run -1 sh -c "rds-stress --local --rate 100 -T 1 --log $BATS_TEST_TMPDIR/log >&-"
    assert_summary '.format == 1' "$(<"$BATS_TEST_TMPDIR/log")"
}

@test "an unknown host or a log that cannot be opened still ends rds-stress with a summary" {
    run -1 --separate-stderr rds-stress --json -s 1..2
    assert_equal "$stderr" "invalid host name or address '1..2'"
    assert_summary '.verdict == "fail" and (.reasons[0] | contains("1..2"))'
    run -1 --separate-stderr rds-stress --json --local --log "$BATS_TEST_TMPDIR/absent/log"
    assert_summary '.verdict == "fail" and (.reasons[0] | contains("absent/log"))'
}

@test "a stray word does not make rds-stress pass without its limit or its transport" {
    for option in --min-rate=1m --max-p99=1us --transport=verbs; do
        run -2 rds-stress --local -T 1 --verify 1 "$option"
        assert_contains "$output" "'1': options end there, so $option would be ignored"
    done
    run -0 rds-stress --local --rate 100 --duration 50ms stray -t 0
}
