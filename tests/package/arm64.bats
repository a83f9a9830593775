# A cross-build for arm64, run under qemu-user. That shows it links and works, but on an x86-64 host
# it says nothing of arm64's weaker ordering of memory.

BATS_TEST_TIMEOUT=900
load ../lib/common

# Debian's arm64 libraries are unpacked here. Remove the folder to fetch newer ones.
SYSROOT=${XDG_CACHE_HOME:-$HOME/.cache}/urds-arm64
LIBRARIES=$SYSROOT/usr/lib/aarch64-linux-gnu:$SYSROOT/lib/aarch64-linux-gnu
STAGED=$BATS_FILE_TMPDIR/staged/usr/local
EMULATED=(qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$LIBRARIES")

# Unpacks Debian's arm64 libraries, with lists of its own so that this host's apt stays as it is.
fetch_libraries() (
    mkdir -p "$BATS_FILE_TMPDIR"/apt/{lists/partial,root} "${SYSROOT%/*}"
    cd "$BATS_FILE_TMPDIR/apt" || exit
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o APT::Sandbox::User=root
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD")
    "${apt[@]}" update || echo "Going on with the lists that came"
    mapfile -t http < <(apt-cache depends --recurse --important libmicrohttpd12 | grep '^lib' | grep -vE '^lib(c6|gcc)')
    "${apt[@]}" download libibverbs{1,-dev} librdmacm{1,-dev} liburcu-dev libjson-c-dev libnl-{,route-}3-200 \
        libibnetdisc{5,-dev} libibmad{5,-dev} libibumad{3,-dev} libmicrohttpd-dev "${http[@]}" \
        "$(dpkg-query -W -f '${Depends}' liburcu-dev | grep -o '^liburcu[0-9a-z]*')" \
        "$(dpkg-query -W -f '${Depends}' libjson-c-dev | grep -o '^libjson-c[0-9a-z]*')"
    for package in *.deb; do dpkg-deb -x "$package" root; done
    rm -rf "$SYSROOT"
    mv -T root "$SYSROOT"
)

setup_file() {
    [[ -f $SYSROOT/usr/include/infiniband/ibnetdisc.h && -f $SYSROOT/usr/include/microhttpd.h ]] || fetch_libraries
    make -s -C "$ROOT" -j "$(nproc)" install BUILD="$BATS_FILE_TMPDIR/build" DESTDIR="$BATS_FILE_TMPDIR/staged" \
        CC=aarch64-linux-gnu-gcc CFLAGS=-O0 WERROR=-Werror \
        CPPFLAGS="-isystem $SYSROOT/usr/include -isystem $SYSROOT/usr/include/aarch64-linux-gnu" \
        LDFLAGS="-L${LIBRARIES%:*} -Wl,-rpath-link,$LIBRARIES"
}

@test "the libraries and the programs are built for arm64" {
    for file in "$STAGED"/bin/{rds-ping,rds-stress,rds-info,rdsd} "$STAGED"/lib/liburds.{so,a}; do
        run -0 readelf -h "$file"
        assert_contains "$output" AArch64
    done
}

@test "the arm64 rds-ping gets its payload back from the arm64 rdsd" {
    start rdsd "${EMULATED[@]}" "$STAGED/bin/rdsd"
    wait_for_output rdsd ready
    for transport in shm tcp; do
        run -0 --separate-stderr "${EMULATED[@]}" "$STAGED/bin/rds-ping" --transport $transport \
            -c 2 -i 0.1 -W 60 -s 20k --json 127.0.0.1
        assert_summary '.verdict == "pass" and .received == 2'
    done
}
