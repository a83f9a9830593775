# Comparisons on this host. Each function row_NAME prints rows of the table.

# shellcheck source=bench/callgrind.bash
source "$ROOT/bench/callgrind.bash"
# shellcheck source=bench/mesh.bash
source "$ROOT/bench/mesh.bash"
# shellcheck source=bench/fabric.bash
source "$ROOT/bench/fabric.bash"

# shellcheck disable=SC2034 # scripts/bench reads it
HOST_ROWS=(shm shm_large tcp instructions modelled stress verify idle watched scale endpoints fabric mesh)

row_shm() {
    compare "shm: median round trip of 64 bytes" us '<=' 1 \
        "pair round-trip shm 300000" "twice ucx_perftest tag_lat" "ucx tag_lat 300000 2 2"
    compare "shm: 64-byte messages, one way" /s '>=' 1 \
        "pair rate shm 10000000" "ucx_perftest tag_bw" "ucx tag_bw 10000000 8 1"
}

# UCX's receiver copies each message and its sender writes none. Our sender writes each one, and our
# receiver borrows it and, without -v, reads only its header.
row_shm_large() {
    compare "shm: requests of rds-stress --local -o -q 1M" /s '>=' 1.2 \
        "local_requests -o -q 1M" "ucx_perftest tag_bw, UCX_TLS=sm" "ucx tag_bw 10000 8 1 1048576 sm"
}

row_tcp() {
    noisy compare "tcp on loopback: median round trip of 64 bytes" us '<=' 1.1 \
        "pair round-trip tcp 50000" "sockperf ping-pong --tcp" sockperf_round_trip
}

row_instructions() {
    local burst bytes
    for burst in 16 1; do
        RUNS=1 bound "null provider: a 64-byte send and receive, $burst at a time" instructions \
            '<=' 300 instructions only verbs 1 "$burst"
    done
    for bytes in 0 16 200; do
        RUNS=1 bound "null provider: a $bytes-byte send and receive, 1 at a time" instructions \
            '<=' 300 instructions only verbs 1 1 "$bytes"
    done
    RUNS=1 bound "null provider: 1 MiB by reserve and borrow" instructions \
        '<=' 5000 instructions only verbs 1 1 1048576 100
}

row_modelled() {
    local senders bytes
    for senders in 1 100; do
        for bytes in 8192 65536 1048576; do
            RUNS=1 bound "modelled 400 Gb/s, 10 us round trip: $((bytes / 1024)) KiB, $senders to 1" \
                "of the link" '>=' 0.95 timeout "$RUN_DEADLINE" "$BUILD/bench/modelled" 400 10 "$senders" "$bytes"
        done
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

row_endpoints() {
    compare "CPU time to open and close 1,000 endpoints" ms '<=' 1.5 \
        "endpoints 1000 1" "10 times 100" "endpoints 100 10"
}

row_idle() {
    RUNS=1 bound "an idle rdsd" "% of a CPU" '<=' 0.1 idle_percent
}

# Separate runs differ by far more than the 1% at stake, so the sides take turns within each run.
row_watched() {
    local run title="shm: messages of rds-stress while rds-info polls 10 times a second"
    echo "$title" >&2
    for ((run = 0; run < PAIRS * NOISY; run++)); do watched_pairs -d 64 -q 64 -a 64; done >"$WORK/watched"
    row_of_pairs "$title" /s '>=' 0.99 only without only <"$WORK/watched"
}

pair() {
    timeout "$RUN_DEADLINE" "$BUILD/bench/pair" "${@:2}"
}

crowd() {
    ulimit -n "$(ulimit -Hn)"
    "$BUILD/bench/crowd" "$@"
}

# endpoints MODE COUNT TIMES: each run has a state folder of its own, so none inherits another's totals.
endpoints() {
    ulimit -n "$(ulimit -Hn)"
    RDS_STATE_DIR=$(mktemp -dp "$WORK") timeout "$RUN_DEADLINE" "$BUILD/bench/endpoints" "${@:2}"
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

# ucx MODE TEST COUNT COLUMN FACTOR [BYTES TRANSPORTS]
ucx() {
    local -x UCX_TLS=${7:-posix,sysv,self}
    local port
    port=$(next_port)
    beside "ucx_perftest -p $port -c 0" \
        timeout "$RUN_DEADLINE" ucx_perftest 127.0.0.1 -p "$port" -c 1 -t "$2" -n "$3" -s "${6:-64}" -f -v |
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

local_requests() {
    timeout "$RUN_DEADLINE" "$BUILD/bin/rds-stress" --local --transport shm -p "$(next_port)" -T 1 --json "${@:2}" |
        jq -s last.requests_per_s
}

local_messages() {
    local_requests "$@" | jq '. * 4'
}

# take_turns PID: copies the records of a run, and lets the process go on in every second interval.
take_turns() {
    local record signals=(CONT STOP) turn=0
    while read -r record; do
        [[ $record == *'"type":"interval"'* ]] || continue
        kill -s "${signals[turn++ % 2]}" "$1"
        echo "$record"
    done
}

# The first and the last interval hold the run's start and end.
neighbouring_rates() {
    jq -cs 'map(.requests_per_s * 4) | range(1; length - 2; 2) as $i | .[$i:$i + 2]' "$1"
}

# Prints the rates of neighbouring intervals: one with rds-info, and one while it is stopped. A poll
# that falls due meanwhile is made when it goes on, so each 100 ms that it runs has one.
watched_pairs() (
    local seconds=20 watcher polls
    "$BUILD/bin/rds-info" --watch 200ms >"$WORK/polls" &
    watcher=$!
    trap 'kill -KILL "$watcher"; wait "$watcher" 2>/dev/null || true' EXIT
    timeout "$RUN_DEADLINE" "$BUILD/bin/rds-stress" --local --transport shm -p "$(next_port)" -T "$seconds" \
        --interval 100ms --json "$@" | take_turns "$watcher" >"$WORK/intervals"
    polls=$(grep -c ' 2 of 2 links' "$WORK/polls" || true)
    ((polls >= seconds * 10 / 2 - 5)) || die "rds-info saw the run only $polls times in $((seconds / 2)) s"
    neighbouring_rates "$WORK/intervals"
)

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
