#!/usr/bin/env bats
# rds-ping and rdsd between two hosts, over Soft-RoCE.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/lab

teardown() {
    stop_all
    on 1 restore_links
    on 2 'tc qdisc del dev eth0 ingress 2>/dev/null; restore_links'
}

# ping_json STATUS ARGUMENT...: as an ordinary user on node 1.
ping_json() {
    run "-$1" --separate-stderr on -u 1 rds-ping --json "${@:2}"
}

@test "100 pings between ordinary users lose nothing, over verbs" {
    start_rdsd -u 2
    assert_contains "$(<"$(log rdsd2)")" "over verbs, shm and tcp"
    ping_json 0 -c 100 -i 10ms -W 20 --max-loss 0 "$(addr 2)"
    assert_summary '.received == 100 and .reconnects == 0 and .path ==
        {transport: "verbs", device: "rxe0", port: 1, gid: "::ffff:192.0.2.1", mtu: 4096, tos: 0}'
    assert_equal "$stderr" ""
}

@test "a megabyte over IPv6, with a type of service, comes back intact" {
    start_rdsd -u 2
    ping_json 0 -c 2 -f -s 1m -W 30 -Q 32 --device rxe0:1 "$(addr6 2)"
    assert_summary '.received == 2 and .path.gid == "2001:db8:1::1" and .path.tos == 32'
}

@test "--hosts pings both families in 8 MiB of locked memory, and names the hosts that fail" {
    start_rdsd 2
    printf '%s\n' "$(addr 2)" "$(addr6 2)" "$(addr 99)" "$(addr 1)" >"$LAB_DIR/hosts"
    ping_json 1 --hosts "$LAB_DIR/hosts" -c 3 -i 10ms -W 10 --details
    assert_json 'map(.diagnosis) == [null, null, "no_route", "no_responder", null] and
        all(.[:2][]; .received == 3 and .path.transport == "verbs" and
            0 < .responder_us.min and .responder_us.max <= .rtt_us.max)'
    assert_summary ".suspects == [\"$(addr 99)\", \"$(addr 1)\"]"
}

@test "no route and no such host are told from a missing responder" {
    ping_json 1 -c 1 "$(addr 2 1)" # this lab has no second link
    assert_summary '.diagnosis == "no_route"'
    ping_json 1 -c 1 -W 5 "$(addr 99)"
    assert_summary '.diagnosis == "no_route"'
    ping_json 1 -c 1 "$(addr 2)"
    assert_summary '.diagnosis == "no_responder"'
    assert_contains "$stderr" "(transport verbs, rxe0 port 1"
}

@test "a local port that is down is named, with and without -I" {
    on 1 ip link set eth0 down
    ping_json 1 -c 1 "$(addr 2)"
    assert_summary '.diagnosis == "port_down"'
    ping_json 1 -c 1 -W 1 -I "$(addr 1)" "$(addr 2)"
    assert_summary '.diagnosis == "port_down"'
}

@test "a responder that connects and does not answer is called silent" {
    start 2 faulty "$BUILD/tests/faulty_responder" drop 1
    wait_for_output faulty ready
    run -1 on 1 rds-ping -c 1 -W 3 --details "$(addr 2)"
    assert_contains "$output" "connected, but the responder is silent"
}

@test "unequal MTUs use the smaller, from either side" {
    on 2 ip link set eth0 mtu 1500
    start_rdsd 1
    start_rdsd 2
    ping_json 0 -c 2 -f -s 16k -W 10 "$(addr 2)"
    assert_summary '.received == 2 and .path.mtu == 1024'
    run -0 on 2 rds-ping --json -c 2 -f -s 16k -W 10 "$(addr 1)"
    assert_summary '.received == 2 and .path.mtu == 1024'
}

@test "a path that drops only large packets fails a sized ping, which points at the MTU" {
    start_rdsd 2
    # IP lengths from 4096 up are dropped on arrival. Soft-RoCE would lock up the sender's kernel,
    # retrying, if its own queue refused them.
    on 2 'tc qdisc add dev eth0 ingress &&
        tc filter add dev eth0 ingress protocol ip u32 match u16 0x1000 0xf000 at 2 action drop'
    ping_json 1 -c 1 -s 8k "$(addr 2)"
    assert_summary '.diagnosis == "mtu"'
    assert_contains "$stderr" "MTU is the same"
}

@test "a run carries on through an outage, and reports what it cost" {
    start_rdsd 2
    start 1 ping rds-ping -i 0.1 -W 1 --max-loss 0 --json "$(addr 2)"
    wait_for_output ping '"reply"'
    on 2 'ip link set eth0 down; sleep 3; restore_links'
    wait_until 30 sh -c "tail -n 1 $(log ping) | grep -q '\"status\":\"ok\"'"
    signal ping INT
    finish ping
    assert_equal "$status" 1
    assert_summary '.late > 0 and .duplicated + .reordered + .corrupt == 0'
    assert_json 'map(select(.type == "reply") | .seq) | . == [range(1; length + 1)]'
}
