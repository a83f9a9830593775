#!/usr/bin/env bats
# Userspace on node 1 against the real kernel RDS of node 2, over RC and TCP.

load ../lib/lab

PEER=$BUILD/tests/rds_peer
# Over TCP the lower address dials, so node 1 has a second one that is above node 2's.
HIGHER=192.0.2.9

setup_file() {
    lab up
    on 2 'modprobe rds_rdma && modprobe rds_tcp'
    on 1 ip address add "$HIGHER/24" dev eth0
}

teardown() {
    stop_all
    on 1 'tc qdisc del dev eth0 ingress 2>/dev/null; true'
}

# Both take NAME TRANSPORT TOS ADDRESS PORT JOB..., and return once the port is bound.
start_kernel() {
    start 2 "$1" "$PEER" kernel "${@:2}"
    wait_for_output "$1" ^ready
}

start_relayed() {
    start -u 1 "$1" "$PEER" relayed "${@:2}"
    wait_for_output "$1" ^ready
}

# A kernel that is still connecting can refuse to register a region, so its link comes up first.
link_kernel() {
    start_kernel linked verbs 0 "$(addr 2)" 4009 ping "$(addr 1)" 1
    succeeds linked
}

# pings COUNT ARGUMENT...: each is answered, once.
pings() {
    run -0 --separate-stderr on -u 1 rds-ping --peer kernel --json -f -W 20 -c "$@"
    assert_summary ".received == $1 and .lost + .duplicated + .corrupt == 0"
}

@test "a kernel answers pings with no rdsd here, over RC and TCP, IPv4 and IPv6" {
    pings 20 "$(addr 2)"
    assert_summary '.path.transport == "verbs" and .path.device == "rxe0"'
    pings 2 -Q 32 -s 1m "$(addr6 2)"
    assert_summary '.path.tos == 32 and .path.gid == "2001:db8:1::1"'
    pings 20 --transport tcp "$(addr 2)"
    assert_summary '.path.transport == "tcp"'
    pings 2 --transport tcp -I "$HIGHER" "$(addr 2)"
    pings 2 --transport tcp -s 1m "$(addr6 2)"
}

@test "rdsd answers a kernel's pings, and carries ours" {
    start_rdsd -u 1 --gateway
    assert_contains "$(<"$(log rdsd1)")" "gateway to kernel peers over verbs and tcp"
    start_kernel rc verbs 8 "$(addr 2)" 4000 ping "$(addr 1)" 10
    start_kernel rc6 verbs 0 "$(addr6 2)" 4001 ping "$(addr6 1)" 10
    start_kernel knock tcp 0 "$(addr 2)" 4002 ping "$(addr 1)" 10
    start_kernel dial tcp 0 "$(addr 2)" 4003 ping "$HIGHER" 10
    succeeds rc rc6 knock dial
    pings 5 "$(addr 2)"
    pings 5 --transport tcp "$(addr 2)"
}

@test "several endpoints share one link, with messages of every size, in both roles" {
    start_rdsd -u 1 --gateway
    for transport in verbs tcp; do
        start_kernel "echo$transport" $transport 0 "$(addr 2)" 4000 echo
        start_relayed empty $transport 0 "$(addr 1)" 5000 exchange "$(addr 2)" 4000 50 0
        start_relayed edge $transport 0 "$(addr 1)" 5001 exchange "$(addr 2)" 4000 50 4097
        start_relayed huge $transport 0 "$(addr 1)" 5002 exchange "$(addr 2)" 4000 3 1048576
        succeeds empty edge huge
        start_relayed "mirror$transport" $transport 0 "$(addr6 1)" 5003 echo
        start_kernel small $transport 0 "$(addr6 2)" 4001 exchange "$(addr6 1)" 5003 50 4096
        start_kernel large $transport 0 "$(addr6 2)" 4002 exchange "$(addr6 1)" 5003 3 1048576
        succeeds small large
        signal "echo$transport" KILL
        signal "mirror$transport" KILL
    done
}

@test "a port that is not read is congested, either way, and holds up no other" {
    start_rdsd -u 1 --gateway
    for transport in verbs tcp; do
        start_relayed ours $transport 0 "$(addr 1)" 5000 sink 300 16384
        start_kernel theirs $transport 0 "$(addr 2)" 4000 sink 300 16384
        signal ours STOP
        signal theirs STOP
        start_kernel to_ours $transport 0 "$(addr 2)" 4001 send "$(addr 1)" 5000 300 16384
        start_relayed to_theirs $transport 0 "$(addr 1)" 5001 send "$(addr 2)" 4000 300 16384
        wait_for_output to_ours ^congested
        wait_for_output to_theirs ^congested
        pings 3 --transport $transport "$(addr 2)"
        signal ours CONT
        signal theirs CONT
        succeeds to_ours to_theirs
        signal ours KILL
        signal theirs KILL
    done
}

@test "a link flap, and a reset socket, lose and double nothing" {
    start_rdsd -u 1 --gateway
    start_kernel echo verbs 16 "$(addr 2)" 4000 echo
    start_relayed user verbs 16 "$(addr 1)" 5000 exchange "$(addr 2)" 4000 999999999 5000
    wait_for_output user ^flowing
    on 1 'tc qdisc add dev eth0 ingress &&
        tc filter add dev eth0 ingress protocol ip u32 match u32 0 0 action drop'
    wait_for_output user '^link down'
    on 1 tc qdisc del dev eth0 ingress
    signal user USR1
    succeeds user
    assert_contains "$output" "s down ("

    # Setting this makes the kernel drop all its sockets.
    start_kernel echo_tcp tcp 0 "$(addr 2)" 4001 echo
    start_relayed dialler tcp 0 "$(addr 1)" 5001 exchange "$(addr 2)" 4001 999999999 5000
    start_relayed knocker tcp 0 "$HIGHER" 5001 exchange "$(addr 2)" 4001 999999999 5000
    wait_for_output dialler ^flowing
    wait_for_output knocker ^flowing
    on 2 'echo 200000 >/proc/sys/net/rds/tcp/rds_tcp_sndbuf'
    for job in dialler knocker; do
        wait_for_output $job 's down \('
        signal $job USR1
        succeeds $job
    done
}

@test "a kernel reads and writes our memory, and we its" {
    start_rdsd -u 1 --gateway
    start_kernel echo verbs 0 "$(addr 2)" 4000 echo
    start_relayed owner verbs 0 "$(addr 1)" 5000 memory "$(addr 2)" 4000 6 70001
    start_relayed user verbs 0 "$(addr 1)" 5001 echo
    link_kernel
    start_kernel lender verbs 0 "$(addr 2)" 4001 memory "$(addr 1)" 5001 6 70001
    succeeds owner lender
}

@test "a restarted gateway clears the congestion that it left, and its endpoints return" {
    start_rdsd -u 1 --gateway
    start_relayed mirror verbs 0 "$(addr 1)" 5001 echo
    start_relayed deaf verbs 0 "$(addr 1)" 5000 sink 1 1
    signal deaf STOP
    start_kernel flood verbs 0 "$(addr 2)" 4000 send "$(addr 1)" 5000 9999 16384
    wait_for_output flood ^congested
    for job in rdsd1 deaf flood; do
        signal $job KILL
        finish $job
    done
    start_rdsd -u 1 --gateway
    start_relayed heir verbs 0 "$(addr 1)" 5000 echo
    start_kernel to_heir verbs 0 "$(addr 2)" 4001 exchange "$(addr 1)" 5000 5 64
    start_kernel to_mirror verbs 0 "$(addr 2)" 4002 exchange "$(addr 1)" 5001 5 64
    succeeds to_heir to_mirror
}

@test "a kernel that sends no pong is named, and earlier runs' pongs do not count" {
    start -u 1 flood rds-ping --peer kernel -i 0 -n 32 -W 20 "$(addr 2)"
    wait_for_output flood '^ +50: '
    signal flood KILL
    finish flood
    on 2 'echo 0 >/proc/sys/net/rds/ping_enable'
    run -1 --separate-stderr on -u 1 rds-ping --peer kernel -c 1 -W 4 "$(addr 2)"
    on 2 'echo 1 >/proc/sys/net/rds/ping_enable'
    assert_contains "$stderr" "connected, but the kernel sends no pong"
}

@test "a host whose own kernel has RDS refuses to dial, and says why" {
    for transport in verbs tcp; do
        run -1 --separate-stderr on -u 2 rds-ping --peer kernel --transport $transport -c 1 "$(addr 1)"
        assert_contains "$stderr" "would take our dial for a restart"
    done
    run -1 --separate-stderr on -u 2 rdsd --gateway
    assert_contains "$stderr" "this host's kernel RDS"
}

@test "an endpoint outlives the kernel's restart" {
    start_rdsd -u 1 --gateway
    start_relayed mirror verbs 0 "$(addr 1)" 5000 echo
    start_kernel before verbs 0 "$(addr 2)" 4000 exchange "$(addr 1)" 5000 20 64
    succeeds before
    on 2 'modprobe -r rds_rdma && modprobe rds_rdma'
    start_kernel after verbs 0 "$(addr 2)" 4001 exchange "$(addr 1)" 5000 20 64
    succeeds after
}

@test "the gateway lets its device go, and its endpoints and regions work on the next" {
    start_rdsd -u 1 --gateway
    start_relayed mirror verbs 0 "$(addr 1)" 5000 echo
    start_kernel before verbs 0 "$(addr 2)" 4000 exchange "$(addr 1)" 5000 5 64
    succeeds before
    on 1 rdma link delete rxe0
    wait_for_output mirror '^link down'
    on 1 restore_links
    start_kernel after verbs 0 "$(addr 2)" 4001 exchange "$(addr 1)" 5000 5 64
    start_kernel echo verbs 0 "$(addr 2)" 4002 echo
    start_relayed owner verbs 0 "$(addr 1)" 5001 memory "$(addr 2)" 4002 2 4096
    succeeds after owner
}

# Last, because the kernel cannot end the broken link while its socket holds the region.
@test "a transfer with a spoilt key is refused, and the stuck kernel is explained" {
    start_rdsd -u 1 --gateway
    start_relayed user verbs 0 "$(addr 1)" 5000 echo
    link_kernel
    start_kernel spoilt verbs 0 "$(addr 2)" 4000 bad-key "$(addr 1)" 5000
    wait_for_output user ^refused
    wait_for_output user 'a socket there holds a region'
}
