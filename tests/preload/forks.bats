# A socket that is bound before a fork, and that the child first uses long after it.
load ../lib/common

# idle_child TRANSPORT SCRIPT: the parent has a socket s with one unread message. It forks, and runs
# the script. The child makes no call on the socket until `wake_child`.
idle_child() {
    mkfifo "$BATS_TEST_TMPDIR/go"
    start program urds-run --transport "$1" /usr/bin/python3.11 -uc "import os, socket, time
s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
s.bind(('127.0.0.1', 4000))
s.sendto(b'early', s.getsockname())
if not os.fork():
    open('$BATS_TEST_TMPDIR/go').read()
    s.settimeout(20)
    message = b''
    try:
        while message != b'late':
            message = s.recv(9)
            print(message.decode(), end=' ')
    except TimeoutError: pass
    print('end')
    os._exit(0)
$2"
    wait_for_output program ^gone
}

wake_child() {
    : >"$BATS_TEST_TMPDIR/go"
    rm "$BATS_TEST_TMPDIR/go"
    wait_for_output program 'end$'
}

# The sender ends once its message has arrived or has been dropped.
send_late() {
    urds-run --transport "$1" /usr/bin/python3.11 -c "import socket
s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
s.bind(('127.0.0.1', 0))
s.sendto(b'late', ('127.0.0.1', 4000))"
}

assert_child_got_both() {
    assert_equal "$(cat "$(log program)" "$(log program err)")" $'gone\nearly late end'
}

@test "an idle child gets what was sent after its parent had closed the socket" {
    for transport in shm tcp; do
        idle_child $transport "s.close(); print('gone'); os.wait()"
        send_late $transport
        wake_child
        assert_child_got_both
        finish program
    done
}

@test "an idle child gets what was sent after its parent had exited" {
    idle_child shm "print('gone')"
    finish program
    send_late shm
    wake_child
    assert_child_got_both
}

@test "an idle child gets the unread and the later messages of a parent that has called exec" {
    idle_child shm "os.execlp('echo', 'echo', 'gone')"
    send_late shm
    wake_child
    assert_child_got_both
}

@test "an idle child says that its parent was killed, and gets the later messages" {
    idle_child shm "print('gone'); time.sleep(100)"
    signal program KILL
    finish program
    send_late shm
    wake_child
    assert_equal "$(cat "$(log program)")" $'gone\nlate end'
    assert_contains "$(cat "$(log program err)")" "may have been lost, because the process that served it was killed"
}

@test "a child that has closed our descriptors is told so, and its own files are left alone" {
    cd "$BATS_TEST_TMPDIR"
    echo precious >file
    run -0 urds-run /usr/bin/python3.11 -uc "import os, socket
s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
s.bind(('127.0.0.1', 4000))
if os.fork():
    os.wait()
    os._exit(0)
os.closerange(s.fileno() + 1, 100)
while os.open('file', os.O_RDWR) < 99: pass
try: s.recv(9, socket.MSG_DONTWAIT)
except OSError as error: print(error)"
    assert_contains "$output" "close only the descriptors that the program opened"
    assert_contains "$output" "Bad file descriptor"
    assert_equal "$(cat file)" precious
}

@test "a child that has reused the numbers of our descriptors keeps them when it closes the socket" {
    for opener in "os.open('/dev/null', os.O_RDONLY)" "os.eventfd(0)"; do
        run -0 urds-run /usr/bin/python3.11 -uc "import os, select, socket
s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
s.bind(('127.0.0.1', 4000))
epoll = select.epoll()
epoll.register(s)
if os.fork():
    os.wait()
    os._exit(0)
own = range(s.fileno() + 1, 100)
os.closerange(own.start, own.stop)
while $opener < own[-1]: pass
s.close()
print('closed:', [fd for fd in own if not os.path.lexists(f'/proc/self/fd/{fd}')])
os._exit(0)"
        assert_equal "$output" "closed: []"
    done
}
