#!/usr/bin/env bats
# The verdict of a cluster run on healthy switches, oversubscribed ones and a slow uplink.
# bats file_tags=unsanitized
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/verdicts

@test "a healthy soak passes on the shipped limits" {
    make_fabric 5
    start_judged --duration 8
    concludes '.verdict == "pass" and .suspects == []'
}

# Each uplink carries one port's worth, by design, so any pair alone has its full speed.
@test "an oversubscribed fabric is healthy" {
    make_fabric 6 3
    limit_uplink 0 20mbit
    start_judged
    concludes '.verdict == "pass"'
    assert_summary 'any(.pairs[]; .retested)' "$(<"$(log rank0 log)")"
}

@test "a slow uplink is blamed on the groups that it joins, and on no node" {
    make_fabric 6 3
    limit_uplink 0 6mbit
    start_judged
    concludes '.verdict == "fail" and .suspects == [] and (failing | map(.kind, .fault, .groups)) ==
        ["group", "bandwidth", [["192.0.2.1", "192.0.2.2", "192.0.2.3"], ["192.0.2.4", "192.0.2.5", "192.0.2.6"]]]'

    # The same two links carry all that passes between two leaves.
    cd "$BATS_TEST_TMPDIR"
    slurm_topology 3 >topology.conf
    run -1 --separate-stderr rds-stress --report rank*.log --topology topology.conf --json --html page.html
    assert_json 'last | [.findings[] | select(.fails) | .kind, .fault, .ends, [.candidates[].ends[].name]] ==
        ["link", "bandwidth", null, ["leaf0", "spine", "leaf1", "spine"]]'
    assert_contains "$(<page.html)" 'in order of switch: leaf0, leaf1. Dashed lines divide the switches.'
    echo 'SwitchName=other Nodes=n[1-9]' >topology.conf
    run -2 --separate-stderr rds-stress --report rank*.log --topology topology.conf
    assert_contains "$stderr" 'the topology has no two hosts'
}

@test "with a topology, a slow uplink that the pattern never takes is named by its two ends" {
    PORT_RATE=40mbit make_fabric 6 2
    limit_uplink 1 12mbit
    cd "$BATS_TEST_TMPDIR"
    discovered_topology 2 >fabric.txt
    start_judged --topology fabric.txt --pattern one-to-one --round-time 250ms
    concludes '.verdict == "fail" and .suspects == [] and (failing | map(.kind, .fault, .hosts, .ends)) ==
        ["link", "bandwidth", [], [{name: "leaf1", port: 9}, {name: "spine", port: 2}]]'
    assert_summary '.topology.links == 3 and .topology.links_tested == 3 and
        [.nodes[].ports[0].switch] == ["leaf0", "leaf0", "leaf1", "leaf1", "leaf2", "leaf2"]' "$(<"$(log rank0 log)")"
    run -1 --separate-stderr rds-stress --report rank*.log --html page.html
    assert_contains "$(<page.html)" 'link leaf1 port 9 to spine port 2'
    assert_contains "$(<page.html)" 'in order of switch: leaf0, leaf1, leaf2.'
}

@test "a topology that cannot be read, or lacks the hosts, ends the run before any round" {
    cd "$BATS_TEST_TMPDIR"
    list_hosts 2
    printf 'SwitchName=a Nodes=n1\nSwitchName=top Switches=b\n' >topology.conf
    run -1 --separate-stderr rds-stress --hosts "$HOSTS" --rank 0 "${QUICK[@]}" --topology topology.conf
    assert_contains "$stderr" 'topology file topology.conf: line 2: the switch b has no line'
    echo 'SwitchName=a Nodes=n[1-2]' >topology.conf
    start_ranks "0 1" "${QUICK[@]}" --topology topology.conf
    ranks_end_with 1 "0 1"
    assert_summary '.pairs == [] and (.reasons[0] | startswith("the topology has no two of the hosts"))'
}
