#!/usr/bin/env bats
# How many tasks and links a run of rds-stress has: --paired, the choice that a cluster run makes,
# and what is said when there are too many links or too few processors.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric
load ../lib/sysfs

@test "with --paired, task i links only to task i" {
    start_pair -t 3 --paired --transport tcp
    run -0 rds-info --links --json
    assert_json 'map(select(.type == "link") | .local[-4:] + "-" + .remote[-4:]) | unique ==
        ["4001-4001", "4002-4002", "4003-4003"]'
    signal active INT
    both_end_with 0 "$CLEAN"' and all(.sides[]; .links == 3)'
    assert_json 'any(.type == "start" and .paired)'
}

@test "--paired works with --local, remote memory and a cluster" {
    passes shm -t 5 --paired -d 2 -D 8k
    assert_summary 'all(.sides[]; .links == 5) and .slowest_task_per_s > 0'
    list_hosts 3
    start_ranks "0 1 2" "${QUICK[@]}" --pattern all-to-all -t 3 --paired -v --rate 2000
    ranks_end_with 0 "0 1 2"
    assert_summary "$CLEAN"
    assert_pairs 0-1 0-2 1-0 1-2 2-0 2-1
}

@test "a rank without --paired cannot join those with it" {
    list_hosts 3
    start_ranks "0 1" "${QUICK[@]}" -t 2 --paired --rate 2000
    start_rank 2 "${QUICK[@]}" -t 2 --rate 2000
    finish rank0
    assert_summary '.suspects == ["127.0.1.2"]'
}

@test "a stock peer is refused --paired" {
    start_passive rds-stress --peer kernel
    run -1 env CONTROL=stock "$INJECT" --peer kernel -s 127.0.0.1 -r 127.0.0.2 --paired
    assert_contains "$output" 'runs the stock rds-stress, whose tasks each send to all of ours: leave out --paired'
}

@test "a run with too many links names --paired" {
    refuses 1 'with --paired a host needs 128 links in place of 16384' --local -t 128 -q 4M
    run -1 prlimit --nofile=48 rds-stress --local --transport tcp -t 40 -T 1
    assert_contains "$output" 'with --paired a host needs 40 links in place of 1600'
    run -1 rds-stress --local -t 512 -d 64 -D 1M --paired
    [[ $output == *'MiB of memory'* && $output != *--paired* ]]
}

@test "a run whose queue pairs do not fit names --paired, and passes with it" {
    export FAKE_FABRIC=$BATS_TEST_TMPDIR/fabric FAKE_PROFILE=irdma FAKE_MEMLOCK=$((4 << 20))
    mkdir "$FAKE_FABRIC"
    local command=("$BUILD/tests/fake-bin/rds-stress" --local --transport verbs --wait sleep -t 16
        --rate 2000 --duration 300ms --max-outage 60)
    run -1 "${command[@]}"
    assert_contains "$output" 'with --paired a host needs 16 links in place of 256'
    FAKE_FABRIC=$(mktemp -dp "$BATS_TEST_TMPDIR")
    SYSFS_PATH=$FAKE_FABRIC/sys run -0 "${command[@]}" --paired
}

# start_held_up COMMAND...: the tasks of its passive side take a minute to open their endpoints.
start_held_up() {
    start_passive env OPEN_MS=60000 "$INJECT"
    start active "$@"
}

@test "while many links are set up, a terminal, a log and stderr show how far they have come" {
    start_held_up rds-stress -s 127.0.0.1 -t 17 --log "$(log active log)"
    wait_until 60 grep -q '0 of 289 links are up; with --paired a host needs 17 links' "$(log active err)"
    assert_json 'any(.type == "linking" and .links == 289 and .links_up == 0 and .tasks_ready == 17)' \
        "$(<"$(log active log)")"
    stop_all
    start_held_up env TERM=xterm script -qfc 'exec rds-stress -s 127.0.0.1 -t 2' /dev/null
    wait_for_output active '0 of 4 links are up'
}

# make_ports NODES RATE: each node has one made-up port, whose traffic goes over tcp.
make_ports() {
    local node
    make_fabric "$1"
    for ((node = 0; node < $1; node++)); do
        SYSFS_PATH=$BATS_TEST_TMPDIR/sys$node add_port mlx5_0 Ethernet "$2"
        add_gid "$(node_address "$node")" eth0
    done
}

# start_on_port NODE OPTION...
start_on_port() {
    SYSFS_PATH=$BATS_TEST_TMPDIR/sys$1 OVER_TCP=1 start_on "$1" "rank$1" "$INJECT" --hosts "$HOSTS" \
        --log "$(log "rank$1" log)" "${LENIENT[@]}" --transport verbs --round-time 200ms -d 2 "${@:2}"
}

# assert_tasks "RANK..." COUNT PAIRED
assert_tasks() {
    local rank
    for rank in $1; do
        assert_json "map(select(.type == \"start\")) | last | .tasks == $2 and .paired == $3" "$(<"$(log "rank$rank" log)")"
    done
}

first_cpu() {
    awk -F '[^0-9]+' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status
}

@test "without -t, all ranks take as many tasks as the rate needs and the smallest node can run" {
    local cpu
    cpu=$(first_cpu)
    make_ports 2 '400 Gb/sec (4X NDR)'
    start_on_port 0 --cpus "$cpu,$cpu,$cpu,$cpu,$cpu"
    start_on_port 1 --cpus "$cpu,$cpu,$cpu"
    ranks_end_with 0 "0 1"
    assert_contains "$output" 'tasks:      3 on each node, paired'
    assert_tasks "0 1" 3 true
    start_on_port 0 --cpus "$cpu,$cpu,$cpu"
    start_on_port 1 --cpus "$cpu,$cpu,$cpu" -t 1
    ranks_end_with 0 "0 1"
    assert_tasks "0 1" 1 false
}

# tasks_run_on NAME CPUS: two of its processes do, the load and the probe. They come and go with the rounds.
tasks_run_on() {
    local task count=0
    for task in $(tasks_of "$1"); do
        grep -Eqs "^Cpus_allowed_list:\s+$2$" "/proc/$task/status" && count=$((count + 1))
    done
    ((count >= 2))
}

@test "the tasks of a cluster run keep to the NUMA node of their port" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    local cpu sys=$BATS_TEST_TMPDIR/sys0
    cpu=$(first_cpu)
    make_ports 2 '10 Gb/sec (4X SDR)'
    mkdir -p "$sys/devices/system/node/node1"
    echo 1 >"$sys/class/infiniband/mlx5_0/device/numa_node"
    echo "$cpu,2000" >"$sys/devices/system/node/node1/cpulist"
    for node in 0 1; do start_on_port $node --pattern ring --duration 1h --rate 500 --interval 20ms; done
    await_load 0 1
    wait_until 30 tasks_run_on rank0 "$cpu"
    wait_until 30 tasks_run_on rank1 "$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)"
}

@test "a run says that a processor was the limit if its tasks were never idle, but not if they only spun" {
    list_hosts 2
    start_ranks "0 1" "${LENIENT[@]}" --round-time 500ms -v --wait sleep -t 3 -d 16 --cpus "$(first_cpu)"
    ranks_end_with 0 "0 1"
    assert_summary '.processor_warning | test("^a processor, not the link, was the limit: the tasks of 127.0.1.[01] .* only 1 CPU")'
    PORT_RATE=8mbit make_fabric 2
    for node in 0 1; do
        start_on $node "rank$node" rds-stress --hosts "$HOSTS" --json "${LENIENT[@]}" -q 4k --round-time 500ms --wait spin
    done
    ranks_end_with 0 "0 1"
    assert_summary '.processor_warning == null and all(.nodes[]; .busy_percent | . >= 0 and . < 80)'
}
