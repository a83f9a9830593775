#!/usr/bin/env bats
# Which network a cluster run chooses on two hosts, each with a made-up sysfs. Their management
# addresses are 192.0.2.N. No RDMA device is behind the ports, so only the choice is tested.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/sysfs

HDR='200 Gb/sec (4X HDR)'

setup() {
    make_fabric 2
}

# join_nodes INTERFACE ADDRESS0 ADDRESS1: a second cable, straight from one node to the other.
join_nodes() {
    local node addresses=("$2" "$3")
    ip link add name "$1" netns "${PID[net0]}" type veth peer name "$1" netns "${PID[net1]}"
    for node in 0 1; do
        in_node "$node" ip address add "${addresses[node]}" dev "$1"
        in_node "$node" ip link set dev "$1" up
    done
}

# describe_nodes FUNCTION: calls it with each node's number, to make that node's sysfs.
describe_nodes() {
    local node
    for node in 0 1; do SYSFS_PATH=$BATS_TEST_TMPDIR/sys$node "$1" "$node"; done
}

# run_nodes OPTION...: leaves the leader's output in $output.
run_nodes() {
    local node
    for node in 0 1; do
        SYSFS_PATH=$BATS_TEST_TMPDIR/sys$node start_on "$node" "rank$node" \
            rds-stress --wait sleep -q 4k -d 2 --round-time 100ms "$@"
    done
    finish rank1
    finish rank0
}

assert_subnets() {
    assert_summary "[.subnets[].subnet] == $1"
}

partition_under_bond() {
    add_port mlx5_0 InfiniBand "$HDR"
    add_ipoib ib0
    add_ipoib ib0.8001 ib0
    stack bondib0 ib0.8001
}

@test "a run finds the fabric on a partition, and on a bond of partitions" {
    describe_nodes partition_under_bond
    join_nodes ib0.8001 198.51.100.1/24 198.51.100.2/24
    run_nodes --hosts "$HOSTS" --json
    assert_subnets '["198.51.100.0/24"]'
    in_node 0 ip link delete ib0.8001
    join_nodes bondib0 203.0.113.1/24 203.0.113.2/24
    run_nodes --hosts "$HOSTS" --json --all-ports
    assert_subnets '["203.0.113.0/24"]'
}

@test "IPv4 host names lead to a fabric that has only IPv6, and one with both is tested once" {
    describe_nodes partition_under_bond
    join_nodes ib0 2001:db8::1/64 2001:db8::2/64
    for node in 0 1; do
        wait_until 30 sh -c "! nsenter -n -t ${PID[net$node]} ip address show dev ib0 tentative | grep -q 2001"
    done
    for node in 0 1; do
        SYSFS_PATH=$BATS_TEST_TMPDIR/sys$node OVER_TCP=1 start_on "$node" "rank$node" \
            "$BUILD/tests/rds-stress-inject" --hosts "$HOSTS" "${LENIENT[@]}" --transport verbs \
            --wait sleep -q 64 -v --rate 500 --round-time 100ms --json
    done
    ranks_end_with 0 "0 1"
    assert_summary "$CLEAN"' and [.subnets[].subnet] == ["2001:db8::/64"] and .received > 0'
    for node in 0 1; do in_node "$node" ip address add "198.51.100.$((node + 1))/24" dev ib0; done
    run_nodes --hosts "$HOSTS" --json --all-ports
    assert_subnets '["198.51.100.0/24"]'
}

routed_port() {
    add_port mlx5_0 Ethernet "$HDR"
    add_gid "198.51.100.$((4 * $1 + 1))" rail0
}

@test "a run finds a routed fabric, on which no two ports share a subnet" {
    describe_nodes routed_port
    join_nodes rail0 198.51.100.1/30 198.51.100.5/30
    in_node 0 ip route add 198.51.100.0/24 via 198.51.100.2
    in_node 1 ip route add 198.51.100.0/24 via 198.51.100.6
    in_node 0 ip route add 198.51.100.5 dev rail0
    in_node 1 ip route add 198.51.100.1 dev rail0
    run_nodes --hosts "$HOSTS" --json
    assert_subnets '["198.51.100.0/29 via mlx5_0:1"]'
}

management_port_with_roce() {
    add_port bnxt_re0 Ethernet '25 Gb/sec (1X EDR)'
    add_gid "$(node_address "$1")" eth0
    add_port mlx5_0 InfiniBand "$HDR"
    add_ipoib ib0
}

@test "Slurm's list leads to the fastest fabric, and a file of slower addresses gets a warning" {
    describe_nodes management_port_with_roce
    join_nodes ib0 198.51.100.1/24 198.51.100.2/24
    SLURM_JOB_NODELIST=$(<"$HOSTS") run_nodes --json
    assert_subnets '["198.51.100.0/24"]'
    run_nodes --hosts "$HOSTS"
    assert_contains "$(grep -B 1 '^verdict:' <<<"$output")" 'mlx5_0:1 of 192.0.2.1 is a faster port, at 200 Gb/s'
}
