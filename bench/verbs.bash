# Comparisons over verbs, between two lab guests. Each function row_NAME is a row of the table.
# Sizes are our payloads; perftest gets our header on top, so both put equal bytes on the wire.

HEADER_BYTES=48
RUN_DEADLINE=60

ROWS+=(latency rate)
MODES+=([ping_round_trip]="auto spin sleep" [stress_messages]="auto spin sleep"
    [perftest_round_trip]="poll events" [perftest_messages]="poll events")

row_latency() {
    compare "Soft-RoCE: median round trip of 64 bytes" us '<=' 1.5 \
        "ping_round_trip 64" "twice ib_send_lat" "perftest_round_trip 64"
}

row_rate() {
    compare "Soft-RoCE: 64-byte messages, both directions" /s '>=' 0.5 \
        "stress_messages 64" "ib_send_bw -b" "perftest_messages 64"
}

# A port is never used twice, since a run that hung may still hold it.
next_port() {
    echo >>"$LAB_DIR/ports"
    echo $((5000 + 64 * $(wc -l <"$LAB_DIR/ports")))
}

# serve COMMAND...: starts it on node 2, and returns at its first line.
serve() {
    local deadline=$((SECONDS + RUN_DEADLINE))
    "$ROOT/scripts/lab" stop
    "$ROOT/scripts/lab" start 2 server stdbuf -oL "$@"
    until [[ -s $LAB_DIR/jobs/server/out ]]; do
        ((SECONDS < deadline)) || die "$1 did not start: $(<"$LAB_DIR/jobs/server/err")"
        sleep 0.1
    done
}

# client COMMAND...: runs it on node 1, and prints its output only if it succeeded.
client() {
    local output
    output=$("$ROOT/scripts/lab" on 1 timeout -k 1 "$RUN_DEADLINE" "$@") ||
        die "$* failed with status $?: $(tail -n 3 <<<"$output")"
    echo "$output"
}

ping_round_trip() {
    serve rdsd --transport verbs --wait "$1"
    client rds-ping --transport verbs --wait "$1" -f -q -c 1000 -s "$2" --max-loss 0 --json "$(addr 2)" |
        jq -s 'last.rtt_us.p50'
}

# Each side sends requests and answers the other's, so one side's request stands for four messages.
stress_messages() {
    local common=(rds-stress --transport verbs --wait "$1" -p "$(next_port)")
    serve "${common[@]}"
    client "${common[@]}" -s "$(addr 2)" -t 1 -d 64 -q "$2" -a "$2" -T 3 --json |
        jq -s 'last.requests_per_s * 4'
}

# perftest MODE BYTES COLUMN PROGRAM [OPTION...]: prints that column of its result.
perftest() {
    local command=("${@:4}" --rdma_cm --CPU-freq --size $(($2 + HEADER_BYTES)) --port "$(next_port)")
    [[ $1 == poll ]] || command+=(--events)
    serve "${command[@]}"
    sleep 0.3 # It announces itself just before it listens.
    client "${command[@]}" "$(addr 2)" |
        awk -v column="$3" 'found {print $column; exit} /#bytes/ {found = 1}'
}

# Its t_typical is the median of half round trips.
perftest_round_trip() {
    perftest "$1" "$2" 5 ib_send_lat --iters 1000 | jq '. * 2'
}

# With -b its rate, in millions, is the sum of both directions.
perftest_messages() {
    perftest "$1" "$2" 5 ib_send_bw -b --noPeak --iters 10000 | jq '. * 1e6'
}
