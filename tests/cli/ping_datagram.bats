#!/usr/bin/env bats
# rds-ping --datagram and --multicast, over UDP between namespaces. Node 0 probes the others.

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

# responders NODE...: a fabric of four nodes, with rdsd on these. $HOSTS lists the last three.
responders() {
    local node
    PORT_RATE=1gbit make_fabric 4
    for node in "$@"; do start_on "$node" "rdsd$node" rdsd; done
    for node in "$@"; do wait_for_output "rdsd$node" .; done
    echo '192.0.2.[2-4]' >"$HOSTS"
}

# drop NODE MATCH...: drops arriving packets that match, in the words of nftables.
drop() {
    filter_arriving "$1" "${*:2} drop"
}

probe() {
    in_node 0 rds-ping --transport tcp "$@"
}

@test "a plain rdsd answers, and the parts of each round trip add up" {
    start_rdsd
    for address in 127.0.0.2 ::1; do
        run -0 rds-ping --datagram --json -c 3 -i 10ms -W 30 -s 5000 $address
        assert_summary '.received == 3 and .lost_outbound == 0 and .lost_inbound == 0 and
            .size_bytes == 5000 and .clock == "kernel" and .responder_clock == "kernel"'
        assert_json 'map(select(.type == "reply") | .network_us + .prober_us + .responder_us - .rtt_us) |
            length == 3 and all(fabs < 0.01)'
    done
    run -0 rds-ping --datagram -c 1 -W 30 127.0.0.1
    assert_contains "$output" "0 outbound (0%), 0 inbound (0%)"
    assert_contains "$output" "timed by the kernel's timestamps here"
}

@test "a responder that was held up is not taken for a slow network" {
    start_rdsd
    signal rdsd STOP
    wait_until 60 bash -c "! grep -h '^State:' /proc/${PID[rdsd]}/task/*/status | grep -qv T"
    start ping rds-ping --datagram --json -c 1 -W 60 127.0.0.1
    wait_until 60 bash -c "ss -Hlun 'sport = 18636' | awk '\$2 > 0' | grep -q ."
    sleep 0.3
    signal rdsd CONT
    finish ping
    assert_summary '.responder_us.max >= 290000 and .network_us.max < .responder_us.max'
}

@test "loss is counted in its direction, to the last probe, and blamed on its host" {
    responders 1 2 3
    drop 1 udp dport 18636 '@th,128,8' 1 numgen inc mod 10 == 9
    drop 0 ip saddr 192.0.2.3 udp sport 18636 '@th,128,8' 2 numgen inc mod 20 == 0
    run -1 --separate-stderr probe --datagram --json --hosts "$HOSTS" -c 100 -i 2ms -W 1 --max-loss 1
    assert_json 'map(select(.type == "host") | [.lost, .lost_outbound, .lost_inbound]) ==
        [[10, 10, 0], [5, 0, 5], [0, 0, 0]]'
    assert_summary '.suspects == ["192.0.2.2", "192.0.2.3"] and .lost_outbound == 10 and
        [.findings[] | [.fault, .direction]] == [["lossy", "receive"], ["lossy", "send"]]'
}

@test "probes and replies carry the type of service" {
    responders 1
    drop 1 udp dport 18636 ip dscp != 24
    drop 0 udp sport 18636 ip dscp != 24
    run -0 probe --datagram -c 1 -W 30 -Q 96 192.0.2.2
    run -1 probe --datagram -c 1 -W 100ms 192.0.2.2
}

@test "a missing responder, a dead host and a path that drops large probes are told apart" {
    responders 2 3
    drop 2 udp dport 18636
    drop 3 udp length '>' 1000
    run -1 --separate-stderr probe --datagram --json --hosts "$HOSTS" -c 3 -i 10ms -W 500ms -s 1200
    assert_json 'map(select(.type == "host") | .diagnosis) == ["no_responder", "no_answer", "mtu"]'
    assert_summary 'any(.findings[]; .fault == "mtu" and (.detail | contains("messages of 1200 bytes")))'
}

@test "probes that wait for hundreds of absent hosts do not crowd out a live one" {
    responders 3
    in_node 0 ip address add 198.18.0.1/16 dev eth0
    in_node 3 ip address add 198.18.9.1/16 dev eth0
    printf '%s\n' '198.18.1.[1-200]' 198.18.9.1 >"$HOSTS"
    run -1 --separate-stderr probe --datagram --json --hosts "$HOSTS" -c 3 -i 10ms -W 1 -s 8000
    assert_json 'map(select(.type == "host") | .diagnosis) | unique == [null, "no_answer"]'
    assert_json 'any(.host == "198.18.9.1" and .received == 3)'
}

@test "multicast names the member that is cut off from the group" {
    responders 1 2
    start_on 3 rdsd3 rdsd --address 192.0.2.4
    wait_for_output rdsd3 .
    drop 2 ip daddr 239.1.2.3
    run -1 --separate-stderr probe --multicast 239.1.2.3 --hosts "$HOSTS" --json -c 5 -i 5ms -W 30
    assert_json 'map(select(.type == "host") | [.received, .diagnosis]) ==
        [[5, null], [0, "no_multicast"], [5, null]]'
    assert_summary '.suspects == ["192.0.2.3"] and .group == "239.1.2.3"'
    run -0 probe --multicast 239.1.2.4 --hosts "$HOSTS" -c 1 -W 30
    assert_contains "$output" "3 of 3 hosts passed"
}

@test "a multicast run that is stopped before it has looked up its hosts calls none unreachable" {
    echo 127.0.0.2 >"$BATS_TEST_TMPDIR/one"
    # The signal stays pending until rds-ping unblocks it.
    run -1 --separate-stderr env --block-signal=TERM bash -c 'kill -TERM $$; exec "$@"' - \
        rds-ping --multicast 239.1.2.3 --json --hosts "$BATS_TEST_TMPDIR/one"
    assert_contains "$stderr" "the run was stopped before its first ping"
    assert_summary '[.findings[].fault] == ["untested"]'
}

@test "what datagrams cannot do is refused, with the reason" {
    echo 127.0.0.1 >"$BATS_TEST_TMPDIR/one"
    while IFS='|' read -r options reason; do
        read -ra options <<<"$options"
        run -1 rds-ping "${options[@]}"
        assert_contains "$output" "$reason"
    done <<END
--datagram --transport shm 127.0.0.1|UD or UDP
--datagram --peer kernel 127.0.0.1|leave out --peer
--datagram -s 64k 127.0.0.1|at most 65507 bytes
--datagram --transport verbs -c 1 127.0.0.1|does not belong to an RDMA port
--multicast 239.1.2.3 127.0.0.1|add --hosts FILE
--multicast 192.0.2.1 --hosts $BATS_TEST_TMPDIR/one|use a multicast address
--multicast ff05::1 --hosts $BATS_TEST_TMPDIR/one|of the other family
END
}
