#!/usr/bin/env bats
# rds-ping against a healthy rdsd, and its command line.
# shellcheck disable=SC2154 # bats sets stderr and stderr_lines

load ../lib/common

# refuses MESSAGE ARGUMENT...: that is all of stderr.
refuses() {
    run -1 --separate-stderr rds-ping "${@:2}"
    assert_equal "$stderr" "$1"
    assert_equal "$output" ""
}

@test "piped output is the stock lines, and stderr is empty" {
    start_rdsd
    run -0 --separate-stderr as_user rds-ping -c 3 -i 10ms -I 127.0.0.1 127.0.0.1
    assert_equal "$(sed -E 's/: [1-9][0-9]* usec$/: N usec/' <<<"$output")" \
        "$(printf '   %s: N usec\n' 1 2 3)"
    assert_equal "$stderr" ""
}

@test "each line is flushed as its reply comes" {
    start_rdsd
    start ping rds-ping -i 1h 127.0.0.1
    wait_for_output ping '^   1: [0-9]+ usec$'
}

@test "a live peer ends a health check at once, however long the timeout" {
    start_rdsd
    run -0 timeout 30 rds-ping -c 1 -i 1h localhost
}

@test "an interval shorter than the round trip loses nothing" {
    start_rdsd
    for window in 1 8 32; do
        run -0 rds-ping -c 200 -i 1us -n $window -W 30 --max-loss 0 --json 127.0.0.1
        assert_json '[.[] | select(.type == "reply") | .seq] == [range(1; 201)]'
    done
}

@test "with no kernel RDS, rds-ping adds its own option to the library's advice" {
    ! grep -q '^RDS ' /proc/net/protocols || skip "this host has kernel RDS"
    run -1 rds-ping -c 1 --transport kernel 127.0.0.1
    assert_contains "$output" "see urds(7), or use --peer kernel"
}

@test "--transport auto overrides RDS_TRANSPORT" {
    start_rdsd
    RDS_TRANSPORT=tcp run -0 rds-ping -c 1 -W 30 --transport auto --json 127.0.0.1
    assert_summary '.path.transport == "shm"'
}

@test "payloads of every size come back intact over shm and tcp, IPv4 and IPv6" {
    start_rdsd
    for path in "shm 127.0.0.1" "shm ::1" "tcp 127.0.0.1" "tcp ::1"; do
        for size in 1 8 8193 1m; do
            RDS_TRANSPORT=${path% *} run -0 rds-ping -c 12 -i 0 -W 30 -s $size --json "${path#* }"
            assert_summary ".received == 12 and .corrupt == 0 and .path.transport == \"${path% *}\""
        done
    done
}

@test "a flood prints every reply, and with -q only the summary" {
    start_rdsd
    run -0 rds-ping -f -c 1k 127.0.0.1
    assert_equal "${#lines[@]}" 1024
    run -0 rds-ping -f -q -c 1k 127.0.0.1
    assert_contains "${lines[0]}" "1024 sent, 1024 received, 0 lost (0%)"
}

@test "the summary has every field of the contract" {
    start_rdsd
    run -0 rds-ping -c 2 -i 1ms -Q 8 --json 127.0.0.1
    assert_summary '.format == 1 and .verdict == "pass" and .reasons == [] and
        .path == {transport: "shm", device: null, port: null, gid: null, mtu: null, tos: 8} and
        [.sent, .received, .lost, .duplicated, .reordered, .corrupt, .reconnects] == [2,2,0,0,0,0,0]
        and (.rtt_us | 0 < .min and .min <= .p50 and .p50 <= .p99 and .p99 <= .p999 and .p999 <= .max)
        and .requests_per_s > 0 and .connect_us > 0'
}

@test "--details adds the path and a summary, and -D the time" {
    start_rdsd
    run -0 rds-ping -c 1 -D --details 127.0.0.1
    assert_equal "${lines[0]}" "Pinging 127.0.0.1 from 127.0.0.1 with 0 bytes over shm"
    [[ ${lines[1]} =~ ^\[[0-9]{10}\.[0-9]{6}\]\ {4}1:\ [0-9]+\ usec$ ]]
    assert_equal "${lines[-1]}" PASS
}

@test "a terminal gets the details unasked" {
    start_rdsd
    run -0 script -qec "rds-ping -c 1 127.0.0.1" /dev/null </dev/null
    assert_contains "$output" "1 sent, 1 received"
}

@test "SIGINT and SIGTERM end an endless run with a summary and its verdict" {
    start_rdsd
    for name in INT TERM; do
        start ping rds-ping -i 10ms --json 127.0.0.1
        wait_for_output ping '"reply"'
        signal ping $name
        finish ping
        assert_equal "$status" 0
        assert_summary '.verdict == "pass" and .received > 0'
    done
}

@test "-w ends an endless run, and so does a reader that leaves" {
    start_rdsd
    run -0 timeout 30 rds-ping -w 300ms -i 1h --json 127.0.0.1
    assert_summary '.sent == 1'
    run -0 --separate-stderr timeout 30 sh -c 'rds-ping -i 1ms 127.0.0.1 | head -n 1'
    assert_equal "$stderr" ""
}

@test "output that cannot be written fails the run" {
    start_rdsd
    for option in --json --details; do
        run -1 sh -c "rds-ping -c 1 $option 127.0.0.1 >/dev/full"
        assert_contains "$output" "No space left on device"
    done
}

@test "a missed --max-p99 fails the run" {
    start_rdsd
    run -0 rds-ping -c 1 --max-p99 1m 127.0.0.1
    run -1 rds-ping -c 1 --max-p99 0.001us 127.0.0.1
    assert_contains "$output" "above --max-p99 1 ns"
}

@test "the peer sees the address given with -I, and one that is not local is an error" {
    ip address add 192.0.2.7/32 dev lo
    start_rdsd --verbose
    run -0 rds-ping -c 1 -I 192.0.2.7 127.0.0.1
    wait_until 30 grep -q 192.0.2.7 "$(log rdsd err)"
    run -1 rds-ping -c 1 -I 192.0.2.8 127.0.0.1
    assert_equal "${lines[0]}" "bind() failed, errno: 99 (Cannot assign requested address)"
}

@test "bad values get the stock messages" {
    refuses "Bad packet count <-1>" -c -1 127.0.0.1
    refuses "Bad wait time <soon>" -i soon 127.0.0.1
    refuses "Invalid number of sockets <0>" -n 0 127.0.0.1
    refuses "Invalid number of sockets <33>" -n 33 127.0.0.1
    refuses "Bad tos <256>" -Q 256 127.0.0.1
    refuses "Unknown source address <no such>" -I "no such" 127.0.0.1
    refuses "Cannot parse destination address <no?such>" $'no\033such'
    refuses "Source and destination address family are not the same" -I ::1 127.0.0.1
}

@test "bad values of the added options say what is allowed" {
    refuses "Bad payload size <2m>: use 0 to 1048576 bytes" -s 2m 127.0.0.1
    refuses "Bad timeout <0>: use a time above 0, such as 2, 500ms or 1h" -W 0 127.0.0.1
    refuses "Bad --max-loss <101>: use a percentage from 0 to 100" --max-loss 101 127.0.0.1
    refuses "Bad --wait <nap>: use auto, spin or sleep" --wait nap 127.0.0.1
    RDS_TRANSPORT=udp run -1 rds-ping 127.0.0.1
    assert_contains "$output" "Bad RDS_TRANSPORT <udp>"
}

@test "a wrong command line gets the stock usage text" {
    run -1 --separate-stderr rds-ping
    assert_equal "${stderr_lines[0]}" "$(rds-ping --version)"
    assert_equal "${stderr_lines[1]}" "Missing destination address"
    assert_equal "${stderr_lines[2]}" "Usage: rds-ping [options] dst_addr"
    run -1 rds-ping -h
    assert_contains "$output" $'\nUnknown option\nUsage:'
    run -0 --separate-stderr rds-ping --help
    assert_contains "$output" "--max-loss"
}
