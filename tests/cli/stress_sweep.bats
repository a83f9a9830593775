#!/usr/bin/env bats
# rds-stress --sweep, and what a result says of --pack.
# shellcheck disable=SC2154,SC2030,SC2031

load ../lib/common
load ../lib/stress

STEPS='map(select(.type == "step"))'

@test "a sweep prints one table, in which a range doubles and includes its end" {
    run -0 --separate-stderr rds-stress --local --sweep size=64-200,1k -d 2 --duration 100ms
    assert_equal "$(awk '{ printf "%s/%s/%s ", $1, $2, $NF }' <<<"$output")" \
        'size/depth/verdict 64/2/pass 128/2/pass 200/2/pass 1024/2/pass '
    assert_equal "$stderr" ""
}

@test "one passive side serves a whole sweep, whose one summary adds up the steps" {
    start_passive rds-stress --json
    run -0 rds-stress -s 127.0.0.1 --sweep depth=1-4 --duration 100ms --json
    assert_json "$STEPS"' | map([.depth, .requests_per_s > 0, .rtt_us.p50 > 0]) ==
        [[1, true, true], [2, true, true], [4, true, true]]' "$output"
    assert_json 'map(select(.type == "summary")) | length == 1' "$output"
    assert_summary '.verdict == "pass" and .lost == 0 and .sent == .received'
    local sent
    sent=$(jq 'select(.type == "summary").sent' <<<"$output")
    finish passive
    assert_equal "$status" 0
    assert_json "map(.sides[1].requests_sent // 0) | add == $sent" "$output"
}

@test "a step that fails ends and fails the sweep on both sides" {
    FAULT=flip FAULT_OP=request FAULT_AT=1 FAULT_BYTE=500 start_passive "$INJECT" --json
    run -1 --separate-stderr rds-stress -s 127.0.0.1 --sweep size=1k,2k -v --duration 300ms --json
    assert_json "$STEPS"' | map(.verdict) == ["fail"]' "$output"
    assert_summary '.verdict == "fail" and .corrupt == 1'
    assert_contains "$stderr" 'at size 1024, step 1 of 2: '
    finish passive
    assert_equal "$status" 1
}

@test "an interrupted sweep fails on both sides" {
    start_passive rds-stress --json
    start active rds-stress -s 127.0.0.1 --sweep depth=1,2 -T 60 --rate 100 --json
    wait_for_output active '"interval"'
    signal active INT
    both_end_with 1 '.reasons[0] | contains("the active side (127.0.0.1) ended the run early")'
    assert_contains "$(<"$(log active err)")" 'step 1 of 2'
}

@test "a bad sweep is refused before any run" {
    for sweep in 64-128 size= size=128-64 'size=64,' tasks=1-4 depth=1-x; do
        run -2 rds-stress --local --sweep "$sweep"
        assert_contains "$output" "invalid sweep '$sweep'"
    done
    run -2 rds-stress --local --sweep "depth=$(seq -s, 65)"
    assert_contains "$output" 'at most 64 steps'
    run -2 rds-stress --sweep depth=1
    assert_contains "$output" 'needs -s or --local'
    run -1 rds-stress --local --sweep size=64,8M
    assert_equal "$output" 'rds-stress: at size 8388608, step 2 of 2: req size must be at most 4194304 bytes'
}

@test "every form of the result says that --pack was on, on both sides" {
    start_passive rds-stress
    run -0 rds-stress -s 127.0.0.1 --pack -z --duration 100ms
    assert_contains "$output" '(--pack)'
    finish passive
    assert_contains "$output" '(--pack)'
    run -0 rds-stress --local --pack --sweep depth=2 --duration 100ms --log "$BATS_TEST_TMPDIR/log"
    assert_contains "$output" '(--pack)'
    assert_json 'last.pack' "$(<"$BATS_TEST_TMPDIR/log")"
    run -0 rds-stress --local --json --duration 100ms
    assert_summary '.pack == false'
}
