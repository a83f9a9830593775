# The row for rds-info --fabric, on simulated fat trees of 1,024 hosts.

# shellcheck source=scripts/lib/ibsim.bash
source "$ROOT/scripts/lib/ibsim.bash"

row_fabric() {
    need ibsim
    compare_scans "two tiers" 1 32 32 32 0
    compare_scans "three tiers" 16 8 8 8 8
}

# await_text FILE TEXT
await_text() {
    local deadline=$((SECONDS + RUN_DEADLINE))
    until grep -qsF "$2" "$1"; do
        ((SECONDS < deadline)) || die "$1 never said '$2'"
        sleep 0.1
    done
}

# compare_scans TITLE SHAPE...: in a subshell, whose end stops the simulator.
compare_scans() (
    export IBSIM_SOCKNAME=urds-bench-$BASHPID SIM_HOST=node0
    cd "$(mktemp -d -p "$WORK")" || exit
    fat_tree "${@:2}" >net
    "${IBSIM[@]}" -n net >ibsim.log 2>&1 </dev/null &
    started=($!)
    trap 'kill -KILL "${started[@]}"; wait "${started[@]}" 2>/dev/null || true' EXIT
    await_text ibsim.log "simulator ready"
    opensm_command "$PWD"
    "${OPENSM[@]}" >/dev/null 2>&1 &
    started+=($!)
    await_text opensm.log "SUBNET UP"
    compare "ibsim: rds-info --fabric, 1,024 hosts in $1" ms '<=' 1 \
        our_scan "ibnetdiscover, iblinkinfo and ibqueryerrors" their_scans
)

# milliseconds_of COMMAND...
milliseconds_of() {
    local began=$EPOCHREALTIME
    "$@" >/dev/null || return
    awk -v began="$began" -v ended="$EPOCHREALTIME" 'BEGIN {print (ended - began) * 1000}'
}

simulated() {
    timeout "$RUN_DEADLINE" ibsim-run "$@" 2>>scans.log
}

our_scan() {
    milliseconds_of simulated "$BUILD/bin/rds-info" --fabric
}

# ibqueryerrors exits 1 if any counter is above 0.
three_scans() {
    simulated ibnetdiscover && simulated iblinkinfo && { simulated ibqueryerrors || (($? == 1)); }
}

their_scans() {
    milliseconds_of three_scans
}
