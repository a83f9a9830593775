# Comparisons over verbs, between two nodes. Each function row_NAME prints rows of the table.
# Sizes are our payloads; perftest gets our header on top, so both put equal bytes on the wire.

HEADER_BYTES=48
RUN_SECONDS=2
# shellcheck disable=SC2034 # scripts/bench reads it
VERBS_ROWS=(latency default_latency rate bytes requests tasks paired kernel_ping kernel_pack)

MODES+=([ping_round_trip]="spin sleep" [stress]="spin sleep" [kernel_round_trip]="spin sleep"
    [kernel_requests]="spin sleep${STOCK:+ stock}"
    [perftest_round_trip]="poll events" [perftest_messages]="poll events" [perftest_bytes]="poll events"
    [perftest_requests]="poll events" [perftest_large_bytes]="poll events")

row_latency() {
    noisy compare "$FABRIC: median round trip of 64 bytes" us '<=' 1.15 \
        "ping_round_trip 64" "twice ib_send_lat" "perftest_round_trip 64"
}

row_default_latency() {
    noisy compare "$FABRIC: median round trip of 64 bytes, default options" us '<=' 1.1 \
        "default_round_trip 64" "twice ib_send_lat -e" "perftest_sleeping_round_trip 64"
}

row_rate() {
    compare "$FABRIC: 64-byte messages, both directions" /s '>=' 0.8 \
        "stress 4 -d 64 -q 64 -a 64" "ib_send_bw -b" "perftest_messages 64"
}

row_bytes() {
    noisy compare "$FABRIC: bytes sent, -o -q 64K -d 16" B/s '>=' 0.95 \
        "stress 65536 -o -q 64K -d 16" ib_send_bw "perftest_bytes ib_send_bw"
    noisy compare "$FABRIC: bytes sent, -o -q 1M -d 16" B/s '>=' 0.95 \
        "stress 1048576 -o -q 1M -d 16" ib_send_bw perftest_large_bytes
    compare "$FABRIC: bytes written, -o -D 64K -M 2 -d 16" B/s '>=' 0.8 \
        "stress 65536 -o -q 64 -D 64K -M 2 -d 16" ib_write_bw "perftest_write_bytes"
}

row_kernel_ping() {
    load_kernel_rds
    noisy compare "$FABRIC: median round trip of an empty ping" us '<=' 0.2 \
        "ping_round_trip 0" "kernel RDS" kernel_round_trip
}

# against_ceiling BYTES OPTION...: the peer does nothing but post one send of that size for each message,
# on one queue pair. Soft-RoCE acknowledges each send with a packet, so no program can do much better.
against_ceiling() {
    compare "$FABRIC: requests, ${*:2}" /s '>=' 0.95 "stress 1 ${*:2}" "ib_send_bw -b / 4" "perftest_requests $1"
}

# The peer has 128 sends under way, so the second row shows how much of any gap is due to the depth.
row_requests() {
    noisy against_ceiling 64 -t 1 -d 32 -q 64 -a 64
    against_ceiling 64 -t 1 -d 128 -q 64 -a 64
}

# Its 2,048 open requests take about two seconds to go round once. 544 is the mean of the default sizes.
row_tasks() {
    RUN_SECONDS=6 against_ceiling 544 -t 16 -d 4
}

row_paired() {
    AS_USER=1 RUNS=1 bound "$FABRIC: links of a run of -t 64 --paired that passes, as an ordinary user" links \
        '>=' 64 paired_links
}

row_kernel_pack() {
    local options="-t 1 -d 256 -q 64 -a 64"
    load_kernel_rds
    compare "$FABRIC: requests, $options --pack" /s '>=' 10 "stress 1 $options --pack" "kernel RDS" "kernel_requests $options"
}

ping_median() {
    client rds-ping -f -q --max-loss 0 --json "$@" "$SERVER" | jq -s 'last.rtt_us.p50'
}

ping_round_trip() {
    serve_pings --transport verbs --wait "$1"
    ping_median --transport verbs --wait "$1" -c 1000 -s "$2"
}

default_round_trip() {
    serve_pings
    client rds-ping -f -q --max-loss 0 --json -c 1000 -s "$2" "$SERVER" |
        jq -s 'last | select(.path.transport == "verbs").rtt_us.p50'
}

kernel_round_trip() {
    stop_server
    ping_median --transport kernel --wait "$1" -c 300
}

# stress_requests TRANSPORT MODE OPTION...: 16 tasks that spin on one emulated CPU can keep each other
# waiting for longer than the usual --max-outage.
stress_requests() {
    local common=(rds-stress --transport "$1" --wait "$2" -p "$(next_port)")
    serve "${common[@]}"
    client "${common[@]}" -s "$SERVER" -T "$RUN_SECONDS" --max-outage 60 --json "${@:3}" | jq -s 'last.requests_per_s'
}

# stress MODE FACTOR OPTION...: so many for each request. Each side sends requests and answers the
# other's, so one side's request stands for four messages.
stress() {
    stress_requests verbs "$1" "${@:3}" | jq ". * $2"
}

paired_links() {
    local common=(rds-stress -p "$(next_port)")
    next_port >/dev/null # Its tasks need two runs' worth of ports.
    serve "${common[@]}"
    client "${common[@]}" -s "$SERVER" -t 64 --paired -v -T "$RUN_SECONDS" --json |
        jq -s 'last | select(.path.transport == "verbs").sides[0].links'
}

kernel_requests() {
    if [[ $1 == stock ]]; then
        local common=("$(newest_stock)/rds-stress" -p "$(next_port)")
        serve stdbuf -oL "${common[@]}"
        client "${common[@]}" -s "$SERVER" -T "$RUN_SECONDS" -z "${@:2}" | awk '/average/ {print $2}'
    else
        stress_requests kernel "$@"
    fi
}

# perftest MODE BYTES COLUMN PROGRAM [OPTION...]: prints that column of its result.
perftest() {
    local command=("${@:4}" --rdma_cm --CPU-freq --size $(($2 + HEADER_BYTES)) --port "$(next_port)")
    [[ $1 != events ]] || command+=(--events)
    serve stdbuf -oL "${command[@]}"
    sleep 0.3 # It announces itself just before it listens.
    client "${command[@]}" "$SERVER" |
        awk -v column="$3" 'found {print $column; exit} /#bytes/ {found = 1}'
}

# Its t_typical is the median of half round trips.
perftest_round_trip() {
    perftest "$1" "$2" 5 ib_send_lat --iters 1000 | jq '. * 2'
}

perftest_sleeping_round_trip() {
    perftest_round_trip events "$2"
}

# With -b its rate, in millions, is the sum of both directions.
perftest_messages() {
    perftest "$1" "$2" 5 ib_send_bw -b --noPeak --iters 10000 | jq '. * 1e6'
}

perftest_requests() {
    perftest_messages "$@" | jq '. / 4'
}

perftest_bytes() {
    perftest "$1" 65536 4 "$2" --noPeak --tx-depth 16 --iters 400 | jq '. * 1048576'
}

perftest_large_bytes() {
    perftest "$1" 1048576 4 ib_send_bw --noPeak --tx-depth 16 --iters 40 | jq '. * 1048576'
}

# ib_write_bw refuses --events.
perftest_write_bytes() {
    perftest_bytes poll ib_write_bw
}
