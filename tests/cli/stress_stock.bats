#!/usr/bin/env bats
# How rds-stress deals with the stock tool. Here each side takes the other for it, and two gateways
# stand in for the kernels. tests/lab/stock.bats has the real thing.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress

setup() {
    for host in 1 2; do
        start "gateway$host" rdsd --gateway --transport tcp --address "127.0.0.$host"
        wait_for_output "gateway$host" .
    done
}

# start_as_stock OPTION...: FAULTS holds settings for the passive side.
start_as_stock() {
    # shellcheck disable=SC2086
    start_passive env ${FAULTS-} "$INJECT" --json --peer kernel
    start active env CONTROL=stock "$INJECT" --json --peer kernel -s 127.0.0.1 -r 127.0.0.2 -v \
        --rate 2000 "$@"
}

PASSED='.verdict == "pass" and .stock_peer and .received > 0 and (.sides | length) == 1 and
    [.lost, .duplicated, .reordered, .corrupt] == [0, 0, 0, 0]'

@test "requests that are open when a stock peer stops are not lost" {
    start_as_stock -T 1 -t 2 -d 8 --rate 0
    both_end_with 0 "$PASSED"
}

@test "the JSON exchange carries the bursty modes" {
    start_as_stock -T 1 -t 2 -d 3 -Q 4 --sync-always-bursty
    both_end_with 0 "$PASSED"
}

@test "a damaged stock payload fails the run" {
    FAULTS='FAULT=flip FAULT_AT=10 FAULT_BYTE=400' start_as_stock -o
    finish passive
    assert_summary '.verdict == "fail" and .corrupt == 1'
    assert_contains "$stderr" 'corrupted payload at offset 337; 1 out of 961 bytes'
    finish active
    assert_summary '.reasons[0] | test("a stock rds-stress, left before the end")'
}

@test "a delay on our side does not make a stock active side's stop look early" {
    start_as_stock -T 3 -o -V
    wait_until 20 grep -q ': linking' "$(log passive err)"
    signal passive STOP
    sleep 3.5
    signal passive CONT
    both_end_with 0 '.verdict == "pass"'
}

@test "a stock active side that dies before its -T is up fails the run" {
    start_as_stock -T 60
    wait_for_output passive '"interval"'
    signal active KILL
    finish passive
    assert_equal "$status" 1
    assert_summary '.reasons[0] | test("active side .127.0.0.2., a stock rds-stress, left before")'
}

@test "with a stock peer, a transport that cannot reach it is refused with the remedy" {
    start_passive rds-stress --peer kernel
    run -1 env CONTROL=stock "$INJECT" -s 127.0.0.1 -r 127.0.0.2 --transport tcp
    assert_contains "$output" 'which --transport tcp cannot reach: use --transport kernel, or --peer'
}

@test "where the active side needs kernel RDS and the passive side has none, it names --peer kernel" {
    [[ ! -e /sys/module/rds ]] || skip "this host has kernel RDS"
    start_passive rds-stress --json
    start active rds-stress --json --peer kernel -s 127.0.0.1 -r 127.0.0.2
    both_end_with 1 '.reasons | any(test("a host without it needs --peer kernel"))'
}

@test "with --peer kernel, a run to this side's own address is refused" {
    start_passive rds-stress --peer kernel
    run -1 rds-stress --peer kernel -s 127.0.0.1 -r 127.0.0.1 -T 1
    assert_contains "$output" "--peer kernel is for another host"
}

@test "two of our own keep their own exchange behind gateways" {
    start_passive rds-stress --json --peer kernel
    start active rds-stress --json --peer kernel -s 127.0.0.1 -r 127.0.0.2 -v -t 2 -d 4 --async -T 1
    both_end_with 0 "$CLEAN and (.stock_peer | not)"
    run -1 rds-stress --local --transport kernel -q 2M
    assert_contains "$output" 'with kernel RDS, a message (-q, -a) must be at most 1048576 bytes'
}
