# What tests on this host (common.bash) and in the lab (lab.bash) share.

bats_require_minimum_version 1.5.0

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../..")
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
export ROOT BUILD BIN=$BUILD/bin
# Where scripts/test unpacks the packages that it does not install. promtool is among them.
export UNPACKED_IN=${XDG_CACHE_HOME:-$HOME/.cache}/urds
export PATH=$BIN:$ROOT/tests/lib/bin:$PATH:/usr/sbin:/sbin:$UNPACKED_IN/test/usr/bin
unset RDS_TRANSPORT

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

now_ms() {
    local microseconds=${EPOCHREALTIME//[!0-9]/}
    echo $((microseconds / 1000))
}

# wait_until SECONDS COMMAND...: repeats the command until it succeeds.
wait_until() {
    local seconds=$1 deadline
    deadline=$(($(now_ms) + seconds * 1000))
    shift
    until "$@"; do
        (($(now_ms) < deadline)) || fail "still false after $seconds s: $*" || return
        sleep "${POLL_INTERVAL:-0.05}"
    done
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "but got:  $1"
}

# assert_json FILTER [TEXT]: the filter is true of the array of all JSON Lines in TEXT or $output.
assert_json() {
    local text=${2-$output}
    jq -Rne "[inputs | fromjson] | ($1) == true" <<<"$text" >/dev/null ||
        fail "expected to be true: $1" "of: $text"
}

# assert_summary FILTER [TEXT]: the last JSON line is a summary, and the filter is true of it.
assert_summary() {
    assert_json "last | .type == \"summary\" and ($1)" "${2-$output}"
}

# assert_only_link END END: the summary in $output has one finding that fails, and it names that link.
assert_only_link() {
    assert_summary ".verdict == \"fail\" and (.suspects // []) == [] and ([.findings[] | select(.fails) |
        [.kind, .fault, .hosts, ([.ends[]?.name] | sort)]] == [[\"link\", \"lossy\", [], ([\"$1\", \"$2\"] | sort)]])"
}

# prints_json FILTER COMMAND...: the command succeeds, and the filter is true of its JSON Lines.
prints_json() {
    local rows
    rows=$("${@:2}") && jq -es "$1" <<<"$rows" >/dev/null
}

# wait_for_output NAME REGEX [SECONDS]
wait_for_output() {
    wait_until "${3:-60}" grep -Eq -- "$2" "$(log "$1")"
}

# finish NAME [SECONDS]: waits for the end, and sets $status, $output, $lines and $stderr like `run`.
# shellcheck disable=SC2034
finish() {
    wait_until "${2:-60}" has_ended "$1" || return
    status=0
    exit_status_of "$1" || status=$?
    output=$(<"$(log "$1")")
    stderr=$(<"$(log "$1" err)")
    mapfile -t lines <"$(log "$1")"
}

# succeeds NAME...: each ends with status 0, and with nothing on stderr.
succeeds() {
    local name
    for name; do
        finish "$name"
        assert_equal "$status: $stderr" "0: "
    done
}
