# The cost of rdsd --probe with 4,096 hosts in its list, over UDP on loopback. One node runs with the
# 8 peers that it watches and the 8 that watch it, so it sends and answers what it would in a full mesh.
# Its visits go to hosts that refuse them.

MESH_NODE=127.1.0.1
MESH_SECONDS=30

row_mesh() {
    local few many
    mesh_measure 63 >"$WORK/mesh-few"
    mesh_measure 4095 >"$WORK/mesh-many"
    few=$(mesh_figure few probes)
    many=$(mesh_figure many probes)
    row_of_pairs "mesh over UDP: probes that a node sends with 4,096 hosts" /s '<=' 1.02 only "64 hosts" only <<<"[$many, $few]"
    RUNS=1 bound "mesh over UDP: rdsd with 4,096 hosts" "% of a CPU" '<=' 1 mesh_figure many cpu
    RUNS=1 bound "mesh over UDP: its peak memory" MiB '<=' 32 mesh_figure many memory
    RUNS=1 bound "mesh over UDP: its series of the mesh" series '<=' 191 mesh_figure many series
    RUNS=1 bound "mesh over UDP: until all 8 watchers see a dead port" s '<=' 5 mesh_figure many detection
}

mesh_figure() {
    awk -v name="$2" '$1 == name { print $2 }' "$WORK/mesh-$1"
}

# mesh_measure LAST: lists hosts 0 to LAST, and prints each figure after its name. It has a network
# namespace of its own, in which it may drop packets.
mesh_measure() {
    if (($1 < 256)); then echo "127.1.0.[0-$1]"; else echo "127.1.[0-$(($1 / 256))].[0-255]"; fi >"$WORK/mesh-hosts"
    ROOT=$ROOT BUILD=$BUILD WORK=$WORK timeout "$((RUN_DEADLINE + MESH_SECONDS))" unshare -Urn \
        bash -euo pipefail -c "source \"\$ROOT/bench/mesh.bash\" && mesh_run"
}

mesh_page() {
    curl -sSf --noproxy '*' --max-time 10 "http://$1:9636/metrics"
}

# mesh_await ADDRESS REGEX
mesh_await() {
    until [[ $(mesh_page "$1" 2>/dev/null) =~ $2 ]]; do sleep 0.1; done
}

# Prints the time, the probes sent and the nanoseconds of CPU so far.
mesh_reading() {
    echo "$EPOCHREALTIME" \
        "$(mesh_page "$MESH_NODE" | awk '/^urds_probes_sent_total|^urds_probe_visit_probes_total/ { n += $2 } END { print n }')" \
        "$(awk '{ ns += $1 } END { printf "%.0f", ns }' "/proc/$1"/task/*/schedstat)"
}

mesh_run() {
    local address node before began neighbours
    ip link set lo up
    trap 'kill $(jobs -p); wait' EXIT
    mapfile -t neighbours < <("$BUILD/bench/ring" "$WORK/mesh-hosts" "$MESH_NODE")
    for address in "${neighbours[@]}" "$MESH_NODE"; do
        "$BUILD/bin/rdsd" --transport tcp --address "$address" --probe "$WORK/mesh-hosts" --metrics "$address:9636" >/dev/null &
    done
    node=$!
    for address in "${neighbours[@]::8}"; do mesh_await "$address" "urds_probe_up\{peer=\"$MESH_NODE\"[^}]*\} 1"; done
    sleep 3
    before=$(mesh_reading "$node")
    sleep $((MESH_SECONDS / 3)) && mesh_page "$MESH_NODE" >/dev/null
    sleep $((MESH_SECONDS / 3)) && mesh_page "$MESH_NODE" >/dev/null
    sleep $((MESH_SECONDS / 3))
    awk '{ print "probes", ($5 - $2) / ($4 - $1); print "cpu", ($6 - $3) / ($4 - $1) / 1e7 }' <<<"$before $(mesh_reading "$node")"
    awk '$1 == "VmHWM:" { print "memory", $2 / 1024 }' "/proc/$node/status"
    echo series "$(mesh_page "$MESH_NODE" | grep -c ^urds_probe)"

    began=$EPOCHREALTIME
    nft "add table ip faults; add chain ip faults in { type filter hook input priority 0; }; add rule ip faults in ip daddr $MESH_NODE drop"
    for address in "${neighbours[@]::8}"; do mesh_await "$address" "urds_probe_up\{peer=\"$MESH_NODE\"[^}]*\} 0"; done
    awk '{ print "detection", $2 - $1 }' <<<"$began $EPOCHREALTIME"
}
