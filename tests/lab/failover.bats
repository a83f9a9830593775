#!/usr/bin/env bats
# Node 1's address changes port under traffic: a bond fails over, or the address moves to another
# RDMA device, as under Oracle's active bonding. Both of node 1's ports are on node 2's network.
# shellcheck disable=SC2030,SC2031,SC2154 # finish sets status and stderr
# bats file_tags=unsanitized

load ../lib/lab
load ../lib/lab_stress

PEER_PROGRAM=$BUILD/tests/rds_peer

setup_file() {
    lab up -l 2
    lab switch ip link set tap1.1 master bridge0
    on 2 rdma link delete rxe1
    on 1 'ip address flush dev eth1 scope global; sysctl -qw net.ipv4.conf.all.arp_ignore=1'
}

teardown() {
    [[ $BATS_TEST_COMPLETED ]] || { on 1 rds-info --history && on 2 rds-info --history; } || true
    lab cable 1 0 in
    lab cable 1 1 in
    stop_all
}

use_two_devices() {
    on 1 "rdma link delete rxe0; rdma link delete rxe1; ip link delete bond0
        for link in 0 1; do
            ip address flush dev eth\$link scope global
            ip link set eth\$link mtu 9000 up
            rdma link add rxe\$link type rxe netdev eth\$link
        done
        ip address add $(addr 1)/24 dev eth0"
}

use_bond() {
    on 1 "rdma link delete rxe0; rdma link delete rxe1; ip link delete bond0; modprobe bonding max_bonds=0
        ip link add bond0 mtu 9000 type bond mode active-backup miimon 100
        for link in 0 1; do
            ip address flush dev eth\$link scope global
            ip link set eth\$link down && ip link set eth\$link master bond0
        done
        ip link set bond0 up && ip address add $(addr 1)/24 dev bond0 &&
            rdma link add rxe0 type rxe netdev bond0"
}

announce() {
    echo "busybox arping -q -U -c 1 -w 1 -I eth$1 $(addr 1) || true"
}

# The first port fails, and the address moves a moment later.
move_away() {
    lab cable 1 0 out
    on 1 "set -e; sleep 0.5
        ip address del $(addr 1)/24 dev eth0; ip address add $(addr 1)/24 dev eth1; $(announce 1)"
}

# The address returns while both ports are up.
move_back() {
    lab cable 1 0 in
    on 1 "set -e; sleep 0.5
        ip address del $(addr 1)/24 dev eth1; ip address add $(addr 1)/24 dev eth0; $(announce 0)"
}

bond_says() {
    [[ $(on 1 cat "/sys/class/net/$1") == "$2" ]]
}

# fail_bond_member LINK
fail_bond_member() {
    local other=$((1 - $1))
    lab cable 1 "$other" in
    wait_until 30 bond_says "eth$other/bonding_slave/mii_status" up
    lab cable 1 "$1" out
    wait_until 30 bond_says bond0/bonding/active_slave "eth$other"
}

replies() {
    grep -c '"type":"reply"' "$(log "$1")" || true
}

has_more_replies() {
    (($(replies "$1") > $2))
}

# await_pings NAME...: more are answered than can have been on their way.
await_pings() {
    local name
    for name; do wait_until 60 has_more_replies "$name" $(($(replies "$name") + 9)); done
}

# assert_no_ping_lost NAME: each was answered, once and in order.
assert_no_ping_lost() {
    signal "$1" INT
    finish "$1"
    assert_summary '.lost + .duplicated + .reordered + .corrupt == 0'
}

# assert_outages_timed NAME DEVICE...: the link came back on those devices in turn, and said after
# how long.
assert_outages_timed() {
    local returns
    returns=$(jq -sc 'map(select(.type == "link_up" and .outage_s > 0))' "$(log "$1")")
    echo "# $1: outages of $(jq -c 'map(.outage_s)' <<<"$returns") s" >&3
    assert_equal "$(jq -r '.[].path.device' <<<"$returns" | uniq | xargs)" "${*:2}"
}

# rds-stress has a bound endpoint on each node. Each node also pings the other's wildcard one.
start_traffic() {
    start_rdsd -u 1
    start_rdsd -u 2
    start -u 1 ping1 rds-ping --json -i 0.2 -W 60 "$(addr 2)"
    start -u 2 ping2 rds-ping --json -i 0.2 -W 60 "$(addr 1)"
    start_stress -v -t 1 -d 4 --rate 50
    traffic_flows
}

traffic_flows() {
    await_pings ping1 ping2
    await_traffic 100
}

assert_nothing_lost() {
    assert_no_ping_lost ping1
    assert_no_ping_lost ping2
    signal stress1 INT
    assert_both_pass '.reconnects >= 2'
}

@test "traffic follows an address to another device and back, with nothing lost" {
    use_two_devices
    start_traffic
    move_away
    traffic_flows
    move_back
    traffic_flows
    assert_nothing_lost
    assert_outages_timed stress1 rxe1 rxe0
    assert_outages_timed ping1 rxe1 rxe0
    assert_outages_timed stress2 rxe0
    assert_outages_timed ping2 rxe0
    # The address was on a dead port for over half a second, and node 2 had no event to tell it so.
    for name in stress1 stress2; do
        assert_json 'map(select(.type == "link_up") | .outage_s) | max > 0.4' "$(<"$(log "$name")")"
    done
}

@test "an idle listener follows its address, whichever port gives it up first" {
    use_two_devices
    start_rdsd -u 1 --address "$(addr 1)"
    on 1 "set -e; ip address add $(addr 1)/24 dev eth1; sleep 1; ip address del $(addr 1)/24 dev eth0
        $(announce 1)"
    on -u 2 rds-ping --transport verbs -c 1 -W 30 "$(addr 1)"
    move_back
    on -u 2 rds-ping --transport verbs -c 1 -W 30 "$(addr 1)"
}

@test "traffic follows a bond's failover and its return, with nothing lost" {
    local name
    use_bond
    start_traffic
    fail_bond_member 0
    traffic_flows
    fail_bond_member 1
    traffic_flows
    assert_nothing_lost
    for name in stress1 stress2 ping1 ping2; do assert_outages_timed "$name" rxe0; done
}

# The rest have kernel RDS on node 2. An endpoint of the gateway exchanges checked messages with it.
start_gateway_traffic() {
    on 2 modprobe rds_rdma
    start_rdsd -u 1 --gateway "$@"
    start 2 echo "$PEER_PROGRAM" kernel verbs 0 "$(addr 2)" 4000 echo
    start -u 1 mirror "$PEER_PROGRAM" relayed verbs 0 "$(addr 1)" 5001 echo
    wait_for_output echo ^ready
    wait_for_output mirror ^ready
    start -u 1 user "$PEER_PROGRAM" relayed verbs 0 "$(addr 1)" 5000 exchange "$(addr 2)" 4000 999999999 5000
    start -u 1 ping1 rds-ping --peer kernel --json -i 0.2 -W 60 "$(addr 2)"
    wait_for_output user ^flowing
    await_pings ping1
}

assert_gateway_lost_nothing() {
    signal user USR1
    succeeds user
    assert_no_ping_lost ping1
}

@test "the gateway follows a bond's failover, with nothing lost" {
    use_bond
    start_gateway_traffic
    fail_bond_member 0
    await_pings ping1
    assert_gateway_lost_nothing
    assert_outages_timed ping1 rxe0
}

@test "the gateway, its listener and its regions follow an address to another device" {
    use_two_devices
    start_gateway_traffic --address "$(addr 1)"
    move_away
    await_pings ping1
    assert_gateway_lost_nothing
    assert_outages_timed ping1 rxe1

    # A new type of service needs a new link, which the kernel dials.
    start 2 dialler "$PEER_PROGRAM" kernel verbs 8 "$(addr 2)" 4001 ping "$(addr 1)" 1
    succeeds dialler
    # This endpoint was opened before the move, and its buffers must now be on the new device.
    start 2 lender "$PEER_PROGRAM" kernel verbs 0 "$(addr 2)" 4002 memory "$(addr 1)" 5001 2 4096
    succeeds lender
}
