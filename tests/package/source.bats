# A clone from a git URL: make install, what it installs, the ABI, and make uninstall.
load ../lib/package

FLAGS="export CFLAGS='-O0 -g' LDFLAGS=-Wl,-z,now MAKEFLAGS=-sj$(nproc)"

setup_file() {
    local command
    open_sandbox
    inside 'make -s uninstall; find /usr/local ! -type d | sort >/before'
    command=$(readme_command make)
    inside "$FLAGS; $command"
    inside 'systemd-tmpfiles --create urds.conf'
}

# complete_line WORD...: what the installed completion offers for the last word, on one line.
complete_line() {
    inside "source /usr/local/share/bash-completion/completions/$1; COMP_WORDS=(${*@Q}) COMP_CWORD=$(($# - 1))"'
        read -ra spec <<<"$(complete -p "$COMP_WORDS")"
        set +e; "${spec[-2]}" "$COMP_WORDS" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"'
}

# abi_after SCRIPT: checks the ABI of a copy of the built tree that the script has changed.
abi_after() {
    inside "rm -rf /changed; cp -a /sandbox-clone /changed; cd /changed; $1
        ! git diff --quiet || exit 99; BUILD=build scripts/abi check"
}

@test "ping, stress and info run from make install" {
    assert_tools_work /usr/local/bin
}

@test "the example builds with pkg-config, against the shared and the static library" {
    assert_example_works /usr/local
    run -0 inside 'cc examples/hello.c $(pkg-config --static --cflags --libs urds | sed s/-lurds/-l:liburds.a/) -o /static
        /static; ldd /static'
    assert_contains "$output" "says: hello over urds"
    [[ $output != *liburds* ]]
}

@test "the README's demo runs in the clone, and its test command is what CI runs" {
    command=$(readme_command scripts/demo)
    run -0 inside "$command"
    assert_contains "$output" "(average)"
    readme_command 'scripts/test$'
    command=$(readme_command 'scripts/test all')
    grep -qx "exec $command" "$ROOT/.ci/run"
}

@test "CFLAGS and LDFLAGS reach the library and the programs" {
    for file in lib/liburds.so.0 bin/rdsd; do
        run -0 inside "readelf -d --debug-dump=info --dwarf-depth=1 /usr/local/$file"
        assert_contains "$output" BIND_NOW
        assert_contains "$output" " -O0 "
    done
}

@test "the library has a soname, and exports each declared call with a version and nothing else" {
    run -0 inside 'readelf -d /usr/local/lib/liburds.so'
    assert_contains "$output" "soname: [liburds.so.0]"
    run -0 inside 'nm -Dj --defined-only /usr/local/lib/liburds.so | grep -v ^URDS_'
    assert_equal "$(sed -n 's/@@URDS_[0-9.]*$//p' <<<"$output" | sort)" "$(declared_calls)"
    assert_equal "${#lines[@]}" "$(declared_calls | wc -l)"
    run -0 inside 'nm -gj --defined-only /usr/local/lib/liburds.a'
    assert_equal "$(sort <<<"$output")" "$(declared_calls)"
}

@test "as NOTICE says, liburcu's queue is called in its shared library and not compiled in" {
    run -0 inside 'nm /usr/local/lib/liburds.a | grep -E "cds_wfcq|urcu_"'
    assert_contains "$output" "U cds_wfcq_enqueue"
    run -1 grep -v ' U ' <<<"$output"
}

@test "each header works alone in C and C++, before and after linux/rds.h" {
    for compiler in 'gcc -x c -std=c11' 'clang -x c -std=c11' 'g++ -x c++ -std=c++11' 'clang++ -x c++'; do
        for header in "$ROOT"/include/*.h; do
            for order in "${header##*/} linux/rds.h" "linux/rds.h ${header##*/}"; do
                inside "printf '#include <%s>\n' $order | $compiler -Wall -Wextra -Werror -fsyntax-only -"
            done
        done
    done
}

@test "a C++ program links with every call" {
    {
        echo '#include <urds_gateway.h>'
        declared_calls | sed 's/.*/auto use_& = \&&;/'
        echo 'int main() { return !*urds_version(); }'
    } >"$BATS_TEST_TMPDIR/all.cc"
    inside "g++ $BATS_TEST_TMPDIR/all.cc \$(pkg-config --cflags --libs urds) -o /all && /all"
}

@test "man finds a page for each program and for the model, and one that shows each exported call" {
    inside 'man -w 1 rds-ping rds-stress rds-info urds-run && man -w 7 urds && man -w 8 rdsd'
    for call in $(declared_calls); do
        run -0 inside "cat \$(man -w 3 $call)"
        assert_contains "$output" "\\fB$call()"
    done
}

@test "every type and constant of the headers is in a man page" {
    pages=$(inside 'cat /usr/local/share/man/man3/urds_*')
    mapfile -t names < <(grep -ohP '^(#define \KURDS_\w+(?= )|(struct|enum) urds_\w+(?= \{))' "$ROOT"/include/*.h)
    ((${#names[@]} > 40))
    for name in "${names[@]}"; do
        grep -qP "^\\\\fB(#define $name |$name\\\\f)" <<<"$pages" || fail "no page quotes $name"
    done
}

@test "the man pages render with no warning, and apropos can read their names" {
    inside 'lexgrog /usr/local/share/man/man?/{urds,rds}*'
    run -0 inside 'find /usr/local/share/man -type f \( -name "urds*" -o -name "rds*" \) \
        -exec groff -t -man -Tutf8 -ww -z {} \;'
    assert_equal "$output" ""
}

@test "completion offers each program's options, and their values" {
    assert_equal "$(complete_line rds-ping --max-l)" --max-loss
    assert_equal "$(complete_line rds-stress --send)" --send-addr
    assert_equal "$(complete_line rds-info --hist)" --history
    assert_equal "$(complete_line rdsd --vers)" --version
    assert_contains "$(complete_line rds-info -)" " -n "
    assert_equal "$(complete_line rdsd --transport '')" "auto verbs shm tcp kernel"
    assert_equal "$(complete_line rds-ping --wait = s)" "spin sleep"
    assert_equal "$(complete_line rds-stress --pattern all)" "all-to-all all-to-one"
    assert_equal "$(complete_line rds-stress --rdma-use-once '')" "0 1"
    assert_equal "$(complete_line rds-stress --log READ)" README.md
    assert_equal "$(complete_line rds-stress -t '')" ""
    assert_contains "$(complete_line rds-ping -q localh)" localhost
}

@test "the unit follows the RDMA drivers, and has no list of devices that a late driver would miss" {
    run -0 inside 'SYSTEMD_LOG_LEVEL=debug systemd-analyze verify /usr/local/lib/systemd/system/rdsd.service 2>&1 |
        sed -n "/-> Unit rdsd.service/,\$p"'
    assert_contains "$output" "After: rdma-hw.target"
    assert_contains "$output" "After: openibd.service"
    assert_contains "$output" "PartOf: openibd.service"
    assert_contains "$output" "DevicePolicy: auto"
    [[ $output != *DeviceAllow:* ]]
}

@test "systemd accepts the unit, and rates its exposure below 2 of 10" {
    run -0 inside 'systemd-analyze verify /usr/local/lib/systemd/system/rdsd.service'
    [[ $output != *rdsd* ]]
    inside 'systemd-analyze security --offline=true --threshold=20 /usr/local/lib/systemd/system/rdsd.service'
}

@test "the library keeps the recorded ABI" {
    inside 'BUILD=build scripts/abi check'
}

@test "the ABI check catches a moved field, a lost call and a changed constant" {
    run -1 abi_after 'sed -i "s/^    void \*context;/    long inserted; &/" include/urds_gateway.h'
    assert_contains "$output" "'void* context' offset changed"
    run -1 abi_after 'sed -i /urds_reset/d rds/liburds.map'
    assert_contains "$output" "1 Removed function"
    # No call's code changes with it, so there is no need to compile again.
    run -1 abi_after 'sed -i "s/URDS_EVENT_LINK_UP = 1/URDS_EVENT_LINK_UP = 2/" include/urds.h
        touch -r Makefile include/urds.h'
    assert_contains "$output" "no longer so:URDS_EVENT_LINK_UP 1"
}

@test "the ABI check lets a private struct change" {
    abi_after 'sed -i "s/^struct urds_snapshot {/& long inserted;/" $(grep -rl "^struct urds_snapshot {" rds)'
    run -1 inside 'cmp /sandbox-clone/build/lib/liburds.so.0 /changed/build/lib/liburds.so.0'
}

@test "with DESTDIR all goes under it, and the files name PREFIX alone" {
    inside "make -s install DESTDIR='/staged here' PREFIX=/opt/urds"
    run -0 inside 'cd "/staged here"; ls . opt; cat opt/urds/lib/{pkgconfig/urds.pc,systemd/system/rdsd.service}'
    assert_equal "${lines[*]:0:4}" ".: opt opt: urds"
    assert_contains "$output" "libdir=/opt/urds/lib"
    assert_contains "$output" "ExecStart=/opt/urds/bin/rdsd"
    [[ $output != *staged* ]]
    run -0 inside "test ! -e /opt/urds; make -s uninstall DESTDIR='/staged here' PREFIX=/opt/urds
        find '/staged here' ! -type d"
    assert_equal "$output" ""
}

@test "a man page that does not render fails the installation" {
    run -2 inside 'rm -rf /changed; cp -a /sandbox-clone /changed; cd /changed
        echo "; header urds_missing" >>docs/man/urds.7.scd; make -s install DESTDIR=/changed/staged'
    assert_contains "$output" "the headers declare no urds_missing"
}

@test "make uninstall removes what make install added, and nothing else" {
    inside 'make -s uninstall; find /usr/local ! -type d | sort | diff /before -'
}
