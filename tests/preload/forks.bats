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

# forked SCRIPT: runs a script that has these names, and a bound socket s. A process that is left
# waiting ends by its alarm.
forked() {
    cd "$BATS_TEST_TMPDIR" || return
    run -0 --separate-stderr urds-run /usr/bin/python3.11 -uc "import ctypes, os, select, signal, socket, sys, time
libc = ctypes.CDLL(None)
def bound(port):
    new = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    new.bind(('127.0.0.1', port))
    return new
def fork():
    child = os.fork()
    signal.alarm(60)
    return child
def await_sleep(process):
    while open(f'/proc/{process}/stat').read().split()[2] != 'S': time.sleep(0.02)
def is_owner():
    return any(line.split()[4] == str(os.getpid()) for line in open('/proc/locks'))
def await_takeover():
    while not is_owner(): time.sleep(0.02)
    s.getsockname() # It waits for the end of the takeover, and is no use of the socket.
s = bound(4000)
HERE = s.getsockname()
$1"
}

# The child takes over, closes descriptors as $1 says, and opens a file under each number. Then it
# does all that makes the library use its own descriptors.
assert_files_are_left_alone() {
    echo precious >"$BATS_TEST_TMPDIR/file"
    forked "s.sendto(b'early', HERE)
if fork(): sys.exit()
await_takeover()
first = s.fileno()
$1
while os.open('file', os.O_RDWR) < 99: pass
def report():
    print([fd for fd in range(first + 1, 100) if not os.path.lexists(f'/proc/self/fd/{fd}') or os.lseek(fd, 0, 1)])
if not fork():
    report()
    os._exit(0)
os.wait()
s.close()
report()
os._exit(0)"
    assert_equal "$1: $output $(cat file)" "$1: []"$'\n'"[] precious"
}

@test "a child that closes descriptors after it has taken over keeps the files that it then opens" {
    assert_files_are_left_alone "os.closerange(first + 1, 100)"
    assert_files_are_left_alone "for fd in range(first + 1, 100): libc.close(fd)"
    assert_files_are_left_alone "for fd in range(99, first, -1): libc.close(fd)"
    assert_files_are_left_alone "file = os.open('file', os.O_RDWR)
for fd in range(first + 1, 99): libc.dup2(file, fd)"
}

@test "so does a child that closes the socket too" {
    assert_files_are_left_alone "libc.closefrom(s.detach())"
    assert_files_are_left_alone "os.closerange(s.detach(), 100)"
    assert_files_are_left_alone "for fd in range(s.detach(), 100): libc.close(fd)"
}

@test "so does a child that has waited on the socket before it closes everything" {
    assert_files_are_left_alone "s.recv(9); select.select([s], [], [], 0.05); libc.closefrom(s.detach())"
}

@test "so does a child that closes the socket, and then the rest by a call that we do not replace" {
    assert_files_are_left_alone "s.close(); time.sleep(0.2)
for fd in range(first, 100): libc.__close(fd)"
}

@test "a child that closes only a range of its own takes over again, with the unread messages" {
    forked "s.sendto(b'early', HERE)
if fork(): sys.exit()
await_takeover()
os.closerange(500, 600)
await_takeover()
print(s.recv(9, socket.MSG_DONTWAIT))"
    assert_equal "$output$stderr" "b'early'"
}

@test "a child that replaces a file of its own keeps the port bound" {
    forked "own = os.open('/dev/null', os.O_RDONLY)
if fork(): sys.exit()
await_takeover()
os.dup2(1, own)
print(is_owner())"
    assert_equal "$output$stderr" True
}

@test "an owner that waits in epoll keeps the socket, and gets its message" {
    forked "ready, tell = os.pipe()
worker = fork()
if not worker:
    epoll = select.epoll()
    epoll.register(s, select.EPOLLIN)
    os.write(tell, b'.')
    print(len(epoll.poll(30)), s.recv(9))
    sys.exit()
os.read(ready, 1)
await_sleep(worker)
try: s.sendto(b'taken', HERE)
except OSError as error: print(error.strerror)
bound(0).sendto(b'late', HERE)
os.wait()"
    assert_equal "$output" $'Device or resource busy\n1 b\'late\''
}

@test "an owner that has taken the socket out of epoll gives it up while it waits there" {
    forked "epoll = select.epoll()
ready, tell = os.pipe()
epoll.register(ready)
epoll.register(s)
epoll.unregister(s)
if fork():
    epoll.poll(30)
    sys.exit()
await_sleep(os.getppid())
print(s.sendto(b'mine', HERE))
os.write(tell, b'.')"
    assert_equal "$output$stderr" 4
}

# Each folder in this PATH takes the kernel thousands of steps to search.
@test "an exec that takes long leaves the unread messages to a child" {
    forked "s.sendto(b'early', HERE)
ended, alive = os.pipe()
ready, tell = os.pipe()
child = fork()
if not child:
    os.close(alive)
    os.write(tell, b'.')
    os.read(ended, 1)
    print(s.recv(9, socket.MSG_DONTWAIT))
    sys.exit()
os.read(ready, 1)
os.kill(child, signal.SIGSTOP)
os.symlink('./' * 2000 + 'loop', 'slow')
os.symlink('./' * 2000, 'loop')
folder = 'slow/' * 19
began = time.process_time()
for _ in range(20): os.path.exists(folder + 'sh')
os.environ['PATH'] = (folder + ':') * min(int(20 * 0.6 / (time.process_time() - began)), 1200) + '/bin'
libc.execlp(b'sh', b'sh', b'-c', b'kill -CONT %d' % child, None)"
    assert_equal "$output" "b'early'"
}

@test "an exec that fails keeps the messages that no peer has acknowledged" {
    forked "ready, tell = os.pipe()
peer = fork()
if not peer:
    s.close()
    own = bound(4001)
    os.write(tell, b'.')
    own.settimeout(30)
    print(own.recv(9))
    sys.exit()
os.read(ready, 1)
os.kill(peer, signal.SIGSTOP)
os.waitpid(peer, os.WUNTRACED)
s.sendto(b'accepted', ('127.0.0.1', 4001))
try: os.execv('/dev/null/none', ['none'])
except OSError: os.kill(peer, signal.SIGCONT)
s.close()
os.wait()"
    assert_equal "$output" "b'accepted'"
}
