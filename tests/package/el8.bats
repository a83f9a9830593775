# The oldest system that we support: Enterprise Linux 8's gcc, glibc, kernel headers and json-c, as
# conda-forge packages them. The programs are linked with that glibc's loader, and so run on it.
# micromamba installs them into ~/.cache/urds/el8, and the tests are skipped if it is missing.

BATS_TEST_TIMEOUT=900
load ../lib/common

# conda-forge has no liburcu 0.10, and no rdma-core between 28 and 53. A test below checks which
# version of rdma-core our calls need.
PINNED=(gcc_impl_linux-64=8.5 sysroot_linux-64=2.28 kernel-headers_linux-64=4.18 json-c=0.13.1
    liburcu=0.12 rdma-core=53 libmicrohttpd cmocka)
LEAST_RDMA_CORE=35
EL8=${XDG_CACHE_HOME:-$HOME/.cache}/urds/el8
SYSROOT=$EL8/x86_64-conda-linux-gnu/sysroot
OUT=$BATS_FILE_TMPDIR/build

make_for_el8() {
    local libraries=$SYSROOT/lib64:$EL8/lib
    make -s -C "$ROOT" -j "$(nproc)" BUILD="$OUT" CC="$EL8/bin/x86_64-conda-linux-gnu-gcc" CFLAGS=-O0 \
        WERROR=-Werror CPPFLAGS="-isystem $EL8/include" \
        LDFLAGS="-L$EL8/lib -Wl,--disable-new-dtags,-rpath,$libraries,--dynamic-linker,$SYSROOT/lib64/ld-2.28.so" "$@"
}

unit_tests() {
    make_for_el8 --eval='print: ; @echo $(UNIT_TESTS)' print
}

setup_file() {
    [[ $(uname -m) == x86_64 ]] || skip "these packages are for x86-64"
    command -v micromamba >/dev/null || skip "micromamba, which installs Enterprise Linux 8's toolchain, is missing"
    # shellcheck source=/dev/null # its variables stay in the subshell
    (source "$ROOT/scripts/lib/common.bash" &&
        cached "$EL8" "${PINNED[*]}" micromamba create -q -y -p "$EL8" --override-channels -c conda-forge "${PINNED[@]}")
    # shellcheck disable=SC2046 # a list of paths
    make_for_el8 all "$OUT/tests/conformance" "$OUT/tests/rds_cases" $(unit_tests)
}

@test "the build used gcc 8 and Linux 4.18's headers, and loads glibc 2.28 and json-c 0.13" {
    run -0 readelf -p .comment "$OUT/obj/ping/main.o"
    assert_contains "$output" " 8.5.0"
    run -0 make_for_el8 --eval='macros: ; @$(COMPILE) -MF /dev/null -E -dM -include linux/version.h rds/backend/af_rds/socket.c' macros
    assert_contains "$output" "LINUX_VERSION_CODE $((4 << 16 | 18 << 8))"
    run -0 env LD_TRACE_LOADED_OBJECTS=1 "$OUT/tests/summary_test"
    assert_contains "$output" "libc.so.6 => $SYSROOT/"
    assert_contains "$output" "libjson-c.so.4 => $EL8/"
}

@test "the unit tests pass" {
    local program count=0
    for program in $(unit_tests); do
        run "$program"
        ((status == 0)) || fail "${program##*/}:" "$output"
        count=$((count + 1))
    done
    ((count >= 20))
}

@test "the conformance cases for messages pass, and the programs do their main jobs" {
    run -0 "$OUT/tests/conformance" shm 127.0.0.1 '*message*'
    start rdsd "$OUT/bin/rdsd"
    wait_for_output rdsd ready
    run -0 --separate-stderr "$OUT/bin/rds-ping" -c 2 -i 0.1 -W 60 --json 127.0.0.1
    assert_summary '.verdict == "pass" and .received == 2'
    run -0 --separate-stderr "$OUT/bin/rds-info" -c --json
    assert_json 'any(.name == "recv_ping")'
    run -0 --separate-stderr "$OUT/bin/rds-stress" --local -T 1 -v --max-outage 60 --json --log "$BATS_TEST_TMPDIR/log"
    assert_summary '.verdict == "pass" and .received > 0'
    run -0 "$OUT/bin/urds-run" "$OUT/tests/rds_cases" 127.0.0.1 'waiting*'
    run -0 "$OUT/bin/rds-stress" --report "$BATS_TEST_TMPDIR/log"
}

# Debian's symbols files give the release of rdma-core in which each symbol last changed.
@test "no call of ours needs a newer rdma-core than the packages ask for" {
    local symbols needed
    symbols=$(for package in libibverbs1 librdmacm1 libibnetdisc5 libibmad5 libibumad3; do
        dpkg-query --control-show $package symbols || exit
    done) ||
        skip "Debian's symbols files for rdma-core are missing"
    needed=$(nm -Du "$OUT"/lib/liburds.so.0 "$OUT"/bin/* | awk '/@(IBVERBS|RDMACM|IBNETDISC|IBMAD|IBUMAD)_/ { print " " $2 " " }' |
        grep -Ff - <(echo "$symbols") | awk '{ print $2, $1 }' | sort -V | tail -n 1)
    echo "the newest is $needed"
    [[ $needed ]] || fail "no call of ours is in the symbols files"
    ((${needed%%[. ]*} <= LEAST_RDMA_CORE))
    grep -q "rdma-core-devel >= $LEAST_RDMA_CORE" "$ROOT/packaging/urds.spec"
    grep -q "libibverbs-dev (>= $LEAST_RDMA_CORE)" "$ROOT/packaging/debian/control"
}
