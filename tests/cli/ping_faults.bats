#!/usr/bin/env bats
# rds-ping when the peer or the path is at fault. Each test has a network namespace to itself.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/common

# ping_json STATUS ARGUMENT...
ping_json() {
    run "-$1" --separate-stderr timeout 60 rds-ping --json "${@:2}"
}

add_interface() {
    ip link add near type veth peer name far
    ip address add 192.0.2.1/24 dev near
}

@test "a stopped responder fails 20 pings within 5 s, with nothing on stdout" {
    start_rdsd
    signal rdsd STOP
    run -1 --separate-stderr timeout 5 rds-ping -c 20 -i 0.1 127.0.0.1
    assert_equal "$output" ""
    assert_contains "$stderr" "no reply from 127.0.0.1 (transport shm)"
}

@test "with -c 1, a silent peer costs the time given with -i" {
    start_faulty drop 1
    ping_json 1 -c 1 -i 0.5 127.0.0.1
    assert_summary '.duration_s >= 0.5 and .duration_s < 2 and .diagnosis == "silent"'
}

@test "a host with no responder is told to start rdsd" {
    for transport in shm tcp; do
        ping_json 1 -c 1 -W 0.5 --transport $transport 127.0.0.1
        assert_summary '.diagnosis == "no_responder" and .lost == 1 and .rtt_us.p50 == null'
        assert_contains "$stderr" "(transport $transport"
        assert_contains "$stderr" "Start rdsd"
    done
}

@test "no route gets the stock message, a diagnosis and a summary" {
    ping_json 1 -c 1 192.0.2.2
    assert_contains "$stderr" "unable to connect to 192.0.2.2, errno: 101 (Network is unreachable)"
    assert_summary '.verdict == "fail" and .diagnosis == "no_route" and .path == null and .sent == 0'
}

@test "an interface that is down is not taken for a missing route or host" {
    add_interface
    ping_json 1 -c 1 --transport tcp 192.0.2.2
    assert_summary '.diagnosis == "port_down" and (.reasons[-1] | contains("near is set down"))'
    ip link set near up
    ping_json 1 -c 1 -W 0.2 --transport tcp 192.0.2.2
    assert_summary '.diagnosis == "port_down" and (.reasons[-1] | contains("near has no carrier"))'
}

@test "another host is never pinged over tcp unasked" {
    add_interface
    ip link set near up
    ip link set far up
    wait_until 30 sh -c 'ip link show near | grep -q "state UP"'
    ping_json 1 -c 1 192.0.2.2
    assert_contains "$stderr" "--transport tcp"
    assert_summary '.sent == 0 and .diagnosis == "no_transport"'
}

@test "a bad option, a bad name and a failed open each end in a summary" {
    ping_json 1 -c many 127.0.0.1
    assert_summary '.reasons == ["Bad packet count <many>"]'
    ping_json 1 $'bad name\xff'
    assert_summary '.diagnosis == "unknown_host"'
    ping_json 1 --device nosuch0 127.0.0.1
    assert_summary '.verdict == "fail" and (.reasons[-1] | contains("nosuch0"))'
}

@test "SIGINT before any reply is a failure" {
    start ping rds-ping --json -W 1h 127.0.0.1
    wait_for_output ping link_down
    signal ping INT
    finish ping
    assert_equal "$status" 1
    assert_summary '.verdict == "fail" and .lost == .sent'
}

@test "a swallowed ping is the one that is lost, and only --max-loss fails the run for it" {
    start_faulty drop 2
    ping_json 0 -c 4 -i 20ms -W 1 127.0.0.1
    assert_json '[.[] | select(.type == "reply") | .seq] == [1, 3, 4]'
    assert_json '[.[] | select(.type == "timeout") | .seq] == [2]'
    stop_all
    start_faulty drop 2
    ping_json 1 -c 4 -i 20ms -W 1 --max-loss 24 127.0.0.1
    assert_contains "$stderr" "1 of 4 pings (25%) were lost or late"
}

@test "a reply after its timeout is late, and counts against --max-loss" {
    start_faulty hold 1
    ping_json 1 -c 2 -i 1 -W 0.8 --max-loss 0 127.0.0.1
    assert_json 'map(select(.seq == 1) | .status // .type) == ["timeout", "late"]'
    assert_summary '.received == 2 and .late == 1 and .lost == 0'
}

@test "a doubled reply is marked DUP!" {
    start_faulty double 1
    run -0 rds-ping -c 2 -i 10ms -s 8 127.0.0.1
    [[ ${lines[1]} =~ ^\ {3}1:\ [0-9]+\ usec\ DUP!$ ]]
}

@test "one wrong bit in an echo fails the run" {
    start_faulty corrupt 2
    ping_json 1 -c 3 -f -s 64k 127.0.0.1
    assert_summary '.corrupt == 1 and .received == 2 and .lost == 0'
}

@test "a sized ping that fails where an empty one works points at the MTU" {
    start_faulty limit 1000
    ping_json 1 -c 1 -W 0.5 -s 4k 127.0.0.1
    assert_summary '.diagnosis == "mtu"'
}

@test "a run that -w cuts short still counts what a dead peer owes" {
    start_faulty drop 2
    ping_json 1 -c 2 -i 10ms -W 1h -w 1 --max-loss 0 127.0.0.1
    assert_summary '.received == 1 and .lost == 1'
}

@test "a run carries on when the responder is killed or ended, and replaced" {
    for ending in KILL TERM; do
        start_rdsd
        start ping rds-ping -i 20ms -W 0.3 --json 127.0.0.1
        wait_for_output ping '"reply"'
        signal rdsd $ending
        wait_for_output ping '"timeout"'
        start_rdsd
        wait_until 30 sh -c "sed '1,/\"timeout\"/d' $(log ping) | grep -q '\"status\":\"ok\"'"
        signal ping INT
        finish ping
        assert_equal "$status" 0
        assert_summary '.lost + .late > 0 and .sent == .received + .lost and
            .duplicated + .reordered + .corrupt == 0'
        stop_all
    done
}

@test "a run with no end names a small MTU while it goes on" {
    ip link set lo mtu 9000
    nft 'add table ip t; add chain ip t c { type filter hook input priority 0; }
        add rule ip t c meta length > 1500 drop'
    start_rdsd
    start ping rds-ping --transport tcp -s 64k -W 0.5 --json 127.0.0.1
    wait_until 60 grep -q "so far: the path drops large packets" "$(log ping err)"
    signal ping INT
    finish ping
    assert_summary '.diagnosis == "mtu" and
        (.reasons[0] | contains("1300 bytes are answered, and pings of 1850 bytes are not"))'
}

@test "a slow responder or a slow path is not taken for a small MTU" {
    start_faulty slow 30
    ping_json 1 -c 1 -W 0.2 -s 16k 127.0.0.1
    assert_summary '.diagnosis == "slow"'
    stop_all
    ip link set lo mtu 1500
    tc qdisc add dev lo root tbf rate 1mbit burst 4k limit 20k
    start_rdsd
    ping_json 1 -c 1 -W 0.5 -s 64k --transport tcp 127.0.0.1
    assert_summary '.diagnosis == "slow"'
}
