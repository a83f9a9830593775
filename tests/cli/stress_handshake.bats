#!/usr/bin/env bats
# How rds-stress meets other versions, failed setups and bad callers.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress

# block MARK TASKS ACTIVE_HOST: the 59-byte options block and the go byte. The host is 127.0.0.N.
block() {
    local hex
    printf -v hex '%08x%08x%08x%08x7f0000017f0000%02x%04x%04x%032x%02x%028x00' \
        1 1024 63 0 "$3" 4000 "$2" 0 "$1" 0
    basenc --base16 -d <<<"${hex^^}"
}

frame() {
    printf '%08X' "${#1}" | basenc --base16 -d
    printf %s "$1"
}

# call TASKS ACTIVE_HOST: shakes hands as an active side would, and prints the answer.
call() {
    local peer
    exec {peer}<>/dev/tcp/127.0.0.1/4000
    block 0x55 "$1" "$2" >&"$peer"
    frame '{"type":"hello","protocol":1,"version":"x","min_rate_per_s":0,"max_p99_ns":0,
        "max_outage_ns":0,"max_reconnects":0,"run_id":1,"active_port":4000,"pack":0,"rate_per_s":0,
        "transport":"auto"}' >&"$peer"
    timeout 10 tr -d '\0' <&"$peer"
}

@test "another version is refused, and both sides name both" {
    start_passive rds-stress --json
    start active env CONTROL=version "$INJECT" --json -s 127.0.0.1
    both_end_with 1 '.reasons[0] | test("active side is rds-stress 7.*protocol 9.*passive side is 0.*protocol 1")'
}

@test "the active side shows why the passive side failed in setup" {
    start_passive rds-stress --json --device nosuch0
    start active timeout 10 rds-stress --json -s 127.0.0.1 -t 4
    both_end_with 1 '.reasons | any(test("cannot open its endpoint.*nosuch0"))'
}

@test "a port that is taken is named" {
    start_passive rds-stress
    run -1 rds-stress
    assert_contains "$output" 'cannot listen on 0.0.0.0:4000: give -p another port'
}

@test "--serve refuses runs past its limits, and sends only to the host that connected" {
    start_passive rds-stress --serve
    run -0 call 60000 1
    assert_contains "$output" 'must be at most 512'
    run -0 call 1 9
    assert_contains "$output" 'only to the host that connected, which is 127.0.0.1 and not 127.0.0.9'
    run -0 rds-stress -s 127.0.0.1 --duration 100ms
}

@test "--serve goes on through bad, silent and flooding callers, and ends cleanly" {
    start_passive rds-stress --serve --json
    yes | head -c 100000 >/dev/tcp/127.0.0.1/4000 || true
    { block 0x55 1 1 && printf '\xff\xff\xff\xff'; } >/dev/tcp/127.0.0.1/4000
    { block 0x55 1 1 && frame '[[[[[[[[{'; } >/dev/tcp/127.0.0.1/4000
    for _ in {1..200}; do
        # shellcheck disable=SC2034
        exec {silent}<>/dev/tcp/127.0.0.1/4000
    done
    for _ in 1 2 3; do
        run -0 rds-stress -s 127.0.0.1 -v -t 2 --duration 100ms
    done
    wait_until 10 assert_served 3
    signal passive TERM
    finish passive
    assert_equal "$status" 0
}

assert_served() {
    [[ $(grep -c '"verdict":"pass"' "$(log passive)") == "$1" ]]
}

@test "--serve turns a second caller away during a run, and outlives a killed one" {
    start_passive rds-stress --serve --json
    start active rds-stress -s 127.0.0.1 --rate 100 --max-outage 1
    wait_for_output passive '"start"'
    run -1 rds-stress -s 127.0.0.1 -T 1
    assert_contains "$output" 'busy with a run from 127.0.0.1'
    signal active KILL
    wait_for_output passive '"verdict":"fail"'
    run -0 rds-stress -s 127.0.0.1 --duration 100ms
}
