# bats file_tags=unsanitized

load ../lib/common

# offers WORD...: what the completion offers for the last word, on one line.
offers() {
    PATH=$BUILD/bin:$PATH bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _urds "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' "$ROOT/packaging/completion.bash" "$@"
}

@test "completion offers the one value of --peer" {
    for program in rds-ping rds-stress urds-run; do
        assert_equal "$(offers "$program" --peer '')" kernel
    done
}

@test "completion offers a program where a command begins, and files after it" {
    cd "$BATS_TEST_TMPDIR"
    touch rds-stock.conf
    assert_equal "$(offers urds-run --transp)" --transport
    assert_equal "$(offers urds-run --transport t)" tcp
    assert_equal "$(offers urds-run --wait = sp)" spin
    assert_contains "$(offers urds-run rds-st)" rds-stress
    assert_contains "$(offers urds-run --wait = spin --transport tcp rds-st)" rds-stress
    assert_equal "$(offers urds-run --transport tcp ./server rds-st)" rds-stock.conf
    assert_equal "$(offers urds-run ./server --transp)" ""
    assert_contains "$(offers rds-info --traffic -- rds-st)" rds-stress
    assert_equal "$(offers rds-info --traffic -- mpirun rds-st)" rds-stock.conf
}
