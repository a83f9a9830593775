#!/usr/bin/env bats
# Gateways as their users meet them. A second gateway stands in for the kernel, over TCP; the real
# one is in tests/lab/gateway.bats.

load ../lib/common

KERNEL=127.0.0.5

start_gateway() {
    start "$1" rdsd --gateway --address "$2"
    wait_for_output "$1" 'gateway to kernel peers over tcp$'
}

# start_peer NAME ADDRESS PORT JOB...
start_peer() {
    start "$1" "$BUILD/tests/rds_peer" relayed tcp 0 "${@:2}"
    wait_for_output "$1" ^ready
}

ping_from() {
    rds-ping --peer kernel -c 3 -f -W 30 -I "$1" "${@:2}" "$KERNEL"
}

@test "pings need no local rdsd, whether we dial or only knock, and print the stock lines" {
    start_gateway far "$KERNEL"
    for source in 127.0.0.1 127.0.0.9; do
        run -0 --separate-stderr ping_from $source -s 1m
        assert_equal "$(sed -E 's/: [0-9]+ usec$//' <<<"$output")" "$(printf '   %s\n' 1 2 3)"
        assert_equal "$stderr" ""
    done
}

@test "a second process is told to start rdsd --gateway, and then both work" {
    start_gateway far "$KERNEL"
    start_peer first 127.0.0.1 4000 echo
    run -1 --separate-stderr ping_from 127.0.0.1
    assert_contains "$stderr" "process ${PID[first]} is already talking to kernel peers"
    assert_contains "$stderr" "rdsd --gateway"
    signal first KILL
    finish first
    start_gateway near 127.0.0.1
    start_peer second 127.0.0.1 4000 echo
    run -0 ping_from 127.0.0.1
}

@test "a port has one owner, and is free as soon as that dies" {
    start_gateway near 127.0.0.1
    start_peer owner 127.0.0.1 4000 echo
    run -1 "$BUILD/tests/rds_peer" relayed tcp 0 127.0.0.1 4000 echo
    assert_contains "$output" "127.0.0.1:4000 is in use"
    signal owner KILL
    finish owner
    start_peer heir 127.0.0.1 4000 echo
}

@test "a stopped endpoint congests its own port only, and loses nothing" {
    start_gateway far "$KERNEL"
    start_gateway near 127.0.0.1
    start_peer sink "$KERNEL" 4000 sink 1000 65536
    start_peer mirror "$KERNEL" 4001 echo
    signal sink STOP
    start_peer sender 127.0.0.1 0 send "$KERNEL" 4000 1000 65536
    wait_for_output sender ^congested
    start_peer other 127.0.0.1 0 exchange "$KERNEL" 4001 100 5000
    succeeds other
    signal sink CONT
    succeeds sender
}

@test "an endpoint says that its gateway has gone, and returns with the next" {
    start_gateway far "$KERNEL"
    start_peer mirror "$KERNEL" 4000 echo
    for stop in TERM KILL; do
        start_peer "before$stop" 127.0.0.1 0 exchange "$KERNEL" 4000 5 64
        succeeds "before$stop"
        signal far $stop
        finish far
        start_gateway far "$KERNEL"
        start_peer "after$stop" 127.0.0.1 0 exchange "$KERNEL" 4000 5 64
        succeeds "after$stop"
    done
    wait_for_output mirror "it is this host's gateway that has stopped"
}

@test "a host with no kernel RDS is named, with the module to load" {
    run -1 --separate-stderr rds-ping --peer kernel --json -c 1 -W 500ms -I 127.0.0.1 "$KERNEL"
    assert_summary '.diagnosis == "no_responder"'
    assert_contains "$output" "rds_tcp"
}

@test "what cannot reach a kernel is refused" {
    run -1 rds-ping --peer rdsd "$KERNEL"
    assert_contains "$output" "Bad --peer <rdsd>"
    run -1 ping_from 127.0.0.1 --transport shm
    assert_contains "$output" "over verbs or tcp, not over shm"
    run -1 ping_from "$KERNEL"
    assert_contains "$output" "it must be another address"
    run -1 rdsd --gateway --transport shm
    assert_contains "$output" "over verbs or tcp, not over shm"
}
