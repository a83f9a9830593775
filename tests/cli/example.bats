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
