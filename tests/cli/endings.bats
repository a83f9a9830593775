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

# make_full_pipe: $PIPE has a reader that takes nothing, and no room for another byte.
make_full_pipe() {
    PIPE=$BATS_TEST_TMPDIR/pipe
    mkfifo "$PIPE"
    exec 8<>"$PIPE"
    dd if=/dev/zero of="$PIPE" oflag=nonblock bs=4096 2>/dev/null || true
}

catches_sigterm() {
    (($(awk '$1 == "SigCgt:" { print "0x" $2 }' "/proc/${PID[$1]}/status") & 1 << 14)) &&
        [[ $(<"/proc/${PID[$1]}/comm") == rds* ]]
}

@test "a signal gives up a log that nobody reads, and rds-stress ends with its summary" {
    make_full_pipe
    mkfifo "$BATS_TEST_TMPDIR/unopened"
    start full rds-stress --local --wait sleep --rate 50 --json --log "$PIPE"
    start unopened rds-stress --local --json --log "$BATS_TEST_TMPDIR/unopened"
    wait_until 60 grep -q "waiting for a program to read the log" "$(log unopened err)"
    wait_until 60 catches_sigterm full
    for name in full unopened; do
        signal $name TERM
        finish $name 30
        assert_equal "$status" 1
        assert_contains "$stderr" "a signal came, and nothing was reading it"
        assert_summary '.verdict == "fail"'
    done
}

@test "a log that is a FIFO gets every line once its reader comes" {
    mkfifo "$BATS_TEST_TMPDIR/fifo"
    start run rds-stress --local --wait sleep --rate 50 --duration 50ms --log "$BATS_TEST_TMPDIR/fifo"
    wait_until 60 grep -q "waiting for a program" "$(log run err)"
    run -0 timeout 60 cat "$BATS_TEST_TMPDIR/fifo"
    assert_summary '.verdict == "pass"'
}

@test "a signal ends the wait for a hosts file that nobody writes" {
    mkfifo "$BATS_TEST_TMPDIR/fifo"
    for program in rds-ping rds-stress; do
        start $program $program --hosts "$BATS_TEST_TMPDIR/fifo"
        wait_until 60 catches_sigterm $program
        signal $program TERM
        finish $program 20
        assert_equal "$status" 1
        assert_contains "$stderr" "a signal came while waiting for its text"
    done
}

@test "a signal ends the wait for a topology file that nobody writes" {
    mkfifo "$BATS_TEST_TMPDIR/fifo"
    echo 127.0.0.1 >"$BATS_TEST_TMPDIR/one"
    start ping rds-ping --hosts "$BATS_TEST_TMPDIR/one" --topology "$BATS_TEST_TMPDIR/fifo"
    wait_until 60 catches_sigterm ping
    signal ping TERM
    finish ping 20
    assert_equal "$status" 1
    assert_contains "$stderr" "fifo: a signal came while waiting for its text"
}

@test "every program dies of a signal while its output is blocked, even one that was masked" {
    local name
    make_full_pipe
    local -A commands=([rdsd]=rdsd [ping]="rds-ping --details 127.0.0.1" [stress]=rds-stress
        [watch]="rds-info --watch" [traffic]="rds-info --traffic 10ms" [job]="rds-info --traffic -- true")
    for name in "${!commands[@]}"; do
        start "$name" sh -c "exec env --block-signal=TERM,ALRM ${commands[$name]} >$PIPE 2>&1"
    done
    for name in "${!commands[@]}"; do
        wait_until 60 grep -q pipe_w "/proc/${PID[$name]}/wchan"
        signal "$name" TERM
    done
    for name in "${!commands[@]}"; do
        finish "$name" 20
        assert_equal "$name $status" "$name 143"
    done
}

@test "rds-stress names a limit on descriptors that its tasks would exceed" {
    run -1 prlimit --nofile=48 rds-stress --local --transport tcp -t 40 -T 1
    assert_contains "$output" "a task with 40 links needs"
    assert_contains "$output" "the limit is 48"
}

@test "each program raises its soft limits to the hard ones" {
    local name
    local -A commands=([rdsd]=rdsd [ping]="rds-ping 127.0.0.1" [stress]=rds-stress [info]="rds-info --watch")
    for name in "${!commands[@]}"; do
        # shellcheck disable=SC2086
        start "$name" prlimit --memlock=4096:65536 --nofile=100:200 ${commands[$name]}
        wait_until 60 grep -Eq '^Max open files +200 +200' "/proc/${PID[$name]}/limits"
        grep -Eq '^Max locked memory +65536 +65536' "/proc/${PID[$name]}/limits"
    done
}
