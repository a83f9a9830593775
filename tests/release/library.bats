# A program that was linked with the release's shared library runs on today's.

load ../lib/common
load ../lib/release

setup() {
    need_release
}

on_new_library() {
    LD_LIBRARY_PATH=$NEW/lib "$@"
}

@test "the release's example runs on today's shared library" {
    assert_contains "$(on_new_library ldd "$OLD/shared/hello")" "$NEW/lib/liburds.so.0"
    run -0 --separate-stderr on_new_library timeout 30 "$OLD/shared/hello"
    assert_contains "$output" "says: hello over urds"
    assert_equal "$stderr" ""
}

@test "the release's conformance suite passes on today's shared library" {
    for transport in shm tcp; do
        start $transport env LD_LIBRARY_PATH="$NEW/lib" "$OLD/shared/conformance" $transport 127.0.0.1
    done
    for transport in shm tcp; do
        finish $transport 100
        ((status == 0)) || fail "$transport:" "$stderr"
    done
}
