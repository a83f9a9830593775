#!/usr/bin/env bats
# Cluster runs on nodes with two made-up RDMA ports, whose traffic goes over tcp. Both ports of a
# node share its one shaped interface, as two ports may share a slot.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/sysfs
load ../lib/made_log

setup() {
    LIMITS=("${LENIENT[@]}")
    cd "$BATS_TEST_TMPDIR" || return
}

# make_rails NODES: mlx5_0 is on 192.0.2.0/24, and mlx5_1 on 198.51.100.0/24.
make_rails() {
    local node rail addresses
    PORT_RATE=8mbit make_fabric "$1"
    for ((node = 0; node < $1; node++)); do
        addresses=("$(node_address "$node")" "198.51.100.$((node + 1))")
        in_node "$node" ip address add "${addresses[1]}/24" dev eth0
        for rail in 0 1; do
            SYSFS_PATH=$PWD/sys$node add_port "mlx5_$rail" Ethernet '100 Gb/sec (4X EDR)'
            add_gid "${addresses[rail]}" eth0
            echo 20.39.1002 >"$ADAPTER/fw_ver"
        done
    done
}

# start_rails OPTION...
start_rails() {
    local node
    for ((node = 0; node < NODES; node++)); do
        SYSFS_PATH=$PWD/sys$node OVER_TCP=1 start_on "$node" "rank$node" "$BUILD/tests/rds-stress-inject" \
            --hosts "$HOSTS" --log "rank$node.log" "${LIMITS[@]}" --transport verbs --wait sleep -q 4k -d 4 "$@"
    done
}

@test "--together finds two ports that cannot both be filled, which --all-ports passes" {
    make_rails 2
    start_rails --all-ports --min-bandwidth 0.001%
    ranks_end_with 0 "0 1"
    grep -Eq '^192.0.2.1 +mlx5_1:1 +100 +0.00[0-9]+ +0.0% ' <<<"$output"
    assert_contains "$output" '% of 400 Gb/s), sent by 4 ports'
    output=$(<rank0.log)
    assert_summary '.together == false and (.ports | length == 4 and all(.sent_gbps > 0.0055))'
    start_rails --together --json --min-bandwidth 5.5Mb/s
    ranks_end_with 1 "0 1"
    assert_summary '.lost == 0 and .together and (.subnets | length == 2) and
        (.ports | length == 4 and all(.sent_gbps > 0)) and .total_gbps < 0.02 and
        (.reasons | all(startswith("--min-bandwidth")))'
}

# limit_slot NODE RATE: each port of the node sends at most 6 Mb/s, and the two together this much.
limit_slot() {
    in_node "$1" tc -batch - <<END
qdisc replace dev eth0 root handle 1: htb default 2
class add dev eth0 parent 1: classid 1:1 htb rate $2
class add dev eth0 parent 1:1 classid 1:2 htb rate 3mbit ceil 6mbit
class add dev eth0 parent 1:1 classid 1:3 htb rate 3mbit ceil 6mbit
filter add dev eth0 parent 1: protocol ip u32 match ip src 198.51.100.0/24 flowid 1:3
END
}

# bats test_tags=alone,unsanitized
@test "--together names the node that is slow only while both its ports are busy" {
    make_rails 4
    for node in 0 1 3; do limit_slot $node 12mbit; done
    limit_slot 2 6mbit
    LIMITS=(--outlier-latency 1e6)
    start_rails --together --json --round-time 400ms
    ranks_end_with 1 "0 1 2 3"
    assert_summary '.suspects == ["192.0.2.3"] and all(.findings[]; .fault == "bandwidth")'
}

@test "--together keeps a long load going on both rails, and passes healthy ones" {
    make_rails 3
    start_rails --together --json --pattern ring --duration 2 --round-time 100ms -v
    ranks_end_with 0 "0 1 2"
    assert_summary "$CLEAN"' and (.pairs | length == 6 and all(.bytes_per_s > 0))'
}

@test "a rail that fails only while it is a side load fails the run" {
    make_rails 2
    drop_arriving 1 "$DATA_PORTS" ip daddr 198.51.100.2
    start_rails --together --json --round-time 300ms --max-outage 3 -V
    wait_until 60 grep -qs ': drain$' "$(log rank0 err)"
    stop_dropping 1
    finish rank1 200
    finish rank0
    assert_summary '.verdict == "fail" and .suspects == [] and
        (.findings | length > 0 and all(.subnet == "198.51.100.0/24" and .kind == "pair"))'
}

@test "--together is for RDMA ports" {
    refuses 2 '--together' --hosts "$HOSTS" --together --transport tcp
}

@test "a port whose rate, MTU or firmware differs is in the text, the JSON, the report and its page" {
    make_rails 3
    echo 20.31.1014 >sys1/class/infiniband/mlx5_0/fw_ver
    echo '25 Gb/sec (1X EDR)' >sys2/class/infiniband/mlx5_1/ports/1/rate
    local node text mtus=(/1024 '' '') expected=('mlx5_0:1 of 192.0.2.1 has an MTU of 1024'
        'mlx5_0:1 of 192.0.2.2 has firmware 20.31.1014' 'mlx5_1:1 of 192.0.2.3 has a rate of 25 Gb/s')
    for node in 0 1 2; do # sysfs has no MTU, so that comes from the fake provider
        SYSFS_PATH=$PWD/sys$node FAKE_DEVICES=mlx5/eth0/$(node_address $node)${mtus[node]} start_on $node rank$node \
            "$BUILD/tests/fake-bin/rds-stress" --hosts "$HOSTS" --log rank$node.log "${QUICK[@]}" --wait sleep --pattern ring
    done
    ranks_end_with 0 "0 1 2"
    for text in "${expected[@]}"; do assert_contains "$output" "note:       port, differs: $text"; done
    output=$(<rank0.log)
    findings_are port:differs:192.0.2.{1,2,3}
    reported 0 '.suspects == []' rank[012].log
    findings_are port:differs:192.0.2.{1,2,3}
    run -0 rds-stress --report rank[012].log --html page.html
    for text in "${expected[@]}"; do
        assert_contains "$output" "$text"
        grep -qF "$text" page.html
    done
}

@test "a fault of a follower's own port reaches the leader as a finding" {
    make_rails 3
    echo '25 Gb/sec (1X EDR)' >lower_rate
    start_rails --all-ports --json --round-time 300ms --duration 4 --interval 50ms
    wait_until 60 grep -qs '"device":"mlx5_0"' "$(log rank1 log)"
    mv lower_rate sys1/class/infiniband/mlx5_0/ports/1/rate
    finish rank0
    assert_summary '.suspects == ["192.0.2.2"] and all(.nodes[]; .state == "ok") and
        any(.findings[]; [.kind, .fault, .hosts, .port] == ["port", "degraded", ["192.0.2.2"], "mlx5_0:1"])'
}
