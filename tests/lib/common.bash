# Loaded by tests that run on this host. Each runs in a network namespace of its own, with lo up
# and a private RDS_STATE_DIR, so it can use any port and add any address. The programs of $BUILD
# are first on PATH. Next is tests/lib/bin, whose as_user runs a command without privileges.

# shellcheck source=tests/lib/base.bash
source "${BASH_SOURCE[0]%/*}/base.bash"

# A shell cannot move itself, so the process that bats started for this test starts over, inside.
restart_in_own_network() {
    local command flags=-n
    mapfile -d '' command </proc/$$/cmdline
    ((EUID == 0)) || flags=-Urn
    rmdir "$BATS_TEST_TMPDIR"
    ISOLATED_TEST=$$ REAL_UID=$EUID exec unshare "$flags" "${command[@]}"
}

if [[ $0 == */bats-exec-test ]]; then
    [[ ${ISOLATED_TEST-} == "$$" ]] || restart_in_own_network
    ip link set lo up
    export RDS_STATE_DIR=$BATS_TEST_TMPDIR/state
    mkdir -m 1777 "$RDS_STATE_DIR"
    chmod a+x "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR/test" "$BATS_TEST_TMPDIR"
fi
: "${BATS_TEST_TIMEOUT:=120}"

declare -gA PID=()

# For ASAN_OPTIONS, in a test that measures memory: ASan otherwise keeps freed blocks, and their stacks.
export ASAN_OPTIONS=${ASAN_OPTIONS-}
# shellcheck disable=SC2034
FORGET_FREED_MEMORY=:quarantine_size_mb=0:thread_local_quarantine_size_kb=0:malloc_context_size=0

# start NAME COMMAND...: runs a program in the background, in a process group of its own, with the
# usual signal actions. Its id is ${PID[NAME]}, and it writes to the files `log NAME [err]`.
start() {
    local name=$1
    shift
    : >"$(log "$name")"
    setsid env --default-signal "$@" </dev/null >>"$(log "$name")" 2>"$(log "$name" err)" 3>&- 4>&- &
    PID[$name]=$!
}

log() {
    echo "$BATS_TEST_TMPDIR/$1.${2:-out}"
}

has_ended() {
    ! kill -0 "${PID[$1]}" 2>/dev/null
}

# signal NAME SIGNAL
signal() {
    kill -s "$2" "${PID[$1]}"
}

exit_status_of() {
    wait "${PID[$1]}"
}

# start_rdsd [OPTION...]: returns once it is ready.
start_rdsd() {
    start rdsd rdsd "$@"
    wait_for_output rdsd .
}

# start_faulty FAULT NUMBER: tests/helpers/faulty_responder.c in the place of rdsd, as the job "faulty".
start_faulty() {
    start faulty "$BUILD/tests/faulty_responder" "$@"
    wait_for_output faulty ready
}

# counter NAME: its value in rds-info -c.
counter() {
    rds-info -c | awk -v name="$1" '$1 == name { print $2 }'
}

# Kills all that `start` began, with its children, and prints the logs for bats to show on failure.
stop_all() {
    local name
    for name in "${!PID[@]}"; do
        kill -KILL -- "${PID[$name]}" "-${PID[$name]}" 2>/dev/null || true
        wait "${PID[$name]}" 2>/dev/null || true
        tail -v -n 20 "$(log "$name")" "$(log "$name" err)"
    done
    PID=()
}

# A file that defines a teardown of its own calls stop_all from it.
teardown() {
    stop_all
}
