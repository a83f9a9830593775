# Loaded by every file in tests/lab. One lab boots for the file, and tests drive it from the host.
# Set LAB_OPTIONS=(-n 3 -l 2) after the load for another shape. The helpers that common.bash also
# has work the same way here.

# shellcheck source=tests/lib/base.bash
source "${BASH_SOURCE[0]%/*}/base.bash"
# shellcheck source=scripts/lib/lab-address.bash
source "$ROOT/scripts/lib/lab-address.bash"
# shellcheck source=scripts/lib/stock.bash
source "$ROOT/scripts/lib/stock.bash"

export LAB_DIR=$BATS_FILE_TMPDIR/lab
export LAB_OWNER=${LAB_OWNER:-$$} # The lab ends with this file's process, even if that is killed.
LAB_OPTIONS=()
: "${BATS_TEST_TIMEOUT:=300}" "${POLL_INTERVAL:=0.1}"

lab() {
    "$ROOT/scripts/lab" "$@"
}

# on [-u] NODE COMMAND...
on() {
    lab on "$@"
}

# start [-u] NODE NAME COMMAND...
start() {
    lab start "$@"
}

log() {
    echo "$LAB_DIR/jobs/$1/${2:-out}"
}

pid_of() {
    wait_until 60 test -s "$(log "$1" pid)" && cat "$(log "$1" pid)"
}

has_ended() {
    [[ -s $(log "$1" status) ]]
}

signal() {
    lab signal "$@"
}

exit_status_of() {
    return "$(<"$(log "$1" status)")"
}

# start_rdsd [-u] NODE [OPTION...]: the job is named rdsdNODE. Returns once it is ready.
start_rdsd() {
    local user=()
    [[ $1 != -u ]] || { user=(-u) && shift; }
    start "${user[@]}" "$1" "rdsd$1" rdsd "${@:2}"
    wait_for_output "rdsd$1" .
}

# Kills every job, and forgets what their endpoints published. Prints the logs for bats to show.
stop_all() {
    local ready
    tail -v -n 20 "$LAB_DIR"/jobs/*/{out,err} 2>/dev/null || true
    lab stop
    for ready in "$LAB_DIR"/node*.ready; do
        ready=${ready##*/node}
        on "${ready%.ready}" 'rm -rf /dev/shm/*'
    done
}

# A file that defines one of these three itself calls the same things from it.
setup_file() {
    lab up "${LAB_OPTIONS[@]}"
}

teardown() {
    stop_all
}

teardown_file() {
    lab down
}
