# Comparisons on this host. Each function row_NAME prints rows of the table.

# shellcheck source=bench/callgrind.bash
source "$ROOT/bench/callgrind.bash"

# shellcheck disable=SC2034 # scripts/bench reads it
HOST_ROWS=(shm tcp instructions stress verify idle watched scale)

NOISY=5 # So many times the pairs, for rows whose noise is larger than their margin.

row_shm() {
    compare "shm: median round trip of 64 bytes" us '<=' 1 \
        "pair round-trip shm 300000" "twice ucx_perftest tag_lat" "ucx tag_lat 300000 2 2"
    compare "shm: 64-byte messages, one way" /s '>=' 1 \
        "pair rate shm 10000000" "ucx_perftest tag_bw" "ucx tag_bw 10000000 8 1"
}

row_tcp() {
    PAIRS=$((PAIRS * NOISY)) compare "tcp on loopback: median round trip of 64 bytes" us '<=' 1.1 \
        "pair round-trip tcp 50000" "sockperf ping-pong --tcp" sockperf_round_trip
}

row_instructions() {
    local burst
    for burst in 16 1; do
        RUNS=1 bound "null provider: a 64-byte send and receive, $burst at a time" instructions \
            '<=' 300 instructions only verbs 1 "$burst"
    done
}

row_stress() {
    compare "shm: messages of rds-stress --local -d 64 -q 64 -a 64" /s '>=' 0.5 \
        "local_messages -d 64 -q 64 -a 64" "the library, one way" "pair rate shm 10000000"
}

row_verify() {
    compare "shm: messages of rds-stress --local -q 64K -d 4 with -v" /s '>=' 0.8 \
        "local_messages -q 64K -d 4 -v" "without" "local_messages -q 64K -d 4"
}

row_scale() {
    RUNS=1 bound "shm: memory for each of 1,000 idle peers" KiB '<=' 16 crowd memory 1000
    bound "shm: the slowest of 64 senders to one receiver" "of the mean" '>=' 0.8 crowd share 64
    cost_with_peers shm shm 100 2
    cost_with_peers shm shm 1000 2
    cost_with_peers "null provider" verbs 100 2
    cost_with_peers "null provider" verbs 1000 1
    cost_with_peers "null provider" verbs 1000 2
}

# cost_with_peers PATH TRANSPORT PEERS BURST
cost_with_peers() {
    PAIRS=1 compare "$1: a send and receive with $3 peers, $4 at a time" instructions '<=' 1.2 \
        "instructions $2 $3 $4" "10 peers" "instructions $2 10 $4"
}

row_idle() {
    RUNS=1 bound "an idle rdsd" "% of a CPU" '<=' 0.1 idle_percent
}

row_watched() {
    PAIRS=$((PAIRS * NOISY)) compare "shm: messages of rds-stress while rds-info polls 10 times a second" /s '>=' 0.99 \
        "watched_messages -d 64 -q 64 -a 64" "without" "local_messages -d 64 -q 64 -a 64"
}

pair() {
    "$BUILD/bench/pair" "${@:2}"
}

crowd() {
    ulimit -n "$(ulimit -Hn)"
    "$BUILD/bench/crowd" "$@"
}

# beside 'BACKGROUND COMMAND' COMMAND...: runs the second while the first runs.
beside() {
    local words helper status=0
    read -ra words <<<"$1"
    timeout "$RUN_DEADLINE" "${words[@]}" >/dev/null 2>&1 &
    helper=$!
    sleep 0.3
    "${@:2}" || status=$?
    kill "$helper" 2>/dev/null || true
    wait "$helper" || true
    return "$status"
}

# ucx MODE TEST COUNT COLUMN FACTOR
ucx() {
    local -x UCX_TLS=posix,sysv,self
    local port
    port=$(next_port)
    beside "ucx_perftest -p $port -c 0" \
        timeout "$RUN_DEADLINE" ucx_perftest 127.0.0.1 -p "$port" -c 1 -t "$2" -n "$3" -s 64 -f -v |
        awk -F, -v column="$4" -v factor="$5" '{value = $column} END {printf "%f\n", value * factor}'
}

MODES+=([sockperf_round_trip]="blocking nonblocked")

sockperf_round_trip() {
    local options=(--tcp -i 127.0.0.1 -p "$(next_port)")
    [[ $1 == blocking ]] || options+=(--nonblocked)
    beside "taskset -c 0 sockperf server ${options[*]}" \
        timeout "$RUN_DEADLINE" taskset -c 1 sockperf ping-pong "${options[@]}" -m 64 -t 1 --full-rtt |
        awk '/percentile 50.000/ {print $NF}'
}

local_messages() {
    "$BUILD/bin/rds-stress" --local --transport shm -p "$(next_port)" -T 1 --json "${@:2}" |
        jq -s 'last.requests_per_s * 4'
}

watched_messages() {
    beside "$BUILD/bin/rds-info --watch 100ms" local_messages "$@"
}

idle_percent() {
    local daemon before after seconds=10
    "$BUILD/bin/rdsd" >/dev/null &
    daemon=$!
    sleep 1
    before=$(cat "/proc/$daemon"/task/*/schedstat)
    sleep "$seconds"
    after=$(cat "/proc/$daemon"/task/*/schedstat)
    kill "$daemon"
    paste <(echo "$before") <(echo "$after") |
        awk -v seconds="$seconds" '{ns += $4 - $1} END {printf "%f\n", ns / seconds / 1e7}'
}
