# The two nodes of the verbs rows: lab guests, or this host and a peer that ssh reaches.
# serve COMMAND... starts a program on the second node, and returns at its first line.
# One that buffers its output needs `stdbuf -oL` before it.
# on_first_node COMMAND... runs one on the first. In the lab both run as root, unless AS_USER is set.
# shellcheck disable=SC2317,SC2034 # the measures call these functions and read these names

use_lab() {
    FABRIC=Soft-RoCE SERVER=$(addr 2) SERVER_OUTPUT=$LAB_DIR/jobs/server
    "$ROOT/scripts/lab" up -t 3600
    on_first_node() { "$ROOT/scripts/lab" on ${AS_USER:+-u} 1 "$@"; }
    stop_server() { "$ROOT/scripts/lab" stop; }
    start_server() { "$ROOT/scripts/lab" start ${AS_USER:+-u} 2 server "$@"; }
    load_kernel_rds() {
        "$ROOT/scripts/lab" on 1 modprobe rds_rdma
        "$ROOT/scripts/lab" on 2 modprobe rds_rdma
    }
}

# The peer has our build folder at the same path, or at $PEER_BUILD. Its server ends when our input to it does.
use_host() {
    FABRIC="verbs to $1" SERVER=$1 SERVER_OUTPUT=$WORK
    on_first_node() { PATH=$BUILD/bin:$PATH "$@"; }
    stop_server() {
        [[ ! -s $WORK/holder ]] || kill "$(<"$WORK/holder")" 2>/dev/null || true
        : >"$WORK/holder"
        timeout 10 flock "$WORK/server.lock" true
    }
    start_server() {
        local folder=${PEER_BUILD:-$BUILD}
        # One line, since bash quotes a newline in a way that other login shells cannot read.
        local script="PATH=${folder@Q}/bin:\$PATH; ${*@Q} </dev/null & server=\$!; "
        script+="{ read -r _; kill \$server; } <&0 &>/dev/null & wait \$server"
        : >"$WORK/out"
        rm -f "$WORK/ended"
        # shellcheck disable=SC2016 # the inner shell writes its own id
        sh -c 'echo $$ >"$0"; exec sleep "$1"' "$WORK/holder" $((2 * RUN_DEADLINE)) 2>/dev/null |
            flock "$WORK/server.lock" sh -c '"$@"; : >"$0"' "$WORK/ended" \
                "${RSH:-ssh}" "$SERVER" "bash -c ${script@Q}" >"$WORK/out" 2>"$WORK/err" &
    }
    # A host has room for one rdsd, and many run one as a service.
    if on_first_node rds-ping --transport verbs -c 1 -W 5 "$SERVER" &>/dev/null; then
        echo "The rdsd that already runs on $SERVER answers the pings." >&2
        serve_pings() { stop_server; }
    fi
    load_kernel_rds() {
        [[ -d /sys/module/rds_rdma ]] || die "load rds_rdma on both hosts, or name only the rows without kernel RDS"
    }
}

serve() {
    local deadline=$((SECONDS + RUN_DEADLINE))
    stop_server
    start_server "$@"
    until [[ -s $SERVER_OUTPUT/out ]]; do
        if [[ -e $SERVER_OUTPUT/ended && ! -s $SERVER_OUTPUT/out ]] || ((SECONDS >= deadline)); then
            die "$1 did not start on $SERVER: $(<"$SERVER_OUTPUT/err")"
        fi
        sleep 0.1
    done
}

# serve_pings OPTION...
serve_pings() {
    serve rdsd "$@"
}

# client COMMAND...: prints its output only if it succeeded.
client() {
    local output
    output=$(on_first_node timeout -k 1 "$RUN_DEADLINE" "$@") ||
        die "$* failed with status $?: $(tail -n 3 <<<"$output")"
    echo "$output"
}
