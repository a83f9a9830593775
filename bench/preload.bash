# The same unchanged program under urds-run and on kernel RDS, between the nodes of the verbs rows.

# shellcheck source=scripts/lib/qperf.bash
source "$ROOT/scripts/lib/qperf.bash"

VERBS_ROWS+=(preload_latency preload_rate ${STOCK:+preload_stress})

# rc_lat is the same exchange on a bare queue pair, so it is the least that any RDS over RC can take.
row_preload_latency() {
    load_kernel_rds
    compare "$FABRIC: urds-run qperf rds_lat" us '<=' 0.6 \
        "qperf_latency urds rds_lat" "kernel RDS" "qperf_latency kernel rds_lat"
    compare "$FABRIC: urds-run qperf rds_lat, against bare verbs" us '<=' 1.1 \
        "qperf_latency urds rds_lat" "qperf rc_lat" "qperf_latency kernel -cm1 rc_lat"
}

row_preload_rate() {
    load_kernel_rds
    compare "$FABRIC: urds-run qperf rds_bw, 64 bytes" /s '>=' 5 \
        "qperf_rate urds" "kernel RDS" "qperf_rate kernel"
}

row_preload_stress() {
    load_kernel_rds
    compare "$FABRIC: urds-run stock rds-stress -t 1 -d 32" /s '>=' 1.4 \
        "stock_requests urds" "kernel RDS" "stock_requests kernel"
}

# launcher urds|kernel: prints the words that go before the program.
launcher() {
    [[ $1 == kernel ]] || echo urds-run --transport verbs
}

# qperf_figure STACK NAME OPTION...: with -uu it gives times in ns, and rates with no prefix.
qperf_figure() {
    local common
    read -ra common <<<"$(launcher "$1") qperf -lp $(next_port)"
    serve sh -c 'echo starting; exec "$@"' sh "${common[@]}"
    qperf_client client "${common[@]}" "$SERVER" -ws 30 -to 30 -t "$RUN_SECONDS" -uu -v "${@:3}" |
        awk -v name="$2" '$1 == name { print $3 }'
}

qperf_latency() {
    qperf_figure "$2" latency "${@:3}" | jq '. / 1000'
}

qperf_rate() {
    qperf_figure "$2" msg_rate -m 64 rds_bw
}

stock_requests() {
    local common
    read -ra common <<<"$(launcher "$2")"
    common+=("$(newest_stock)/rds-stress" -p "$(next_port)")
    serve stdbuf -oL "${common[@]}"
    client "${common[@]}" -s "$SERVER" -T "$RUN_SECONDS" -z -t 1 -d 32 | awk '/average/ { print $2 }'
}
