#!/usr/bin/env bats
# rds-stress --hosts on four nodes with two links each. Node N's rank is the job rankN, which runs
# as an ordinary user and finds its place by its address.
#
# CLUSTER_HEALTHY_RUNS=10 is the long form: every pattern, and ten healthy runs on the shipped limits.

load ../lib/lab

LAB_OPTIONS=(-n 4 -l 2 -m 512)
HOSTS=$LAB_DIR/hosts
BATS_TEST_TIMEOUT=$((700 * ${CLUSTER_HEALTHY_RUNS:-1}))

# Eight emulated hosts on two cores can stall for longer than the shipped --max-outage. The limits on
# outliers and loss are the shipped ones in every test.
BESIDE_OTHER_LABS=(--max-outage 60 --join-timeout 200 --round-time 200ms)

# start_ranks OPTION...
start_ranks() {
    local node
    echo "192.0.2.[1-4]" >"$HOSTS"
    for node in 4 3 2 1; do
        start -u "$node" "rank$node" rds-stress --hosts "$HOSTS" --json "${BESIDE_OTHER_LABS[@]}" \
            --wait sleep -v -q 4k -d 2 "$@"
    done
}

# all_end_with STATUS [NODE...]: leaves the result of the last node named in $output.
all_end_with() {
    local node nodes=("${@:2}")
    ((${#nodes[@]})) || nodes=(4 3 2 1)
    for node in "${nodes[@]}"; do
        finish "rank$node" 600
        assert_equal "node $node: $status $(($1 ? 0 : ${#stderr}))" "node $node: $1 0"
    done
}

# assert_clean PAIRS [FILTER]
assert_clean() {
    assert_summary '.verdict == "pass" and .suspects == [] and .path.transport == "verbs" and
        [.lost, .duplicated, .reordered, .corrupt, .reconnects] == [0, 0, 0, 0, 0] and
        ([.pairs[] | select(.rtt_us > 0 and .bytes_per_s > 0)] | length) == '"$1 and (${2:-true})"
}

@test "pairs names no node of a healthy lab, and lists the second link as untested" {
    local count
    [[ -z ${CLUSTER_HEALTHY_RUNS-} ]] || BESIDE_OTHER_LABS=()
    for ((count = 0; count < ${CLUSTER_HEALTHY_RUNS:-1}; count++)); do
        start_ranks
        all_end_with 0
        assert_clean 12 'all(.nodes[]; .untested_ports == ["rxe1:1"])'
    done
}

@test "the patterns of one round pass with -v" {
    local pattern
    [[ ${CLUSTER_HEALTHY_RUNS-} ]] || skip "it is part of the long form: set CLUSTER_HEALTHY_RUNS"
    for pattern in one-to-one:4 one-to-all:3 all-to-one:3 all-to-all:12; do
        start_ranks --pattern "${pattern%:*}"
        all_end_with 0
        assert_clean "${pattern#*:}"
    done
}

@test "--all-ports tests both links, here with a ring and --under-load" {
    start_ranks --pattern ring --all-ports --under-load
    all_end_with 0
    assert_clean 8 'all(.nodes[]; .untested_ports == []) and all(.pairs[]; .loaded_rtt_us > 0) and
        [.subnets[].subnet] == ["192.0.2.0/24", "198.51.100.0/24"]'
    assert_json '[.[] | select(.type == "port" and .after) | .device] == ["rxe0", "rxe1"]'
}

@test "pairs names the node whose packets are delayed, and no other" {
    on 3 netem 0 delay 200ms
    start_ranks
    all_end_with 1
    on 3 netem 0 off
    assert_summary '.suspects == ["192.0.2.3"] and
        (.reasons[0] | test("^192.0.2.3 .* with at least [23] peers"))'
}

@test "2% loss into one node names that node's port and direction" {
    on 2 sh -c 'tc qdisc add dev eth0 ingress &&
        tc filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff action pass random netrand drop 50'
    start_ranks -q 64k --round-time 1s
    all_end_with 1
    on 2 tc qdisc del dev eth0 ingress
    assert_summary '.suspects == ["192.0.2.2"] and
        any(.findings[]; [.kind, .fault, .port, .direction] == ["port", "lossy", "rxe0:1", "receive"])'
}

@test "a node that is killed in mid-run is named, and the others finish" {
    start_ranks --pattern all-to-all --duration 48h --rate 30
    wait_for_output rank1 '"requests_per_s":[1-9]' 200
    signal rank2 KILL
    wait_until 60 has_ended rank2
    signal rank1 INT
    all_end_with 1 4 3 1
    assert_summary '.suspects == ["192.0.2.2"] and [.nodes[].state] == ["ok", "died", "ok", "ok"] and
        (.reasons | length == 2 and (last | contains("192.0.2.1 ended the run early")))'
}

@test "--all-ports names the node whose standby port is down" {
    on 4 ip link set eth1 down
    start_ranks --pattern ring --all-ports --max-outage 30
    all_end_with 1
    assert_summary '.suspects == ["192.0.2.4"] and any(.reasons[]; test("rxe1")) and
        [.nodes[].untested_ports] == [[], [], [], ["rxe1:1"]]'
}
