# A mesh of namespaces, watched by a real Prometheus with the files that we ship. Load it after common,
# cluster and fabric. Prometheus reaches each node over the cable that carries its probes.
# shellcheck disable=SC2154,SC2034

MONITORING=$ROOT/packaging/monitoring
PROMETHEUS=127.0.0.1:9090
POLL_INTERVAL=1

start_member() {
    start_on "$1" "rdsd$1" "${@:2}" rdsd --transport tcp --probe "$HOSTS" --metrics 0.0.0.0:9636
}

# start_mesh NODES: returns once Prometheus has seen every node answer all its watchers.
start_mesh() {
    local node folder=$BATS_TEST_TMPDIR/prometheus
    make_nodes "$1"
    for ((node = 0; node < $1; node++)); do start_member "$node"; done
    mkdir "$folder"
    cp "$MONITORING"/*.yml "$folder"
    jq -n "[{targets: [range(1; $1 + 1) | \"192.0.2.\(.):9636\"]}]" >"$folder/urds.targets.yml"
    start prometheus prometheus --config.file "$folder/prometheus.yml" --storage.tsdb.path "$folder/data" \
        --web.listen-address "$PROMETHEUS"
    wait_until 120 has_result "sum(urds_probe_up) == $1 * 8 and min(count_over_time(urds_probe_up[1m])) > 1"
}

# query EXPRESSION: prints the result as a JSON array.
query() {
    local reply
    reply=$(curl -sSf --noproxy '*' --max-time 30 --data-urlencode "query=$1" "http://$PROMETHEUS/api/v1/query") &&
        jq -ce .data.result <<<"$reply"
}

has_result() {
    [[ $(query "$1" 2>/dev/null) == '[{'* ]]
}

# alerts [EXPRESSION]: those that are firing, as sorted lines of the name, the peer and the direction.
alerts() {
    local series
    series=$(query "${1:-ALERTS{alertstate=\"firing\"\}}") &&
        jq -r 'map(.metric | [.alertname, .peer, .direction] | map(values) | join(" ")) | unique[]' <<<"$series"
}

# alerts_ever [MATCHERS]: the same for all that have fired since the start.
alerts_ever() {
    alerts "last_over_time(ALERTS{alertstate=\"firing\"${1:+,$1}}[2h])"
}

alerts_are() {
    local firing
    firing=$(alerts) && [[ $firing == "$1" ]]
}

# await_alerts SECONDS [LINE...]: waits until exactly those fire, and reports how long that took.
await_alerts() {
    local began=$SECONDS
    wait_until "$1" alerts_are "$(printf '%s\n' "${@:2}")" || fail "firing:" "$(alerts)" || return
    echo "# after $((SECONDS - began)) s: ${2-no alert}" "${@:3}" >&3
}

# lose PERCENT receive|send NODE: the switch drops that share of all packets, at random.
lose() {
    local side=oifname
    [[ $2 == receive ]] || side=iifname
    nft -f - <<END
add table ip faults
add chain ip faults passing { type filter hook forward priority 0; }
add rule ip faults passing $side to$3 numgen random mod 100 < $1 drop
END
}

stop_losing() {
    nft delete table ip faults
}

# starve NODE: its rdsd gets a CPU only when nothing else wants one, and even then only for 50 ms at
# a time, with up to 6 s between, as under a quota. No process spins, so other tests can run.
starve() {
    chrt --all-tasks --idle --pid 0 "${PID[rdsd$1]}"
    # shellcheck disable=SC2016
    start starver bash -c 'RANDOM=1; pauses=(0.05 0.1 0.1 0.2 0.2 0.3 0.5 1 2 6)
        while kill -STOP "$1"; do sleep "${pauses[RANDOM % 10]}"; kill -CONT "$1"; sleep 0.05; done' - "${PID[rdsd$1]}"
}

# A rule that fails raises no alert, which must not pass for health.
assert_rules_ran() {
    assert_equal "$(curl -sSf --noproxy '*' --max-time 30 "http://$PROMETHEUS/metrics" |
        awk '/^prometheus_rule_evaluation_failures_total/ { groups++; failures += $NF } END { print groups, failures }')" \
        "$(grep -c '^  - name:' "$MONITORING/urds.rules.yml") 0"
}
