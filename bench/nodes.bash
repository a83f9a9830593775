# The two nodes of the verbs rows: lab guests, or this host and a peer that ssh reaches.
# serve COMMAND... starts a program on the second node, and returns at its first line.
# One that buffers its output needs `stdbuf -oL` before it.
# on_first_node COMMAND... runs one on the first.
# shellcheck disable=SC2317,SC2034 # the measures call these functions and read these names

use_lab() {
    FABRIC=Soft-RoCE SERVER=$(addr 2) SERVER_OUTPUT=$LAB_DIR/jobs/server
    "$ROOT/scripts/lab" up -t 3600
    on_first_node() { "$ROOT/scripts/lab" on 1 "$@"; }
    stop_server() { "$ROOT/scripts/lab" stop; }
    start_server() { "$ROOT/scripts/lab" start 2 server "$@"; }
    load_kernel_rds() {
        "$ROOT/scripts/lab" on 1 modprobe rds_rdma
        "$ROOT/scripts/lab" on 2 modprobe rds_rdma
    }
}

# The peer needs this checkout, built, at the same path. Its server ends when our input to it does.
use_host() {
    FABRIC="verbs to $1" SERVER=$1 SERVER_OUTPUT=$WORK
    on_first_node() { PATH=$BUILD/bin:$PATH "$@"; }
    stop_server() {
        [[ ! -s $WORK/holder ]] || kill "$(<"$WORK/holder")" 2>/dev/null || true
        : >"$WORK/holder"
        timeout 10 flock "$WORK/server.lock" true
    }
    start_server() {
        local script="PATH=${BUILD@Q}/bin:\$PATH; ${*@Q} </dev/null & read -r _; kill \$! 2>/dev/null; wait"
        : >"$WORK/out"
        # shellcheck disable=SC2016 # the inner shell writes its own id
        sh -c 'echo $$ >"$0"; exec sleep "$1"' "$WORK/holder" $((2 * RUN_DEADLINE)) 2>/dev/null |
            flock "$WORK/server.lock" "${RSH:-ssh}" "$SERVER" "bash -c ${script@Q}" >"$WORK/out" 2>"$WORK/err" &
    }
    load_kernel_rds() {
        [[ -d /sys/module/rds_rdma ]] || die "load rds_rdma on both hosts, or name only the rows without kernel RDS"
    }
}

serve() {
    local deadline=$((SECONDS + RUN_DEADLINE))
    stop_server
    start_server "$@"
    until [[ -s $SERVER_OUTPUT/out ]]; do
        ((SECONDS < deadline)) || die "$1 did not start: $(<"$SERVER_OUTPUT/err")"
        sleep 0.1
    done
}

# client COMMAND...: prints its output only if it succeeded.
client() {
    local output
    output=$(on_first_node timeout -k 1 "$RUN_DEADLINE" "$@") ||
        die "$* failed with status $?: $(tail -n 3 <<<"$output")"
    echo "$output"
}
