#!/usr/bin/env bats
# UD probes and multicast over Soft-RoCE. Node 1 probes the other two.

load ../lib/lab
LAB_OPTIONS=(-n 3)

# drop NODE TC_WORDS...: sends the RoCE packets that arrive, and match, to that action.
drop() {
    on "$1" "tc qdisc add dev eth0 ingress &&
        tc filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff ${*:2}"
}

stop_dropping() {
    on "$1" tc qdisc del dev eth0 ingress
}

is_answered() {
    on 1 rds-ping --datagram -c 1 -W 2 192.0.2.2
}

@test "a planted loss of 5% is measured to within a point, in its direction" {
    start_rdsd -u 2
    # Dropping every 20th packet, and not a random share, keeps chance out of the test.
    drop 2 action pass random determ drop 20
    run -0 --separate-stderr on -u 1 rds-ping --datagram --json -q -c 400 -i 10ms -s 1000 192.0.2.2
    stop_dropping 2
    assert_summary '.path.device == "rxe0" and .clock == "host" and .lost_inbound == 0 and
        (.lost_outbound / .sent - 0.05 | fabs) <= 0.01'
    drop 1 action pass random determ drop 20
    run -0 --separate-stderr on -u 1 rds-ping --datagram --json -q -c 400 -i 10ms -Q 96 192.0.2.2
    stop_dropping 1
    assert_summary '.lost_outbound == 0 and (.lost_inbound / .sent - 0.05 | fabs) <= 0.01'
    assert_equal "$(on 2 'rdma resource show qp | grep -c "type UD"')" 1
}

@test "multicast finds the member that is cut off" {
    for node in 1 2 3; do start_rdsd $node; done
    drop 3 match ip dst 239.1.2.3/32 action drop
    run -1 --separate-stderr on 1 'rds-ping --multicast 239.1.2.3 --json -W 20 --hosts <(echo "192.0.2.[1-3]")'
    stop_dropping 3
    assert_json 'map(select(.type == "host") | [.received, .diagnosis]) ==
        [[20, null], [20, null], [0, "no_multicast"]]'
    assert_summary '.suspects == ["192.0.2.3"] and .path.transport == "verbs"'
}

@test "a host without rdsd is told from one that is silent" {
    run -1 --separate-stderr on 1 'rds-ping --datagram --json -c 1 -W 5 --hosts <(echo 192.0.2.2 192.0.2.99)'
    assert_json 'map(select(.type == "host") | .diagnosis) == ["no_responder", "no_answer"]'
}

@test "probes go on after a flap, and after the devices at both ends have been replaced" {
    start_rdsd 2
    start 1 ping rds-ping --datagram --json -i 200ms -W 1 192.0.2.2
    wait_for_output ping '"type":"reply"'
    lab cable 2 0 out
    wait_for_output ping '"type":"timeout"'
    lab cable 2 0 in
    wait_until 60 is_answered
    for node in 2 1; do
        on $node 'rdma link delete rxe0 && rdma link add rxe0 type rxe netdev eth0'
        wait_until 60 is_answered
    done
    replies=$(grep -c '"type":"reply"' "$(log ping)")
    wait_until 60 bash -c "((\$(grep -c '\"type\":\"reply\"' $(log ping)) > $replies + 3))"
}
