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
