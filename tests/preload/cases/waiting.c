/* Blocking, signals, threads, and poll, select and epoll. */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>

#include "tests/preload/cases/cases.h"

static atomic_int signals_handled;

static void count_signal(int signal)
{
    (void)signal;
    signals_handled++;
}

static void handle(int signal, int flags)
{
    sigaction(signal, &(struct sigaction){.sa_handler = count_signal, .sa_flags = flags}, NULL);
}

static void interrupt(pthread_t thread, int signal)
{
    int before = signals_handled;

    assert_int_equal(pthread_kill(thread, signal), 0);
    for (int64_t deadline = now_ms() + PATIENCE_MS; signals_handled == before; usleep(1000))
        assert_true(now_ms() < deadline);
}

CASE(waiting_ends_at_the_timeout)
{
    struct end *a = open_end();
    int64_t start = now_ms();

    set_timeout(a->fd, SO_RCVTIMEO, 60);
    assert_fails(recv(a->fd, NULL, 0, 0), ETIMEDOUT);
    assert_true(now_ms() - start >= 50);
}

CASE(waiting_goes_on_after_a_signal_only_with_sa_restart)
{
    struct end *a = open_end(), *b = open_end();

    handle(SIGUSR1, SA_RESTART);
    handle(SIGUSR2, 0);

    pthread_t thread = start_sleeper(receive_one, b);

    interrupt(thread, SIGUSR1);
    interrupt(thread, SIGUSR1);
    assert_true(send_numbers(a, b, 5, 1));
    assert_int_equal(result_of(thread), 5);
    thread = start_sleeper(receive_one, b);
    interrupt(thread, SIGUSR2);
    assert_int_equal(result_of(thread), -EINTR);
}

static void *take_signals(void *unused)
{
    while (pause())
        continue;
    return unused;
}

/* The kernel gives a signal to the main thread unless that blocks it. On a loaded host the timer
 * can miss the call, so there are many tries. */
CASE(waiting_ends_at_an_early_signal_that_another_thread_could_take)
{
    struct end *a = open_end();
    pthread_t other = start_sleeper(take_signals, NULL);
    int error = ETIMEDOUT;

    handle(SIGALRM, 0);
    set_timeout(a->fd, SO_RCVTIMEO, 8);
    for (int tries = 0; tries < 300 && error == ETIMEDOUT; tries++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
        error = (int)-(intptr_t)receive_one(a);
    }
    alarm(0);
    assert_int_equal(pthread_cancel(other), 0);
    result_of(other);
    assert_int_equal(error, EINTR);
}

/* On a loaded host the signal can come before the wait, which is why the timer repeats. */
static bool lone_thread_is_interrupted(void)
{
    struct end *alone = open_end();

    handle(SIGALRM, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 3000}}, NULL);
    return (intptr_t)receive_one(alone) == -EINTR &&
           poll(&(struct pollfd){.fd = alone->fd, .events = POLLIN}, 1, PATIENCE_MS) < 0 &&
           errno == EINTR;
}

/* A process with one thread sleeps in another way, and the child of a fork is such a process. */
CASE(waiting_in_the_only_thread_ends_at_a_signal)
{
    pid_t child = fork();

    if (!child)
        _exit(!lone_thread_is_interrupted());
    assert_child_succeeds(child);
}

CASE(waiting_in_ppoll_takes_its_signal_mask)
{
    struct pollfd watched = {.fd = open_end()->fd, .events = POLLPRI};
    sigset_t blocked, usual;

    handle(SIGUSR1, SA_RESTART);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, &usual);
    raise(SIGUSR1);
    assert_fails(ppoll(&watched, 1, &(struct timespec){.tv_sec = 60}, &usual), EINTR);
    pthread_sigmask(SIG_SETMASK, &usual, &blocked);
    assert_true(sigismember(&blocked, SIGUSR1));
}

static int pipe_ends[2];

/* Each of these waits for the socket and the pipe, and gives 1 for the first and 2 for the other.
 */
static int wait_by_poll(int fd)
{
    struct pollfd fds[40] = {{.fd = fd, .events = POLLIN}, {.fd = pipe_ends[0], .events = POLLIN}};

    for (size_t i = 2; i < COUNT_OF(fds); i++)
        fds[i].fd = -1;
    return poll(fds, COUNT_OF(fds), PATIENCE_MS) == 1 ? !!fds[0].revents + 2 * !!fds[1].revents : 0;
}

static int wait_by_select(int fd)
{
    struct timeval timeout = {.tv_sec = PATIENCE_MS / 1000};
    fd_set set;

    FD_ZERO(&set);
    FD_SET(fd, &set);
    FD_SET(pipe_ends[0], &set);
    if (select(getdtablesize(), &set, NULL, NULL, &timeout) != 1)
        return 0;
    return FD_ISSET(fd, &set) + 2 * FD_ISSET(pipe_ends[0], &set);
}

static void watch(int epoll, int operation, int fd, uint32_t events, int tag)
{
    assert_int_equal(epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.fd = tag}}),
                     0);
}

static int next_tag(int epoll, int ms)
{
    struct epoll_event events[2];

    return epoll_wait(epoll, events, 2, ms) == 1 ? events[0].data.fd : 0;
}

static int wait_by_epoll(int fd)
{
    int epoll = epoll_create1(0);

    watch(epoll, EPOLL_CTL_ADD, fd, EPOLLIN, 1);
    watch(epoll, EPOLL_CTL_ADD, pipe_ends[0], EPOLLIN, 2);

    int tag = next_tag(epoll, PATIENCE_MS);

    close(epoll);
    return tag;
}

struct waiter {
    int (*wait)(int fd);
    int fd, result;
};

static void *run_waiter(void *argument)
{
    struct waiter *waiter = argument;

    waiter->result = waiter->wait(waiter->fd);
    return NULL;
}

static void check_way_of_waiting(int (*wait)(int fd))
{
    struct end *a = open_end(), *b = open_end();
    struct waiter waiter = {wait, b->fd, 0};

    assert_int_equal(pipe(pipe_ends), 0);

    pthread_t thread = start_sleeper(run_waiter, &waiter);

    assert_true(send_numbers(a, b, 0, 1));
    result_of(thread);
    assert_int_equal(waiter.result, 1);
    assert_int_equal(wait(b->fd), 1);
    assert_true(receive_numbers(b->fd, 0, 1));
    thread = start_sleeper(run_waiter, &waiter);
    assert_int_equal(write(pipe_ends[1], "", 1), 1);
    result_of(thread);
    assert_int_equal(waiter.result, 2);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
}

CASE(waiting_by_poll_works_beside_a_pipe)
{
    check_way_of_waiting(wait_by_poll);
}

CASE(waiting_by_select_works_beside_a_pipe)
{
    check_way_of_waiting(wait_by_select);
}

/* The set ends at a page that cannot be read, and no file can be opened, in /proc or elsewhere. */
static bool select_stays_inside_its_set(void)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fd_set *set = (fd_set *)(void *)(pages + page) - 1;
    int fd = socket(AF_RDS, SOCK_SEQPACKET, 0), high = fcntl(fd, F_DUPFD, 700);

    if (high < 0 || mprotect(pages + page, page, PROT_NONE) ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}))
        return false;
    FD_SET(fd, set);
    FD_SET(high, set);
    return select(65536, NULL, set, NULL, NULL) == 2;
}

CASE(waiting_by_select_takes_a_limit_above_the_size_of_its_sets)
{
    pid_t child = fork();

    if (!child) {
        signal(SIGSEGV, SIG_DFL);
        _exit(!select_stays_inside_its_set());
    }
    assert_child_succeeds(child);
}

CASE(waiting_by_epoll_works_beside_a_pipe)
{
    check_way_of_waiting(wait_by_epoll);
}

CASE(waiting_by_epoll_has_edges_single_shots_and_nesting)
{
    struct end *a = open_end(), *b = open_end();
    int epoll = epoll_create1(0);

    watch(epoll, EPOLL_CTL_ADD, b->fd, EPOLLIN | EPOLLET, 1);
    for (int number = 0; number < 2; number++) {
        assert_true(send_numbers(a, b, number, 1));
        assert_int_equal(await_events(epoll, POLLIN, PATIENCE_MS), POLLIN);
        assert_int_equal(next_tag(epoll, PATIENCE_MS), 1);
        assert_int_equal(next_tag(epoll, 20), 0);
    }
    watch(epoll, EPOLL_CTL_MOD, b->fd, EPOLLIN | EPOLLONESHOT, 2);
    assert_int_equal(next_tag(epoll, 0), 2);
    assert_int_equal(next_tag(epoll, 0), 0);
    watch(epoll, EPOLL_CTL_MOD, b->fd, EPOLLIN, 3);
    assert_true(receive_numbers(b->fd, 0, 1));
    assert_int_equal(next_tag(epoll, 0), 3);
    close_end(b);
    assert_int_equal(next_tag(epoll, 0), 0);
    close(epoll);
}

CASE(waiting_by_epoll_sees_a_full_buffer_and_then_room)
{
    struct end *a = open_end(), *gone = open_end();
    int epoll = epoll_create1(0);

    close_end(gone);
    watch(epoll, EPOLL_CTL_ADD, a->fd, EPOLLOUT, 1);
    assert_int_equal(next_tag(epoll, 0), 1);
    send_until(a, gone, EAGAIN);
    assert_int_equal(next_tag(epoll, 0), 0);
    assert_int_equal(next_tag(epoll, PATIENCE_MS), 1);
    close(epoll);
}

/* Counts the messages that come in order. */
static void *receive_stream(void *end)
{
    intptr_t count = 0;

    while ((intptr_t)receive_one(end) == count)
        count++;
    return (void *)count; // NOLINT(performance-no-int-to-ptr): a thread's result
}

/* The room often comes back before the refused call has returned. */
CASE(waiting_by_epoll_gets_an_edge_after_each_refused_send)
{
    struct end *a = open_end(), *b = open_end();
    int epoll = epoll_create1(0), message[500] = {0};

    set_number(a->fd, SOL_SOCKET, SO_SNDBUF, 4096);
    watch(epoll, EPOLL_CTL_ADD, a->fd, EPOLLOUT | EPOLLET, 1);

    pthread_t thread = start_sleeper(receive_stream, b);

    for (int64_t deadline = now_ms() + 1000; message[0] < 10000 && now_ms() < deadline;) {
        if (send_to(a, b, message, sizeof(message), MSG_DONTWAIT) > 0)
            message[0]++;
        else
            assert_int_equal(next_tag(epoll, PATIENCE_MS), 1);
    }
    assert_true(send_numbers(a, b, -1, 1));
    assert_int_equal(result_of(thread), message[0]);
    close(epoll);
}

CASE(waiting_by_epoll_gets_an_edge_when_congestion_ends)
{
    struct end *a = open_end(), *deaf = open_end();
    int epoll = epoll_create1(0), sent = send_until(a, deaf, ENOBUFS);

    watch(epoll, EPOLL_CTL_ADD, a->fd, EPOLLOUT | EPOLLET, 1);
    while (next_tag(epoll, 100))
        continue;
    assert_true(receive_numbers(deaf->fd, 0, sent));
    do
        assert_int_equal(next_tag(epoll, PATIENCE_MS), 1);
    while (send_to(a, deaf, "", 1, MSG_DONTWAIT) < 0);
    close(epoll);
}

CASE(waiting_by_epoll_tells_copies_of_a_descriptor_apart)
{
    struct end *a = open_end();
    int epoll = epoll_create1(0), copy = dup(a->fd);

    watch(epoll, EPOLL_CTL_ADD, a->fd, EPOLLIN, 1);
    assert_fails(epoll_ctl(epoll, EPOLL_CTL_DEL, copy, NULL), ENOENT);
    watch(epoll, EPOLL_CTL_ADD, copy, EPOLLOUT, 2);
    assert_int_equal(next_tag(epoll, 0), 2);
    watch(epoll, EPOLL_CTL_DEL, copy, 0, 0);
    assert_true(send_numbers(a, a, 0, 1));
    assert_int_equal(next_tag(epoll, PATIENCE_MS), 1);
    close(copy);
    close_end(a);
    assert_int_equal(next_tag(epoll, 0), 0);
    close(epoll);
}

#define THREADS 3
#define EACH 300

static struct end *shared[2];
static atomic_int next_first, times_seen[THREADS * EACH];

/* Each thread also receives on the socket that the others are sending on. */
static void *send_and_count(void *unused)
{
    int first = atomic_fetch_add(&next_first, EACH);

    for (int i = 0; i < EACH; i++) {
        intptr_t number = send_numbers(shared[0], shared[1], first + i, 1)
                              ? (intptr_t)receive_one(shared[0])
                              : -1;

        if (number >= 0)
            times_seen[number]++;
    }
    return unused;
}

static void *echo(void *unused)
{
    for (int i = 0; i < EACH; i++)
        send_numbers(shared[1], shared[0], (int)(intptr_t)receive_one(shared[1]), 1);
    return unused;
}

CASE(threads_share_sockets_and_each_message_arrives_once)
{
    pthread_t threads[2 * THREADS];

    shared[0] = open_end();
    shared[1] = open_end();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, i % 2 ? echo : send_and_count, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        result_of(threads[i]);
    for (size_t i = 0; i < COUNT_OF(times_seen); i++)
        assert_int_equal(times_seen[i], 1);
}

CASE(threads_can_be_cancelled_or_woken_through_their_own_socket)
{
    struct end *a = open_end();
    pthread_t thread = start_sleeper(receive_one, a);

    assert_int_equal(pthread_cancel(thread), 0);
    assert_int_equal(result_of(thread), -1);
    thread = start_sleeper(receive_one, a);
    assert_true(send_numbers(a, a, 8, 1));
    assert_int_equal(result_of(thread), 8);
}
