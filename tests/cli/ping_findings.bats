#!/usr/bin/env bats
# Whom rds-ping --hosts blames, and --all-ports. The nodes are namespaces, and node 0 pings. Their
# RDMA ports exist only in a made-up sysfs, so the pings go over tcp.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/sysfs

setup() {
    HOSTS=$BATS_TEST_TMPDIR/hosts
}

# add_rail RAIL: gives node N the RoCE port mlx5_RAIL, with the address 10.RAIL.0.(N+1).
add_rail() {
    local node
    ip link add "switch$1" up type bridge
    for ((node = 0; node < NODES; node++)); do
        ip link add "rail$1to$node" up master "switch$1" type veth peer name "rail$1" netns "${PID[net$node]}"
        in_node "$node" ip address add "10.$1.0.$((node + 1))/24" dev "rail$1"
        in_node "$node" ip link set "rail$1" up
        export SYSFS_PATH=$BATS_TEST_TMPDIR/sys$node
        add_port "mlx5_$1" Ethernet '100 Gb/sec (4X EDR)'
        add_gid "10.$1.0.$((node + 1))" "rail$1"
    done
}

start_responders() {
    local node
    for node; do
        SYSFS_PATH=$BATS_TEST_TMPDIR/sys$node start_on "$node" "rdsd$node" rdsd --wait sleep
    done
    for node; do wait_for_output "rdsd$node" ready; done
}

# ping_all STATUS OPTION...
ping_all() {
    SYSFS_PATH=$BATS_TEST_TMPDIR/sys0 run "-$1" --separate-stderr \
        in_node 0 rds-ping --hosts "$HOSTS" --transport tcp --wait sleep -c 1 "${@:2}"
}

# assert_findings JSON: the kind, fault, hosts and port of each finding.
assert_findings() {
    assert_summary "(.findings | map([.kind, .fault, .hosts, .port])) == $1"
}

@test "with a topology, a cut uplink is named in place of the hosts behind it" {
    make_fabric 6 2
    start_responders 0 1 2 3 4 5
    discovered_topology 2 >"$BATS_TEST_TMPDIR/fabric.txt"
    ping_all 0 -W 60 --json --topology "$BATS_TEST_TMPDIR/fabric.txt"
    assert_summary '.findings == []'
    ip link set tospine2 down
    ping_all 1 --json --topology "$BATS_TEST_TMPDIR/fabric.txt"
    assert_findings '[["link", "unreachable", [], null]]'
    assert_summary '.findings[0].ends == [{name: "leaf2", port: 9}, {name: "spine", port: 3}] and
        .suspects == [] and .failed_hosts == ["192.0.2.5", "192.0.2.6"]'
    ping_all 1 --topology "$BATS_TEST_TMPDIR/fabric.txt"
    assert_contains "$output" 'the link from leaf2 port 9 to spine port 3'
    run -1 --separate-stderr rds-ping --topology "$BATS_TEST_TMPDIR/fabric.txt" 192.0.2.2
    assert_contains "$stderr" 'it needs --hosts'
}

@test "a dead host is a suspect if another host answers, or if it is the only one" {
    make_fabric 4
    start_responders 0 1 2 3
    ping_all 0 -W 60 --json
    assert_summary '.findings == [] and .suspects == [] and .failed_hosts == []'
    set_cable 2 down
    ping_all 1 --json
    assert_findings '[["node", "unreachable", ["192.0.2.3"], null]]'
    assert_summary '.suspects == ["192.0.2.3"] and (.findings[0] | .fails and .first_s < .last_s)'
    drop_arriving 0 18636 iifname eth0
    ping_all 1 -W 0.5 --json
    assert_summary '.suspects == [] and (.findings | map(.kind)) == ["fabric"] and
        .failed_hosts == ["192.0.2.2", "192.0.2.3", "192.0.2.4"]'
    echo 192.0.2.3 >"$HOSTS"
    ping_all 1 -W 0.5 --json
    assert_summary '.suspects == ["192.0.2.3"] and (.findings | map(.kind)) == ["pair"]'
}

@test "a host behind a small MTU is named, and a local port that is down is named once" {
    make_fabric 4
    start_responders 0 1 2 3
    drop_arriving 3 18636 meta length '>' 1100
    ping_all 1 -s 8k --json
    assert_findings '[["node", "mtu", ["192.0.2.4"], null]]'
    set_cable 0 down
    echo '192.0.2.[2-4]' >"$HOSTS"
    wait_until 30 sh -c "nsenter -n -t ${PID[net0]} ip link show eth0 | grep -q NO-CARRIER"
    ping_all 1 -W 0.3 --json
    assert_findings "[[\"port\", \"down\", [\"$(uname -n)\"], null]]"
}

@test "--all-ports reaches every rail from the management names, and names a dead or missing port" {
    make_fabric 4
    add_rail 1
    add_rail 2
    in_node 2 ip address flush dev rail1
    start_responders 0 1 2 3
    echo '192.0.2.[1-2]' >"$HOSTS"
    ping_all 0 -W 60 --all-ports
    assert_equal "$stderr" ""
    assert_equal "$(awk '{ print $1, $2, $3, $4, $NF }' <<<"$output")" "Host Port From Address Result
192.0.2.1 mlx5_1:1 mlx5_1:1 10.1.0.1 ok
192.0.2.1 mlx5_2:1 mlx5_2:1 10.2.0.1 ok
192.0.2.2 mlx5_1:1 mlx5_1:1 10.1.0.2 ok
192.0.2.2 mlx5_2:1 mlx5_2:1 10.2.0.2 ok"
    echo 192.0.2.3 >"$HOSTS"
    ping_all 0 -W 60 --all-ports
    assert_contains "$stderr" "mlx5_1:1 of this host is not tested"
    echo '192.0.2.[1-4]' >"$HOSTS"
    ip link set rail2to3 down
    ping_all 1 --all-ports --json
    assert_findings '[["port", "unreachable", ["192.0.2.4"], "mlx5_2:1"], ["port", "down", ["192.0.2.3"], null]]'
    assert_summary '.hosts == 4 and .received == 6 and .suspects == ["192.0.2.3", "192.0.2.4"]'
    assert_contains "$stderr" "192.0.2.3: it has no port to ping from mlx5_1:1 (10.1.0.1/24) here, though 3 of 4"
}

@test "--all-ports follows routed rails, and fails a port that no local port reaches" {
    make_fabric 2
    add_rail 1
    add_rail 2
    for node in 0 1; do
        in_node $node ip address add "10.1.0.$((node + 1))/32" dev rail1
        in_node $node ip address delete "10.1.0.$((node + 1))/24" dev rail1
        in_node $node ip route add 10.1.0.0/16 dev rail1
    done
    in_node 0 ip address flush dev rail2
    in_node 0 ip route add default dev eth0
    start_responders 1
    echo 192.0.2.2 >"$HOSTS"
    ping_all 1 -W 60 --all-ports --json
    assert_json '.[:2] | map([.port, .source, .diagnosis]) ==
        [["mlx5_1:1", "10.1.0.1", null], ["mlx5_2:1", null, "no_local_port"]]'
    assert_summary '.suspects == [] and .findings[0].fault == "untested"'
}

@test "--all-ports does not pass a host whose responder only echoes, has no ports, or is absent" {
    start_faulty drop 0
    run -1 --separate-stderr rds-ping --all-ports -c 1 -W 60 --json 127.0.0.1
    assert_json 'first | .received == 1 and .diagnosis == "ports_unknown"'
    assert_contains "$stderr" "its rdsd is too old to list them"
    stop_all
    run -1 --separate-stderr rds-ping --all-ports -c 1 -W 0.2 --json 127.0.0.1
    assert_json 'first | .diagnosis == "no_responder"'
    start_rdsd
    run -1 --separate-stderr rds-ping --all-ports -c 1 -W 60 --json 127.0.0.1
    assert_json 'first | .diagnosis == "no_address"'
    run -1 rds-ping --all-ports -I 127.0.0.1 127.0.0.1
    assert_contains "$output" "cannot go with -I"
}
