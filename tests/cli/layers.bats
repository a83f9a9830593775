load ../lib/common

# Lints a copy of the sources in which FILE ends with an include of HEADER.
lint_with() {
    local tree=$BATS_TEST_TMPDIR/tree
    rm -rf "$tree" && mkdir -p "$tree/${1%/*}"
    cp -r "$ROOT"/{rds,common,ping,stress,info,rdsd,mpi,preload,run} "$tree"
    echo "#include $2" >>"$tree/$1"
    run "$ROOT/scripts/lint-layers" "$tree"
}

@test "the layer lint allows an include of a lower layer" {
    lint_with rds/engine/planted.c '"rds/base/error.h"'
    assert_equal "$status:$output" 0:
}

@test "the layer lint names an include of a higher layer, a sibling or the library's insides" {
    while read -r file header; do
        lint_with "$file" "$header"
        assert_equal "$status:$output" "1:$file:1: ${file%/*} may not include ${header:1:-1}"
    done <<'END'
rds/state/planted.c "rds/engine/engine.h"
rds/backend/relayed/planted.h "rds/api/endpoint.h"
rds/gateway/planted.c "rds/transport/verbs/internal.h"
rds/transport/shm/planted.c <rds/transport/tcp/wire.h>
stress/cluster/planted.c "stress/options.h"
stress/cluster/planted.c "stress/pair/session.h"
ping/planted.c "rds/base/error.h"
preload/planted.c "rds/base/error.h"
END
}

@test "the layer lint refuses a relative path and a folder that it does not know" {
    lint_with rds/state/planted.c '"../engine/engine.h"'
    assert_equal "$status:$output" "1:rds/state/planted.c:1: write ../engine/engine.h from the top of the tree"
    lint_with rds/new/planted.c '<stdio.h>'
    assert_equal "$status:$output" "1:rds/new/planted.c:1: add the folder rds/new to the table in scripts/lint-layers"
}
