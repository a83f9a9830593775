#!/usr/bin/env bats
# rds-stress with remote memory, --async and the bursty modes.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress

# Every request of either side has had its transfer.
MOVED='(.sides | map(.transfers_in) | add) == (.sides | map(.requests_sent) | add)'

moves() {
    passes "$@"
    assert_summary "$MOVED"
}

@test "verified READs and WRITEs pass with every kind of key, over shm and tcp" {
    for transport in shm tcp; do
        moves "$transport" -D 1M
        moves "$transport" -D 1001 -I 5 -t 3 -d 4 --rdma-alignment 3 --rdma-use-once 1
        moves "$transport" -D 8k -d 8 --rdma-use-get-mr 1 --rdma-cache-mrs 1 --async
        moves "$transport" -D 8k -d 8 -t 2 --rdma-use-fence 0 --rdma-use-once 1 -s ::1
    done
    moves shm -D 1 -I 512 -d 5000 --rdma-use-fence 0 --rdma-key-o-meter --rdma-use-notify 1 --duration 1
}

@test "mbi and mbo count all -I buffers, in the direction that -M gives" {
    run -0 rds-stress --local -z -o --duration 300ms -D 2k -I 2 -M 1
    awk '/average/ { ok = $5 == 0 && $6 > 3.8 * $2 && $6 < 4.2 * $2 } END { exit !ok }' <<<"$output"
    run -0 rds-stress --local -z -o --duration 300ms -D 2k -I 2 -M 2
    awk '/average/ { ok = $6 == 0 && $5 > 3.8 * $2 && $5 < 4.2 * $2 } END { exit !ok }' <<<"$output"
    moves shm -o -D 4k -d 2
    assert_summary '.sides[0] | .transfers_in - .transfers_out | . * . <= 1'
}

@test "with -v, eight wrong bytes in the last buffer of one READ or WRITE fail both sides" {
    for case in 1:READ 2:WRITE; do
        start_passive env TRANSFER=short FAULT_AT=20 "$INJECT" --json
        start active rds-stress --json -s 127.0.0.1 -v -o -D 4k -I 3 -d 4 -M "${case%:*}"
        both_end_with 1 '[.lost, .duplicated, .reordered, .corrupt] == [0, 0, 0, 1]'
        assert_contains "$(cat "$(log active err)" "$(log passive err)")" \
            "an RDMA ${case#*:} has corrupted data at offset 1228"
    done
}

@test "a transfer that is refused fails the run, even without -v" {
    run -1 env TRANSFER=key FAULT_AT=5 "$INJECT" --local -o -D 4k
    assert_contains "$output" 'an RDMA transfer to 127.0.0.1:4002 failed'
}

@test "damage to a header's RDMA fields is corruption" {
    for case in request:19 request:55 request:59 ack:19 ack:40; do
        run -1 --separate-stderr env FAULT=flip "FAULT_OP=${case%:*}" FAULT_AT=9 \
            "FAULT_BYTE=${case#*:}" "$INJECT" --local --json -o -D 4k
        assert_summary '.corrupt > 0'
        assert_contains "$stderr" 'bogus RDMA fields'
    done
}

@test "a reset in mid-run costs no transfer" {
    start_pair -D 64k -t 2 -d 4
    rds-stress --reset -s 127.0.0.1
    wait_for_output active '"link_up"'
    signal active INT
    both_end_with 0 ".verdict == \"pass\" and .reconnects > 0 and $MOVED"
}

@test "-D 1M -t 32 -d 16 is refused at the start, and in a run that fits every task progresses" {
    refuses 1 'MiB of memory a side' --local -D 1M -t 32 -d 16
    assert_contains "$stderr" 'lower -t, -d, -D or -I'
    moves shm -D 4k -t 8 -d 16 --duration 1
    assert_summary '.slowest_task_per_s > 0'
}

@test "RDMA options that cannot work are refused" {
    refuses 1 "invalid number '513'" -I 513
    refuses 1 "invalid number '3'" -M 3
    refuses 1 '(-I) must be at least 1' --local -D 1k -I 0
    refuses 1 '--rdma-alignment must be at most' --local -D 1k --rdma-alignment 1M
    refuses 1 'needs --rdma-use-get-mr 1' --local -D 1k --rdma-cache-mrs 1
    refuses 1 '--async cannot be combined with' --local -D 1k --rdma-use-fence 0 --async
    refuses 1 '(-D times -I) must be at most' --local -D 1g -I 2
}

@test "--show-params lists the RDMA options" {
    run -0 rds-stress --local --show-params --duration 50ms -D 1k --rdma-use-get-mr 1 \
        --rdma-cache-mrs 1 --rdma-alignment 8
    assert_equal "${lines[5]}" '  RDMA opts  use_get_mr use_fence cache_mrs align=8'
}

@test "--async and --disable-inq pass, and full send buffers deadlock no bursty run" {
    passes tcp --async --disable-inq -t 2 -d 5000 -q 64
    passes shm --always-bursty -t 2 -d 16 -q 1M
    passes tcp --sync-always-bursty -t 3 -d 8 -D 4k -o
}

# A lost ack keeps one task's burst open for ever.
@test "a burst waits for all of the one before, and in step for every task's" {
    run -1 --separate-stderr env FAULT=drop FAULT_OP=ack FAULT_AT=20 "$INJECT" --json --local \
        -o -t 2 -d 4 -T 60 --max-outage 1 --always-bursty
    assert_summary '.sent == 48'
    start_pair -t 2 -o --sync-always-bursty --max-outage 60 --rate 0
    kill -STOP "$(tasks_of active | head -n 1)"
    wait_for_output active '"requests_per_s":0(\.0)?,' 20
}
