# Loaded after common.bash by tests on a simulated InfiniBand fabric. The simulator's sockets belong
# to the test's network namespace. scripts/lib/ibsim.bash describes the fat trees.

# shellcheck source=scripts/lib/ibsim.bash
source "$ROOT/scripts/lib/ibsim.bash"

export SIM_HOST=node0

# simulate FILE: starts the simulator, with no subnet manager.
simulate() {
    cd "$BATS_TEST_TMPDIR" || return
    mkfifo console
    # shellcheck disable=SC2016 # for the inner shell
    start ibsim sh -c 'exec "$@" <>console' sh "${IBSIM[@]}" "$1"
    wait_for_output ibsim 'simulator ready'
    wait_until 60 grep -q '@sim:ctl' /proc/net/unix
}

count_of() {
    grep -soF -- "$2" "$1" | wc -l
}

has_more_than() {
    (($(count_of "$1" "$2") > $3))
}

# plant COMMAND...: gives each to the simulator's console, and waits for its next prompt.
plant() {
    local command prompts
    for command; do
        prompts=$(count_of "$(log ibsim)" 'sim> ')
        echo "$command" >console
        wait_until 60 has_more_than "$(log ibsim)" 'sim> ' "$prompts"
    done
}

# start_manager HOST [OPTION...]: returns once it has set the subnet up.
start_manager() {
    opensm_command "$BATS_TEST_TMPDIR/sm-$1"
    SIM_HOST=$1 start "sm-$1" "${OPENSM[@]}" "${@:2}"
    wait_until 300 grep -qs 'SUBNET UP' "sm-$1/opensm.log"
}

# Makes node0's manager find what has changed.
sweep() {
    local sweeps
    sweeps=$(count_of sm-node0/opensm.log 'SUBNET UP')
    signal sm-node0 HUP
    wait_until 300 has_more_than sm-node0/opensm.log 'SUBNET UP' "$sweeps"
}

# start_fabric [OPENSM_OPTION...]: from the simulator's file on standard input.
start_fabric() {
    cat >"$BATS_TEST_TMPDIR/net"
    simulate net
    start_manager node0 "$@"
}

# Four leaves of four hosts, and two spines. A leaf's ports 5 and 6 lead to spine0 and spine1.
small_tree() {
    fat_tree 1 4 4 2 0 "$@"
}

# set_rate RATE NODE PORT NODE PORT: a filter that changes one link of the simulator's file.
set_rate() {
    sed -E "/\"($2\"\[$3|$4\"\[$5)\]/s/[^ ]+\$/$1/"
}

# info STATUS OPTION...: runs rds-info on the fabric.
info() {
    run "-$1" --separate-stderr ibsim-run rds-info "${@:2}"
}

# assert_failures EXPECTED...: the failing findings of $output are just these, in any order. Each is
# such as "link errors leaf2:5 spine0:3".
assert_failures() {
    assert_findings true "$@"
}

# assert_findings true|false EXPECTED...: the same for those that fail, or for the notes.
# shellcheck disable=SC2154 # run sets $output
assert_findings() {
    assert_equal "$(tail -n 1 <<<"$output" | jq -r --argjson fails "$1" '.findings[] | select(.fails == $fails) |
        [.kind, .fault, (.ends[]? | [.name, .port // empty] | join(":"))] | join(" ")' | sort)" \
        "$(printf '%s\n' "${@:2}" | sort)"
}

# assert_detail FAULT TEXT: some finding with that fault says so.
assert_detail() {
    assert_contains "$(tail -n 1 <<<"$output" | jq -r --arg fault "$1" '.findings[] | select(.fault == $fault).detail')" "$2"
}
