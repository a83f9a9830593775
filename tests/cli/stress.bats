#!/usr/bin/env bats
# Healthy runs of rds-stress, its output and its command line.
# shellcheck disable=SC2154,SC2030,SC2031

load ../lib/common
load ../lib/stress

HEADER='tsks   tx/s   rx/s  tx+rx K/s    mbi K/s    mbo K/s tx us/c   rtt us cpu %'
ROW='^   2 +[1-9][0-9]* +[1-9][0-9]* +[0-9]+\.[0-9]{2}       0\.00       0\.00( +[0-9]+\.[0-9]{2}){2} -1\.00'

@test "a verified run passes in every shape, over shm and tcp" {
    for transport in shm tcp; do
        passes "$transport" -t 1 -d 1
        passes "$transport" -t 16 -d 4
        passes "$transport" -t 2 -d 256 -q 64 -a 64
        passes "$transport" -t 2 -d 256 -q 64 -a 64 --pack
        passes "$transport" -q 1M
        passes "$transport" -s ::1 -t 2 -Q 8
    done
}

@test "64 tasks a side pass over shm" {
    passes shm -t 64
}

@test "full send buffers at both ends deadlock no run" {
    passes shm -d 40000
    passes tcp -d 40000
    passes shm -q 1M -t 16
    passes shm -q 4M -a 4M -d 8
}

@test "a deep run drains, the sides agree on its totals, and conn_reset is unchanged" {
    start_passive rds-stress --json
    start active rds-stress --json -s 127.0.0.1 -t 2 -d 4096 -v -T 1
    both_end_with 0 "$CLEAN"
    assert_json '[.[] | select(.type == "summary").sides | sort_by(.name)] | .[0] == .[1]' \
        "$(cat "$(log active)" "$(log passive)")"
    assert_summary '.sides[0].requests_sent == .sides[1].requests_received'
    assert_equal "$(counter conn_reset)" 0
    (($(counter send_queued) > 0))
}

@test "piped output has the stock lines only, and a bare passive side ends by itself" {
    start passive rds-stress
    wait_for_output passive '^waiting for incoming connection on 0\.0\.0\.0:4000$'
    run -0 --separate-stderr rds-stress -s 127.0.0.1 -t 2 -T 2 --rate 1000
    assert_equal "${lines[0]}" 'connecting to 127.0.0.1:4000'
    for side in active passive; do
        if [[ $side == passive ]]; then
            finish passive
            [[ ${lines[1]} =~ ^'accepted connection from 127.0.0.1:'[0-9]+' on 127.0.0.1:4000'$ ]]
            lines=("${lines[@]:1}")
        fi
        assert_equal "$status:$stderr:${#lines[@]}" 0::8
        assert_equal "${lines[1]}" 'negotiated options, tasks will start in 2 seconds'
        assert_equal "${lines[2]}" 'Starting up....'
        assert_equal "${lines[3]}" "$HEADER"
        [[ ${lines[4]} =~ $ROW$ && ${lines[5]} =~ $ROW$ ]]
        [[ ${lines[6]} =~ ^-{45}$ && ${lines[7]} =~ $ROW'  (average)'$ ]]
    done
}

@test "sizes given to the active side carry over" {
    start_passive rds-stress --json -q 100 -t 1
    start active rds-stress --json -s 127.0.0.1 -q 3k -a 0x100 -t 3 -d 5 -o --duration 200ms
    both_end_with 0 '.verdict == "pass"'
    assert_json '.[0] | [.request_bytes, .ack_bytes, .tasks, .depth] == [3072, 256, 3, 5]'
    assert_summary '.sent == 0 and .requests_per_s == null and .rtt_us.p50 == null'
}

@test "-z, --show-params and --show-histogram print the stock forms" {
    run -0 rds-stress --local -z --show-params --show-histogram --duration 200ms
    assert_equal "${lines[*]:0:6}" 'Options:   Tasks      1         Req size   1024      ACK size   63        RDMA size  0         RDMA opts  use_fence'
    assert_equal "${lines[9]}" "$HEADER"
    assert_contains "${lines[10]}" '(average)'
    assert_equal "${lines[11]}" 'RTT histogram'
    [[ ${lines[13]} == $'[     1 -      2] \t\t '* && ${lines[28]} == '[ 32768 -  65536]'* ]]
    awk -F '[(%]' '/^\[/ { sum += $2 } END { exit !(sum > 99.8 && sum < 100.2) }' <<<"$output"
}

@test "--show-perfdata names every field of its rows" {
    run -0 rds-stress --local --show-perfdata -T 1 --rate 1000
    assert_contains "$output" ',conn_reset:count,'
    assert_equal "$(awk -F, '/^::/ { print NF }' <<<"$output" | uniq -c | awk '{ print $1 }')" 2
}

@test "-c measures CPU use, and --show-outliers reports slow round trips" {
    run -0 --separate-stderr rds-stress --local -c -z --duration 300ms -q 1M --show-outliers 1
    assert_contains "$output" "started $(nproc) cycle soaking processes"
    awk '/average/ { found = $9 > 0 && $9 <= 100 } END { exit !found }' <<<"$output"
    assert_contains "$stderr" 'Found RTT = 0x'
}

@test "--details adds the path, percentiles, tasks and verdict, and --log appends JSON" {
    for _ in 1 2; do
        run -0 rds-stress --local --details --duration 100ms -t 2 --log "$BATS_TEST_TMPDIR/log"
    done
    for part in 'path: shm' 'p99.9' 'slowest' '0 lost' 'verdict:    pass'; do
        assert_contains "$output" "$part"
    done
    assert_json 'map(select(.type == "summary" and .slowest_task_per_s <= .fastest_task_per_s)) |
        length == 2' "$(<"$BATS_TEST_TMPDIR/log")"
}

@test "a log that cannot be written fails the run" {
    run -1 rds-stress --local --duration 100ms --log /dev/full
    assert_contains "$output" 'cannot write to /dev/full'
}

@test "--rate caps a side, however many tasks it has" {
    run -0 rds-stress --local --json -T 1 -t 4 -d 16 --rate 200
    assert_summary "$CLEAN and .sent <= 200 * .duration_s + 20"
}

@test "a missed limit fails both sides, on whichever it was given" {
    start_passive rds-stress --json --max-p99 0.001us
    start active rds-stress --json -s 127.0.0.1 --duration 200ms --min-rate 4g
    both_end_with 1 '.lost == 0 and (.reasons | any(test("--min-rate")) and any(test("--max-p99")))'
}

@test "SIGINT or SIGTERM to either side's whole group ends a run with a summary on both" {
    for case in INT:active TERM:passive; do
        start_pair -t 2
        wait_for_output active '"interval"'
        kill -s "${case%:*}" -- "-${PID[${case#*:}]}"
        both_end_with 0 "$CLEAN"
    done
}

@test "a run that never began still ends its JSON with a summary" {
    run -1 --separate-stderr rds-stress --json -s 127.0.0.1
    assert_summary '.verdict == "fail" and .lost == null and .path == null'
    start_passive rds-stress --json
    signal passive INT
    finish passive
    assert_equal "$status" 1
    assert_summary '.reasons[0] | test("nothing moved")'
}

@test "--connect-retries waits for the passive side" {
    run -1 --separate-stderr rds-stress -s 127.0.0.1
    assert_equal "$output" 'connecting to 127.0.0.1:4000: Connection refused'
    assert_contains "$stderr" 'connect(127.0.0.1) failed'
    start active rds-stress -s 127.0.0.1 --connect-retries 20 --duration 100ms
    wait_for_output active 'refused - retrying\.'
    run -0 rds-stress
    finish active
    assert_equal "$status" 0
}

@test "a closed pipe ends an endless run" {
    run -0 timeout 20 bash -c 'rds-stress --local --rate 100 | head -n 1'
    assert_contains "$output" 'cannot write to standard output'
}

@test "an ordinary user can run it" {
    run -0 as_user rds-stress --local --json -v --duration 100ms
    assert_summary "$CLEAN"
}

@test "bad values get the stock messages and status" {
    refuses 1 "invalid number '1x'" -t 1x
    refuses 1 "invalid number '256'" -Q 256
    refuses 1 'req size must be at least 63 bytes' -s 127.0.0.1 -q 62
    refuses 1 'ack size must be at least 96 bytes' -s ::1 -a 64
    refuses 1 "invalid host name or address '1..2'" -s 1..2
    refuses 2 'rds-stress version' -h
    refuses 2 'Usage:' --no-such-option
}

@test "what is past a limit is refused with the limit" {
    refuses 1 'at most 65535' --local -d 65536
    refuses 1 'at most 512' --local -t 513
    refuses 1 'at most 4194304 bytes' --local -q 5M
    refuses 1 'MiB of memory' --local -t 128 -q 4M
    refuses 1 'port (-p) must be at most' --local -p 65530 -t 8
    refuses 1 '-r needs an address of this host' -s 127.0.0.1 -r 192.0.2.1
}

@test "options that conflict are bad usage" {
    refuses 2 '--serve is the passive side' --serve --local
    refuses 2 'cannot go with --local' --local --peer kernel
    refuses 2 '--reset needs -s' --reset
    refuses 2 'either -T or --duration' --local -T 1 --duration 1
    refuses 2 "invalid time 'soon'" --local --max-outage soon
}

@test "--help and --version print on stdout" {
    run -0 --separate-stderr rds-stress --help
    assert_contains "$output" '--max-outage TIME'
    run -0 --separate-stderr rds-stress --version
    assert_contains "$output" 'rds-stress version'
}
