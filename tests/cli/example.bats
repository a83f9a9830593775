load ../lib/common

@test "the example prints the message that one endpoint sent to another" {
    run -0 --separate-stderr timeout 30 "$BUILD/examples/hello"
    assert_contains "${output,,}" hello
    assert_equal "$stderr" ""
}

@test "the example is under 60 lines, and needs no header of ours but urds.h" {
    (($(wc -l <"$ROOT/examples/hello.c") < 60))
    grep -q '^#include <urds.h>' "$ROOT/examples/hello.c"
    run -1 grep '^#include "' "$ROOT/examples/hello.c"
}

@test "the example server echoes the client's lines, however long, and both end in good order" {
    cd "$BATS_TEST_TMPDIR"
    start server "$BUILD/examples/server" 127.0.0.1 4000
    wait_for_output server listening
    printf 'short\n%300000s\nshort again\n' long >lines
    "$BUILD/examples/client" 127.0.0.1 4000 <lines >replies
    cmp lines replies
    run -1 "$BUILD/examples/client" 127.0.0.1 4000 < <(printf '%5000000s\n' oversized)
    assert_contains "$output" "above the limit"
    signal server TERM
    finish server
    assert_equal "$status:$stderr" 0:
}

@test "the example server and client refuse a port that is not one" {
    for program in server client; do
        for port in http 4000x 70000 ''; do
            run -2 timeout 10 "$BUILD/examples/$program" 127.0.0.1 "$port" </dev/null
            assert_contains "$output" "the port must be a number"
        done
    done
}
