# rds-stress -v between our gateway (node 1) and our kernel transport (node 2), both ways.
# shellcheck disable=SC2154

load ../lib/lab
load ../lib/lab_stress
load ../lib/lab_kernel

RC=0
TCP=1

setup() {
    start_rdsd 1 --gateway
}

# start_run ACTIVE_NODE addr|addr6 LINK OPTION...
start_run() {
    local active=$1 passive=$((3 - $1)) peer route=([1]=--peer=kernel [2]=--transport=auto)
    echo "run: $*"
    peer=$("$2" "$passive" "$3")
    CARRIER=$([[ $3 == "$RC" ]] && echo verbs || echo tcp)
    start -u "$passive" "stress$passive" rds-stress --json -r "$peer" "${route[passive]}"
    start -u "$active" "stress$active" rds-stress --json -s "$peer" "${route[active]}" -v \
        --connect-retries 30 --max-outage 60 "${@:4}"
}

# both_pass [FILTER]
both_pass() {
    local node transport=([1]=$CARRIER [2]=kernel)
    for node in 2 1; do
        finish "stress$node" 120
        assert_summary ".verdict == \"pass\" and .path.transport == \"${transport[node]}\" and
            .received == .sent and [.lost, .duplicated, .reordered, .corrupt] == [0, 0, 0, 0] and
            (${1:-.sent > 0})"
        assert_equal "$status" 0
    done
}

@test "over RC, with a ToS and with messages of 1 MiB, on IPv4 and IPv6" {
    for active in 1 2; do
        start_run $active addr $RC -T 1 -t 2 -d 4 -Q 32
        both_pass '.sent > 0 and .path.tos == 32'
        start_run $active addr6 $RC -T 1 -q 1M
        both_pass
    done
}

@test "over TCP, with messages of 1 MiB, on IPv4 and IPv6" {
    for active in 1 2; do
        start_run $active addr $TCP -T 1 -q 1M
        both_pass
        start_run $active addr6 $TCP -T 1 -t 2 -d 4 --async --always-bursty
        both_pass
    done
}

@test "READs and WRITEs pass, with every kind of key" {
    local moved='.sides | all(.transfers_in > 0 and .transfers_out > 0)'
    start_run 1 addr $RC -T 2 -D 64k -d 2
    both_pass "$moved"
    start_run 2 addr $RC -T 2 -D 5000 -I 3 -t 2 --rdma-use-once 1 --rdma-use-fence 0 --rdma-alignment 8
    both_pass "$moved"
    start_run 2 addr6 $RC -T 2 -D 8k --rdma-use-get-mr 1 --rdma-cache-mrs 1
    both_pass "$moved"
}

kernel_counter_exceeds() {
    (($(counter 2 "$1") > $2))
}

# congests ACTIVE_NODE LINK COUNTER: the passive task stops reading until the kernel's counter shows
# that its port is congested.
congests() {
    local passive=$((3 - $1)) task before
    before=$(counter 2 "$3")
    start_run "$1" addr "$2" -o -q 64k -d 1000
    wait_for_output "stress$passive" '"start"'
    task=$(on "$passive" pgrep -P "$(pid_of "stress$passive")" rds-stress)
    on "$passive" kill -STOP "$task"
    wait_until 40 kernel_counter_exceeds "$3" "$before"
    on "$passive" kill -CONT "$task"
    signal "stress$1" INT
    both_pass '.sides | any(.acks_received > 0)'
}

@test "a congested port loses nothing, at either end" {
    congests 1 $RC cong_update_queued
    congests 2 $TCP cong_send_error
}

# Packets are dropped, not the port taken down, which Soft-RoCE does not survive under kernel RDS.
@test "a link flap loses and doubles nothing" {
    start_run 2 addr $RC -t 2 -d 4
    wait_for_output stress1 '"interval"'
    run -1 on 2 rds-stress --reset -s "$(addr 1)"
    assert_contains "$output" "no way to reset a link"
    on 1 'tc qdisc add dev eth0 ingress &&
        tc filter add dev eth0 ingress protocol ip u32 match u32 0 0 action drop'
    wait_for_output stress1 '"link_down"'
    on 1 tc qdisc del dev eth0 ingress
    wait_for_output stress1 '"link_up"'
    signal stress2 INT
    both_pass '.sent > 0 and .reconnects > 0'

    start_run 1 addr $TCP -t 2 -d 4
    wait_for_output stress1 '"interval"'
    # Setting this makes the kernel drop its sockets, which outlast a short flap by themselves.
    on 2 'ip link set eth1 down; echo 262144 >/proc/sys/net/rds/tcp/rds_tcp_sndbuf; sleep 1
        ip link set eth1 up'
    wait_for_output stress1 '"link_up"'
    signal stress1 INT
    both_pass '.sent > 0 and .reconnects > 0'
}

# With no --peer kernel, node 1's verbs wins over what auto would pick on node 2.
@test "beside the kernel, our own READs and WRITEs pass over verbs" {
    start_stress -v -T 1 -D 256k -I 2 -d 2
    assert_both_pass '.sides | all(.transfers_in > 0 and .transfers_out > 0)'
    start_stress -v -T 2 -D 5000 -t 2 -d 4 --rdma-use-once 1 --rdma-use-fence 0 --rdma-alignment 9
    assert_both_pass '.slowest_task_per_s > 0'
}

@test "beside the kernel, a run that cannot lock its RDMA buffers is refused at the start" {
    start_stress -T 1 -D 1M -t 2 -d 16
    for node in 1 2; do
        assert_fails $node 'cannot register its RDMA buffers.*lock'
        assert_summary '.sent == 0'
    done
}

@test "on the kernel transport, --show-perfdata has the kernel's counters" {
    run -0 on -u 2 rds-stress --local --transport kernel --show-perfdata -T 1
    assert_contains "$output" ',cong_update_queued:count,'
    assert_equal "$(awk -F, '/^::/ { print NF }' <<<"$output" | uniq | wc -l)" 1
}
