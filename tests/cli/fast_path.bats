# valgrind cannot run a program built with a sanitizer.
# bats file_tags=unsanitized

load ../lib/common

setup() {
    # shellcheck source=bench/callgrind.bash
    source "$ROOT/bench/callgrind.bash"
}

# Every allocation, lock and system call goes through the C library. This sets $outside to the
# instructions spent anywhere but in our own code and memcpy, over $messages messages.
count_over() {
    messages=$(profile "$BATS_TEST_TMPDIR/profile" "$1" 1 8 2000)
    functions_in "$BATS_TEST_TMPDIR/profile" >"$BATS_TEST_TMPDIR/functions"
    grep -q ':urds_send$' "$BATS_TEST_TMPDIR/functions"
    grep -vE 'rds/|/usr/include/|memcpy' "$BATS_TEST_TMPDIR/functions" | tee "$BATS_TEST_TMPDIR/outside"
    outside=$(awk '{sum += $1} END {print sum + 0}' "$BATS_TEST_TMPDIR/outside")
}

# The control thread may stand in once as the count begins, and the next message may then ring a
# bell. So the bound is not 0, but it is below one call in 200 messages.
@test "steady traffic over shm makes no allocation, lock or system call" {
    count_over shm
    ((outside * 10 < messages))
}

@test "steady traffic over verbs makes no allocation, lock or system call of ours" {
    count_over verbs
    ((outside * 10 < messages))
}

@test "the same count sees the system calls that tcp must make" {
    count_over tcp
    ((outside > messages * 10))
}

# costs_less_than LIMIT TRANSPORT BYTES ROUNDS: instructions for a send and its receive, one at a time.
costs_less_than() {
    local cost
    cost=$(WORK=$BATS_TEST_TMPDIR instructions only "$2" 1 1 "$3" "$4")
    jq -en "$cost > 0 and $cost < $1" >/dev/null || fail "$3 bytes over $2 took $cost instructions"
}

@test "short messages of any length take under 300 instructions on the null provider" {
    local bytes
    for bytes in 0 16 64 200; do
        costs_less_than 300 verbs "$bytes" 2000
    done
}

# The widest move of a copy is 64 bytes, so one copy alone would take 16,384 instructions.
@test "1 MiB by reserve and borrow takes under 5,000 instructions, and so is never copied" {
    costs_less_than 5000 verbs 1048576 20
    costs_less_than 5000 shm 1048576 20
}
