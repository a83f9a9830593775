# bats file_tags=unsanitized

load ../lib/common

@test "an unpacked release makes a tarball of the same files, whatever build folders it has" {
    cd "$BATS_TEST_TMPDIR"
    make -s -C "$ROOT" dist BUILD="$PWD/first"
    tar -xzf first/*.tar.gz
    cd urds-*/
    mkdir other second
    touch other/main.o second/main.o
    make -s dist BUILD=second
    diff <(tar -tzf ../first/*.tar.gz) <(tar -tzf second/*.tar.gz)
}
