#!/usr/bin/env bats
# The verbs transport on Soft-RoCE: the conformance suite, limits, and ports and devices that fail.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/lab
load ../lib/lab_stress

NO_SRQ=(env "LD_PRELOAD=$BUILD/tests/no_srq.so")

teardown() {
    stop_all
    on 1 restore_links
    on 2 'tc qdisc del dev eth0 ingress 2>/dev/null; restore_links'
}

last_reply_is_prompt() {
    tail -n 1 "$(log ping)" | grep -q '"status":"ok"'
}

# A ping from node 1 to node 2 that is under way.
start_ping() {
    start_rdsd -u 2
    start -u 1 ping rds-ping --json -i 0.1 -W 1 "$(addr 2)"
    wait_until 20 last_reply_is_prompt
}

# ping_recovers_from WORDS: the link went down with those words, and then lost no ping.
ping_recovers_from() {
    wait_for_output ping "$1" 20
    wait_until 20 last_reply_is_prompt
    signal ping INT
    finish ping
    assert_summary '.reconnects >= 1 and .duplicated + .reordered + .corrupt == 0'
    assert_json 'map(select(.type == "reply") | .seq) | . == [range(1; length + 1)]'
}

@test "a link-local address reaches a wildcard endpoint" {
    on 1 ip address replace fe80::a:1/64 dev eth0 nodad
    on 2 ip address replace fe80::a:2/64 dev eth0 nodad
    start_rdsd -u 2
    run -0 on -u 1 rds-ping --json -c 2 -f -W 20 -I fe80::a:1%eth0 fe80::a:2%eth0
    assert_summary '.received == 2 and .path.transport == "verbs" and .path.gid == "fe80::a:1"'
}

@test "64 KiB of locked memory gives the bytes needed, the limit and the remedy, at either end" {
    local words='needs [0-9]+ bytes of locked memory and the limit is 65536 bytes: raise .ulimit -l'
    run -1 on -u 1 prlimit --memlock=65536 rds-ping -c 1 "$(addr 2)"
    [[ $output =~ $words ]] || fail "$output"

    start -u 2 rdsd prlimit --memlock=65536 rdsd
    wait_for_output rdsd .
    run -1 on -u 1 rds-ping -c 1 -W 5 --details "$(addr 2)"
    [[ $output =~ $words ]] || fail "$output"
}

@test "a firewall that drops RoCE ends in status 12 and what to check" {
    start_ping
    on 2 'tc qdisc add dev eth0 ingress &&
        tc filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff action drop'
    wait_for_output ping "status 12 .transport retry counter exceeded.*UDP 4791" 20
    on 2 tc qdisc del dev eth0 ingress
    ping_recovers_from "status 12"
}

@test "a port that flaps and whose GID changes index is used again" {
    start_ping
    on 1 "ip link set eth0 down; ip address flush dev eth0; sleep 1
        ip address add 198.51.100.1/24 dev eth0; ip address add 198.51.100.2/24 dev eth0
        sleep 1; restore_links"
    ping_recovers_from "rxe0 port 1 (went|is) down" # a failed send may come before the event
    on 1 'ip address del 198.51.100.2/24 dev eth0; ip address del 198.51.100.1/24 dev eth0'
}

@test "a responder whose port flaps is reached again" {
    start_ping
    on 2 'ip link set eth0 down; sleep 3; restore_links'
    ping_recovers_from "status 12"
}

@test "a device in use at either end can be removed, and is used again when it returns" {
    start_ping
    on 1 timeout 20 rdma link delete rxe0
    on 2 timeout 20 rdma link delete rxe0
    on 1 restore_links
    on 2 restore_links
    ping_recovers_from "rxe0 was removed"
}

@test "rdsd serves a device that comes after it started" {
    on 2 timeout 20 rdma link delete rxe0
    start_rdsd -u 2
    on 2 restore_links
    run -0 on -u 1 rds-ping --json -c 1 -W 20 "$(addr 2)"
    assert_summary '.received == 1 and .path.transport == "verbs"'
}

# stress_without_srq OPTION...: node 1 has no shared receive queue, and node 2 has one.
stress_without_srq() {
    start -u 2 stress2 rds-stress --json -r "$(addr 2)"
    start -u 1 stress1 "${NO_SRQ[@]}" rds-stress --json -s "$(addr 2)" --connect-retries 30 -v \
        --max-outage 60 "$@"
}

@test "without a shared receive queue, a deep verified run finds the receiver always ready" {
    local unready='cat /sys/class/infiniband/rxe0/ports/1/hw_counters/*_rnr_err' before
    before=$(on 1 "$unready")
    stress_without_srq -t 2 -d 64 -q 2K -a 64
    await_traffic
    assert_equal "$(on 1 rdma -j resource show srq | jq length)" 0
    assert_equal "$(on 2 rdma -j resource show srq | jq length)" 2
    signal stress1 INT
    assert_both_pass '.reconnects == 0'
    assert_equal "$(on 1 "$unready")" "$before"
}

# paired_run_passes TASKS
paired_run_passes() {
    start_stress -v -T 2 -t "$1" --paired
    assert_both_pass "all(.sides[]; .links == $1) and .reconnects == 0"
}

@test "a verified run passes with 8 paired tasks" {
    paired_run_passes 8
}

# bats test_tags=long
@test "a verified run passes with 64 paired tasks" {
    paired_run_passes 64
}

# Root may lock enough memory for a rendezvous, and an ordinary user may not.
stress_as_root() {
    start 2 stress2 rds-stress --json -r "$(addr 2)"
    start 1 stress1 rds-stress --json -s "$(addr 2)" --connect-retries 30 -v --max-outage 60 "$@"
}

root_has_received() {
    (($(on 1 rds-info -c | awk '$1 == "recv_queued" {print $2}') >= $1))
}

@test "large messages are fetched, and arrive once through a reset" {
    local receives='cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rdma_recvs' before round
    before=$(on 2 "$receives")
    stress_as_root -q 1M -d 2
    wait_for_output stress1 '"interval"'
    for round in 1 2; do
        wait_until 120 root_has_received $(($(on 1 rds-info -c | awk '$1 == "recv_queued" {print $2}') + 30))
        ((round == 2)) || on 1 rds-stress --reset -s "$(addr 2)"
    done
    signal stress1 INT
    assert_both_pass '.reconnects == 1'
    # Half of the messages are requests, and in frames of 64 KiB each of those would be 16 receives.
    assert_summary "$(($(on 2 "$receives") - before)) < 6 * .sent"
}

@test "the conformance suite passes over IPv4, and over IPv6 without a shared receive queue" {
    local name
    start 1 ipv4 "$BUILD/tests/conformance" verbs "$(addr 1)"
    start 2 ipv6 "${NO_SRQ[@]}" "$BUILD/tests/conformance" verbs "$(addr6 2)"
    for name in ipv4 ipv6; do
        finish "$name" 280
        ((status == 0)) || fail "$name:" "$stderr"
    done
}
