# A cluster run whose leader reads the simulated fabric. The ranks' own traffic goes over loopback.
# shellcheck disable=SC2154

BATS_TEST_TIMEOUT=600
load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/infiniband

# Three leaves with one host each, and two spines. Host N's description begins with 127.0.1.N.
start_tree() {
    start_fabric < <(fat_tree 1 3 1 2 0 12xHDR | sed -E 's/# "node([0-9]) /# "127.0.1.\1 /')
    list_hosts 3
}

# Nothing but the counters may fail these runs, however busy the host is.
LOOSE=("${QUICK[@]}" --outlier-latency 1000 --outlier-bandwidth 1 --max-loss 100 --interval 100ms)

start_leader() {
    start rank0 ibsim-run rds-stress --hosts "$HOSTS" --rank 0 --json --log "$(log rank0 log)" "$@"
}

@test "switch counters that rise during a run name the link, and older ones do not" {
    start_tree
    ibsim-run ibnetdiscover >fabric.txt
    plant 'PerformanceSet "leaf0"[2] PortCounters.SymbolErrorCounter=500'
    start_leader "${LOOSE[@]}" --topology fabric.txt --duration 6
    start_ranks "1 2" "${LOOSE[@]}" --topology fabric.txt --duration 6
    await_load 0
    signal rank1 STOP
    plant 'PerformanceSet "leaf2"[2] PortCounters.SymbolErrorCounter=123' \
        'PerformanceSet "leaf2"[3] PortCounters.SymbolErrorCounter=123' \
        'PerformanceSet "leaf1"[2] PortCounters.PortXmitDiscards=99'
    signal rank1 CONT
    finish rank0 500
    assert_summary '.topology | .routes == "fabric" and .counters_read and .links == 6 and .links_untested == 0'
    assert_summary '.verdict == "fail" and .suspects == [] and
        ([.findings[] | select(.kind == "link") | [.fault, (.ends[] | .name, .port)]] | sort) ==
        [["errors", "leaf2", 2, "spine0", 3], ["errors", "leaf2", 3, "spine1", 3]]'
    assert_detail errors 'SymbolErrorCounter rose by 123 at leaf2 port 2'
}

@test "a switch that stops giving its counters during a run is noted" {
    start_tree
    ibsim-run ibnetdiscover >fabric.txt
    start_leader "${LOOSE[@]}" --topology fabric.txt --duration 3
    start_ranks "1 2" "${LOOSE[@]}" --topology fabric.txt --duration 3
    await_load 0
    signal rank1 STOP
    plant 'Error "spine1" 100 18' # the attribute PortCounters
    signal rank1 CONT
    finish rank0 500
    assert_summary '.verdict == "pass" and any(.findings[]; .kind == "fabric" and .fault == "untested" and
        (.detail | test("^3 of the ports between switches, such as on spine1,")))'
}

@test "a leader that cannot read the fabric says so, and takes the routes from our own JSON" {
    start_tree
    ibsim-run rds-info --fabric --json >fabric.json
    mkdir -p empty/class/infiniband
    SYSFS_PATH=$PWD/empty start_ranks "0 1 2" "${LOOSE[@]}" --topology fabric.json
    ranks_end_with 0 "0 1 2"
    assert_summary '.topology | .routes == "file" and .routing == null and .counters_read == false and (.error | length > 0) and
        .links_tested >= 3 and .links_untested == 0'
    assert_summary '[.nodes[].ports[0].switch] == ["leaf0", "leaf1", "leaf2"]'
}

@test "where the file says that routing is adaptive, the leader's own scan gives counters but no routes" {
    start_tree
    ibsim-run rds-info --fabric --json --routing adaptive >fabric.json
    start_leader "${LOOSE[@]}" --topology fabric.json
    start_ranks "1 2" "${LOOSE[@]}" --topology fabric.json
    finish rank0 500
    assert_summary '.verdict == "pass" and (.topology | .routing == "adaptive" and .routes == null and
        .counters_read and .links_tested == 0)'
}
