#!/usr/bin/env bats
# rds-stress --hosts on healthy nodes, and how a rank finds its place.

BATS_TEST_TIMEOUT=600
load ../lib/common
load ../lib/stress
load ../lib/cluster

# covers COUNT PATTERN FROM-TO...
covers() {
    local ranks
    ranks=$(seq -s ' ' 0 $(($1 - 1)))
    list_hosts "$1"
    start_ranks "$ranks" "${QUICK[@]}" -v --pattern "$2"
    ranks_end_with 0 "$ranks"
    assert_equal "$stderr" ""
    assert_summary ".verdict == \"pass\" and .pattern == \"$2\" and .suspects == [] and
        [.lost, .duplicated, .reordered, .corrupt, .reconnects] == [0, 0, 0, 0, 0] and
        [.nodes[].state] == [range($1) | \"ok\"] and (keys_unsorted | last) == \"pairs\""
    assert_pairs "${@:3}"
}

@test "pairs measures every ordered pair, of an even and an odd number of nodes" {
    covers 4 pairs 0-1 0-2 0-3 1-0 1-2 1-3 2-0 2-1 2-3 3-0 3-1 3-2
    covers 3 pairs 0-1 0-2 1-0 1-2 2-0 2-1
}

@test "each other pattern sends where its name says" {
    covers 3 one-to-one 0-1 0-2 1-0 2-0
    covers 3 one-to-all 0-1 0-2
    covers 3 all-to-one 1-0 2-0
    covers 3 all-to-all 0-1 0-2 1-0 1-2 2-0 2-1
    covers 4 ring 0-1 1-2 2-3 3-0
}

@test "several tasks a node, with remote memory, account for every message" {
    list_hosts 3
    start_ranks "0 1 2" "${QUICK[@]}" -v -t 2 -D 16k --pattern all-to-all
    ranks_end_with 0 "0 1 2"
    assert_summary "$CLEAN"
    assert_pairs 0-1 0-2 1-0 1-2 2-0 2-1
}

@test "the first rank may start last, after the others have gathered without it" {
    list_hosts 3
    start_ranks "2 1" "${QUICK[@]}"
    wait_until 60 bash -c '[[ $(ss -Htn state established "dst 127.0.1.1:4000") ]]'
    start_rank 0 "${QUICK[@]}"
    ranks_end_with 0 "0 1 2"
    assert_pairs 0-1 0-2 1-0 1-2 2-0 2-1
}

@test "the table names each node, and every rank keeps a log of its own" {
    list_hosts 2
    local rank options=(--hosts "$HOSTS" "${QUICK[@]}" --under-load --interval 20ms --log "$BATS_TEST_TMPDIR/%h.log")
    start rank1 rds-stress --rank 1 "${options[@]}"
    start rank0 rds-stress --rank 0 "${options[@]}"
    ranks_end_with 0 "0 1"
    assert_equal "$stderr" ""
    assert_contains "$output" "2 nodes, pattern pairs"
    assert_equal "$(grep -Ec '^ +[01]  127.0.1.[01]  - +[0-9.]+ +[0-9.]+ +[0-9.]+  ok$' <<<"$output")" 2
    assert_contains "$output" "times that of the quiet fabric"
    assert_contains "$output" $'suspects:   none\nverdict:    pass'
    for rank in 0 1; do
        output=$(<"$BATS_TEST_TMPDIR/127.0.1.$rank.log")
        assert_json "(first | .type == \"start\" and .rank == $rank and .host == \"127.0.1.$rank\") and
            any(.type == \"interval\")"
        assert_summary "$CLEAN and .rank == $rank and has(\"pairs\") == ($rank == 0)"
    done
    run -0 rds-stress --report "$BATS_TEST_TMPDIR"/127.0.1.[01].log --html "$BATS_TEST_TMPDIR/page.html"
    assert_summary 'all(.pairs[]; .loaded_rtt_us > 0) and .subnets[0].loaded_rtt_us > 0' \
        "$(<"$BATS_TEST_TMPDIR/127.0.1.0.log")"
}

@test "--duration makes lap after lap, and --rate caps each node" {
    list_hosts 3
    local began
    began=$(now_ms)
    start_ranks "0 1 2" "${QUICK[@]}" --duration 2 --rate 200
    ranks_end_with 0 "0 1 2"
    (($(now_ms) - began >= 2000))
    assert_summary '.sent <= 200 * .duration_s + 12'
    assert_pairs 0-1 0-2 1-0 1-2 2-0 2-1
}

@test "a signal to one rank ends a soak on all, which fails and says who ended it" {
    list_hosts 3
    start_ranks "0 1 2" "${QUICK[@]}" --duration 48h --rate 500 --pattern ring --interval 50ms
    await_load 0 1 2
    signal rank2 HUP
    ranks_end_with 1 "0 1 2"
    assert_summary '.sent == .received and .lost == 0 and .suspects == [] and (.reasons | length == 1 and
        (first | test("^127.0.1.2 ended the run early, after .* of the planned .*SIGHUP")))'
}

@test "a signal before every pair was tested is no pass" {
    list_hosts 3
    start_ranks "0 1 2" "${LENIENT[@]}" --round-time 1h --rate 500
    wait_until 60 grep -qs '"start"' "$(log rank1 log)"
    signal rank0 TERM
    ranks_end_with 1 "0 1 2"
    assert_contains "$stderr" "of 6 ordered pairs were tested before a signal ended the run"
}

@test "--min-rate and --max-p99 hold for each node, and every rank has the verdict" {
    list_hosts 2
    start_ranks "0 1" "${QUICK[@]}" --min-rate 4g --max-p99 1us
    ranks_end_with 1 "0 1"
    assert_contains "$stderr" "127.0.1.1 made"
    assert_contains "$stderr" "round trip at 127.0.1.0 is"
    assert_equal "$(tail -n 1 "$(log rank1 log)" | jq -c .reasons)" "$(tail -n 1 <<<"$output" | jq -c .reasons)"
}

@test "the rank comes from each launcher's environment, and the hosts from Slurm's" {
    local options=(--pattern ring "${QUICK[@]}" --json)
    export SLURM_JOB_NODELIST='127.0.1.[0-3]'
    start rank0 env SLURM_PROCID=0 SLURM_STEP_NODELIST='127.0.1.[0-3]' SLURM_JOB_NODELIST='127.0.1.[0-9]' rds-stress "${options[@]}"
    start rank1 env SLURM_PROCID=0 SLURM_STEP_NODELIST=127.0.1.1 OMPI_COMM_WORLD_RANK=1 rds-stress "${options[@]}"
    start rank2 env PMI_RANK=2 rds-stress "${options[@]}"
    start rank3 env PMIX_RANK=3 rds-stress "${options[@]}"
    ranks_end_with 0 "0 1 2 3"
    assert_pairs 0-1 1-2 2-3 3-0
}

@test "a node's own address wins over a launcher that counts in another order" {
    make_nodes 2
    SLURM_PROCID=1 start_nodes 2 "${QUICK[@]}"
    ranks_end_with 0 "0 1"
    assert_pairs 1-2 2-1
}

@test "a rank that cannot tell its place, or has bad options, says why" {
    list_hosts 3
    refuses 1 "both 127.0.1.0 and 127.0.1.1 are this host" --hosts "$HOSTS"
    refuses 1 "--rank 3 is past the end of the list" --hosts "$HOSTS" --rank 3
    refuses 1 "needs --hosts FILE, or a Slurm allocation" --pattern pairs
    refuses 1 "No such file" --hosts "$HOSTS.not"
    refuses 1 "MiB of memory" --hosts "$HOSTS" --rank 0 -t 512 -q 4m
    refuses 2 "--pattern takes pairs," --hosts "$HOSTS" --pattern star
    refuses 2 "a factor above 1" --hosts "$HOSTS" --outlier-latency 0.5
    refuses 2 "a percentage" --hosts "$HOSTS" --outlier-bandwidth 101
    refuses 2 "cannot go with -s" --hosts "$HOSTS" -s 127.0.0.1
    refuses 2 "--max-loss and --topology are for a cluster run" -s 127.0.0.1 --paths 4 --max-loss 1
    refuses 2 "--all-ports tests every RDMA port" --hosts "$HOSTS" --all-ports --transport tcp
    printf '%s\n' 192.0.2.1 192.0.2.2 >"$HOSTS"
    refuses 1 "none of the 2 hosts in the list is this one" --hosts "$HOSTS"
    refuses 1 "rank 1 is 192.0.2.2, which is not a name or address of this host" --hosts "$HOSTS" --rank 1
    list_hosts 1
    run -1 --separate-stderr rds-stress --hosts "$HOSTS" --json
    assert_summary '.reasons[0] | test("takes 2 to 4096 hosts")'
}

# bats test_tags=alone
@test "64 ranks in network namespaces, or 8 under a sanitizer, test all their pairs" {
    local count=64
    [[ $BUILD != */address ]] || count=8 # the sanitizer would see no other code with more
    make_nodes "$count"
    start_nodes "$count" "${LENIENT[@]}" --pattern all-to-all -v -q 1k -d 1 --round-time 200ms --wait sleep --rate 500 \
        --max-outage 300 --join-timeout 300
    ranks_end_with 0 "$(seq -s ' ' 0 $((count - 1)))"
    assert_summary "$CLEAN"' and ([.pairs[] | select(.rtt_us > 0 and .bytes_per_s > 0)] | length) == '"$count * ($count - 1)"
}
