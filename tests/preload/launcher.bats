# urds-run itself, and what the library says and costs.
load ../lib/common

# rds_python [OPTION...] SCRIPT: the script has a socket s, bound to 127.0.0.1:4000.
rds_python() {
    urds-run "${@:1:$#-1}" /usr/bin/python3.11 -c "import os, socket, sys, time
s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
s.bind(('127.0.0.1', 4000))
${*: -1}"
}

compile() {
    gcc -x c -o "$BATS_TEST_TMPDIR/$1" "${@:2}" -
}

@test "the program gets its arguments and other preloaded libraries, and its status comes back" {
    LD_PRELOAD=libm.so.6 run -7 urds-run --transport tcp sh -c 'echo "$* $RDS_TRANSPORT $LD_PRELOAD"; exit 7' sh --help -x
    assert_equal "$output" "--help -x tcp $BUILD/lib/urds/liburds-preload.so:libm.so.6"
    run -0 urds-run --transport kernel sh -c 'echo "${LD_PRELOAD-none}"'
    assert_equal "$output" none
}

@test "bad usage and a missing program are explained" {
    run -2 urds-run
    assert_contains "$output" "name a program"
    run -2 urds-run --transport udp true
    assert_contains "$output" "Bad --transport <udp>"
    RDS_TRANSPORT=udp run -2 urds-run true
    assert_contains "$output" "Bad RDS_TRANSPORT <udp>"
    run -2 urds-run --peer kernel --transport shm true
    assert_contains "$output" "cannot be reached over shm"
    run -127 urds-run no-such-program
    assert_contains "$output" "cannot find the program no-such-program"
    run -126 urds-run /etc/passwd
    assert_contains "$output" "Permission denied"
}

@test "a program that cannot be preloaded is told so, and does not run" {
    cd "$BATS_TEST_TMPDIR"
    compile static -static <<<'int main(void) { return 0; }'
    printf '#! %s -x\n' "$PWD/static" >script
    cp /bin/true foreign
    printf '\1' | dd of=foreign bs=1 seek=4 conv=notrunc status=none
    chmod +x script
    for program in static script; do
        PATH=$PWD:$PATH run -126 urds-run $program
        assert_contains "$output" "$PWD/static is statically linked"
    done
    run -126 urds-run ./foreign
    assert_contains "$output" "another architecture"
}

@test "a set-user-ID program of another user is refused" {
    ((REAL_UID == 0)) || skip "only root can make another user's program"
    run -126 as_user urds-run /bin/su --version
    assert_contains "$output" "set-user-ID"
}

@test "a program without RDS sockets gets no thread, descriptor or name of ours" {
    script='ls /proc/$$/fd; grep Threads /proc/$$/status'
    assert_equal "$(urds-run sh -c "$script")" "$(sh -c "$script")"
    run -0 comm -23 <(nm -Dj --defined-only "$BUILD/lib/urds/liburds-preload.so" | sort) \
        <(nm -Dj --defined-only "$(gcc -print-file-name=libc.so.6)" | sed 's/@.*//' | sort -u)
    assert_equal "$output" ""
}

instructions() {
    valgrind --tool=callgrind --trace-children=yes --callgrind-out-file=/dev/null "$@" 2>&1 |
        awk '/Collected/ { count = $NF } END { print count }'
}

# The bound allows for a build without optimisation. docs/reference/performance.md has the count.
@test "a call on another descriptor takes under 100 instructions more" {
    compile reader <<<'#include <stdlib.h>
        #include <sys/socket.h>
        #include <unistd.h>
        int main(int n, char **words) {
            socket(AF_RDS, SOCK_SEQPACKET, 0);
            for (n = atoi(words[1]); n--;) read(0, 0, 0);
        }'
    few=$(instructions urds-run "$BATS_TEST_TMPDIR/reader" 10000)
    many=$(instructions urds-run "$BATS_TEST_TMPDIR/reader" 20000)
    echo "instructions for a read: $(((many - few) / 10000))"
    ((many > few && (many - few) / 10000 < 100))
}

@test "a program that was built with _FORTIFY_SOURCE reaches its socket" {
    compile fortified -O2 -D_FORTIFY_SOURCE=2 -D_GNU_SOURCE <<<'#include <netinet/in.h>
        #include <poll.h>
        #include <unistd.h>
        int main(int one, char **words) {
            struct sockaddr_in name = {AF_INET, htons(4000), {htonl(INADDR_LOOPBACK)}};
            struct pollfd fd[1] = {{socket(AF_RDS, SOCK_SEQPACKET, 0), POLLIN}};
            char data[4];
            bind(fd->fd, &name, sizeof(name));
            for (int i = 0; i < 3; i++) sendto(fd->fd, "x", 1, 0, &name, sizeof(name));
            return poll(fd, one, 0) + ppoll(fd, one, 0, 0) + (fd->revents == POLLIN) + read(fd->fd, data, one) +
                   recv(fd->fd, data, one, 0) + recvfrom(fd->fd, data, one, 0, 0, 0);
        }'
    assert_equal "$(nm -Du "$BATS_TEST_TMPDIR/fortified" | grep -Ec '__(p?poll|read|recv|recvfrom)_chk')" 5
    run -6 urds-run "$BATS_TEST_TMPDIR/fortified"
}

@test "an RDS port does not take the TCP port, and a native endpoint can answer it" {
    start server "$BUILD/examples/server" 127.0.0.1 5000
    wait_for_output server listening
    run -0 rds_python "socket.create_server(('127.0.0.1', 4000))
s.sendto(b'hi', ('127.0.0.1', 5000))
print(s.recvfrom(9))"
    assert_equal "$output" "(b'hi', ('127.0.0.1', 5000))"
}

@test "a cause that no errno can carry is printed with its remedy" {
    run -1 rds_python "s.sendto(b'', ('192.0.2.9', 4000))"
    assert_contains "$output" "urds-run: cannot send from 127.0.0.1 to 192.0.2.9"
    assert_contains "$output" "Network is unreachable"
    run -1 rds_python --transport verbs pass
    assert_contains "${lines[0]}" "urds-run: "
    assert_contains "${lines[0]}" RDMA
    run -0 rds_python "s.sendto(b'', ('127.0.0.1', 0))"
    assert_contains "$output" rdsd
    run -1 rds_python --peer kernel "s.sendto(b'', ('127.0.0.1', 0))"
    assert_contains "$output" "urds-run: 127.0.0.1:0 cannot be a kernel peer"
}

@test "a child cannot take a socket that its parent is waiting on" {
    run -0 rds_python "if os.fork():
    sys.exit(s.recv(9) != b'done')
while open(f'/proc/{os.getppid()}/stat').read().split()[2] != 'S': pass
time.sleep(0.5)
try: s.sendto(b'taken', s.getsockname())
except OSError as error: print(error)
own = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
own.bind(('127.0.0.1', 0))
sys.stdout.flush()
own.sendto(b'done', s.getsockname())"
    assert_contains "$output" "give each process a socket of its own"
    assert_contains "$output" "Device or resource busy"
}

@test "--wait spin keeps a program with one thread awake through short waits" {
    local count_sleeps="import resource, select
sleeps = lambda: resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
before = sleeps()
for _ in range(60):
    select.select([s], [], [], 0.005)
print(sleeps() - before)"
    run -0 rds_python --wait spin "$count_sleeps"
    ((output < 20))
    for mode in auto sleep; do
        run -0 rds_python --wait $mode "$count_sleeps"
        ((output >= 20))
    done
}
