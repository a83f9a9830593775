# Cluster runs on this host. Load it after common. Rank N is the job rankN.
# shellcheck disable=SC2154,SC2034

HOSTS=$BATS_TEST_TMPDIR/hosts
# A busy host may stall for seconds. The limits on outliers stay those that are shipped.
LENIENT=(--transport tcp --max-outage 60)
QUICK=("${LENIENT[@]}" --round-time 100ms -q 4k -d 4)

# list_hosts COUNT: rank N is 127.0.1.N.
list_hosts() {
    echo "127.0.1.[0-$(($1 - 1))]" >"$HOSTS"
}

# start_rank RANK OPTION...: PROGRAM replaces rds-stress.
start_rank() {
    start "rank$1" "${PROGRAM:-rds-stress}" --hosts "$HOSTS" --rank "$1" --json --log "$(log "rank$1" log)" "${@:2}"
}

# start_ranks "RANK..." OPTION...
start_ranks() {
    local rank
    for rank in $1; do start_rank "$rank" "${@:2}"; done
}

# await_load RANK...: each has had requests answered.
await_load() {
    local rank
    for rank; do
        wait_until 60 grep -Eqs '"requests_per_s":[1-9]' "$(log "rank$rank" log)"
    done
}

# ranks_end_with STATUS "RANK...": the first one alone prints. Leaves its result in $output.
ranks_end_with() {
    local rank ranks
    read -ra ranks <<<"$2"
    for rank in "${ranks[@]:1}"; do
        finish "rank$rank" 500
        assert_equal "rank $rank: $status" "rank $rank: $1"
        assert_equal "$output$stderr" ""
    done
    finish "rank${ranks[0]}" 500
    assert_equal "$status" "$1"
}

# assert_pairs FROM-TO...: exactly these ranks sent to each other, and were measured. A node
# that died is left aside, since a round with it may or may not have ended before its death.
assert_pairs() {
    assert_equal "$(jq -r 'select(.type == "summary") | [.nodes[] | select(.state == "died").host] as $dead | [.pairs[] |
        select(.rtt_us > 0 and .bytes_per_s > 0 and .error == null and ([.from, .to] - $dead | length == 2)) |
        [.from, .to | split(".") | last] | join("-")] | join(" ")' <<<"$output")" "$*"
}

has_own_network() {
    [[ $(readlink "/proc/${PID[$1]}/ns/net") != "$(readlink /proc/self/ns/net)" ]]
}

# make_nodes COUNT: node N is a network namespace with the address 192.0.2.(N+1), and this one
# routes between them. On a bridge, 64 nodes would overflow the kernel's one table of neighbours.
make_nodes() {
    local node
    echo 1 >/proc/sys/net/ipv4/ip_forward
    for ((node = 0; node < $1; node++)); do start "net$node" unshare -n sleep 3600; done
    for ((node = 0; node < $1; node++)); do
        wait_until 60 has_own_network "net$node"
        ip -batch - <<END
link add to$node up type veth peer name eth0 netns ${PID[net$node]}
address add 192.0.2.254 peer 192.0.2.$((node + 1)) dev to$node
END
        in_node "$node" ip -batch - <<END
link set lo up
link set eth0 up
address add 192.0.2.$((node + 1)) peer 192.0.2.254 dev eth0
route add 192.0.2.0/24 via 192.0.2.254
END
    done
    echo "192.0.2.[1-$1]" >"$HOSTS"
}

# in_node NODE COMMAND...
in_node() {
    nsenter --net --target "${PID[net$1]}" "${@:2}"
}

# start_on NODE NAME COMMAND...: like `start`, inside the node.
start_on() {
    start "$2" nsenter --net --target "${PID[net$1]}" "${@:3}"
}

# start_nodes COUNT OPTION...: each finds its rank by its address.
start_nodes() {
    local node
    for ((node = $1 - 1; node >= 0; node--)); do
        start_on "$node" "rank$node" rds-stress --hosts "$HOSTS" --json --log "$(log "rank$node" log)" "${@:2}"
    done
}
