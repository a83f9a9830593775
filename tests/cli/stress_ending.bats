#!/usr/bin/env bats
# How a two-host run ends: early, slowly, or while the control connection is down.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

LOG=$BATS_TEST_TMPDIR/log

@test "a run that is stopped before its planned length fails on both sides, and says who stopped it" {
    start_pair --duration 8h
    signal passive HUP
    both_end_with 1 '.sent == .received and (.reasons | length == 1 and
        (first | test("^the passive side .127.0.0.1. ended the run early, after .* of the planned 8 h.*SIGHUP")))'
    start_pair -T 600
    signal active TERM
    both_end_with 1 '.reasons[0] | test("^the active side .127.0.0.2. ended the run early.*SIGTERM")'
}

@test "a local run that is stopped early is no pass in a report, even if its log says so" {
    start run rds-stress --local --rate 100 --duration 8h --interval 20ms --log "$LOG"
    wait_until 60 grep -qs '"requests_per_s":[1-9]' "$LOG"
    signal run INT
    finish run
    assert_equal "$status" 1
    run -1 rds-stress --report "$LOG"
    assert_contains "$output" "ended the run early"
    # As the first release logged it.
    jq -c 'del(.run_id, .run_elapsed_s) | if .verdict then .verdict = "pass" | .reasons = [] else . end' "$LOG" >"$LOG.old"
    run -1 rds-stress --report "$LOG.old"
    assert_contains "$output" "of the planned 8 h"
}

@test "two sides whose clocks differ by an hour make one report" {
    start_passive rds-stress --log "$LOG.passive"
    rds-stress -s 127.0.0.1 --rate 100 --duration 100ms --log "$LOG"
    finish passive
    run -0 --separate-stderr rds-stress --report "$LOG" <(jq -c '.time_s += 3600' "$LOG.passive") --json
    assert_json 'last | .runs == 1'
}

@test "a run whose control connection is down across its end passes on both sides" {
    make_fabric 2
    start_on 0 passive rds-stress --json
    start_on 1 active rds-stress --json -s 192.0.2.1 --connect-retries 30 "${SHAPED[@]}" --rate 100 --duration 1
    wait_for_output active '"start"'
    wait_for_output passive '"start"'
    drop_arriving 0 "$CONTROL_PORT"
    sleep 9.5
    stop_dropping 0
    both_end_with 0 "$CLEAN"
}

@test "a side whose verdict is held up stays until the other has it" {
    start_passive env CONTROL=late-verdict "$INJECT" --json
    start active rds-stress --json -s 127.0.0.1 --rate 100 --duration 100ms --max-outage 1
    both_end_with 0 "$CLEAN"
}

# bats test_tags=unsanitized
@test "a run whose tasks never finish closing passes on both sides, with a warning" {
    start_passive env CLOSE_MS=600000 "$INJECT" --json
    start active rds-stress --json -s 127.0.0.1 --rate 100 --duration 100ms -t 2
    finish active
    assert_equal "$status" 0
    finish passive
    assert_equal "$status" 0
    assert_contains "$stderr" "2 tasks took too long to close"
}
