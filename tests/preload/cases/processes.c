/* Copies of descriptors, forks, and the end of a process. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "tests/preload/cases/cases.h"

static int bind_another(const struct end *end)
{
    int fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
    int error = bind(fd, &end->name.any, end->length) ? errno : 0;

    close(fd);
    return error;
}

CASE(dup_gives_the_same_socket_until_the_last_is_closed)
{
    struct end *a = open_end(), *b = open_end();
    int copy = dup(b->fd), other = fcntl(copy, F_DUPFD_CLOEXEC, 500);

    close_end(b);
    assert_true(send_numbers(a, b, 0, 2));
    assert_true(receive_numbers(copy, 0, 1) && receive_numbers(other, 1, 1));
    assert_int_equal(fcntl(copy, F_SETFL, O_NONBLOCK), 0);
    assert_fails(recv(other, NULL, 0, 0), EAGAIN);
    close(copy);
    assert_int_equal(bind_another(b), EADDRINUSE);
    assert_int_equal(fclose(fdopen(other, "r")), 0);
    assert_int_equal(bind_another(b), 0);
}

CASE(dup_onto_a_socket_closes_it_and_leaves_an_ordinary_descriptor)
{
    struct end *a = open_end();
    int zeroes = open("/dev/zero", O_RDONLY);

    assert_int_equal(dup2(zeroes, a->fd), a->fd);
    close(zeroes);
    assert_int_equal(read(a->fd, &(char){0}, 1), 1);
    assert_int_equal(bind_another(a), 0);
}

CASE(fork_leaves_the_parent_its_socket_if_the_child_does_not_use_it)
{
    struct end *a = open_end(), *b = open_end();

    assert_true(send_numbers(a, b, 0, 2) && receive_numbers(b->fd, 0, 1));

    pid_t child = fork();

    if (!child)
        exit(close(a->fd));
    assert_child_succeeds(child);
    child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): Python's subprocess does
    if (!child)
        _exit(close(b->fd)); // NOLINT(clang-analyzer-unix.Vfork): and it closes descriptors there
    assert_child_succeeds(child);
    assert_true(send_numbers(a, b, 2, 1) && receive_numbers(b->fd, 1, 2));
}

CASE(fork_lets_the_child_bind_a_socket_of_the_parent)
{
    struct end *b = open_end(), unbound = *b;

    unbound.fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
    unbound.name.v6.sin6_port = 0;

    pid_t child = fork();

    if (!child)
        _exit(bind(unbound.fd, &unbound.name.any, unbound.length) ||
              !send_numbers(&unbound, b, 0, 1));
    close(unbound.fd);
    assert_true(receive_numbers(b->fd, 0, 1));
    assert_child_succeeds(child);
}

CASE(fork_passes_a_socket_to_the_child_and_back_in_the_middle_of_a_stream)
{
    struct end *a = open_end(), *b = open_end();

    assert_true(send_numbers(a, b, 0, 10) && receive_numbers(b->fd, 0, 5));
    assert_int_equal(recv(b->fd, NULL, 0, MSG_PEEK), 0);

    pid_t child = fork();

    if (!child)
        exit(!receive_numbers(b->fd, 5, 195));
    for (int number = 10; number < 400; number++, usleep(500))
        assert_true(send_numbers(a, b, number, 1));
    assert_child_succeeds(child);
    assert_true(receive_numbers(b->fd, 200, 200));
}

CASE(fork_passes_on_a_socket_that_the_parent_closes_and_its_place_in_epoll)
{
    struct end *a = open_end(), *b = open_end();
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = epoll_create1(0), closed[2];

    assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, b->fd, &event), 0);
    assert_int_equal(pipe(closed), 0);

    pid_t child = fork();

    if (!child)
        _exit(read(closed[0], &(char){0}, 1) != 1 ||
              epoll_wait(epoll, &event, 1, PATIENCE_MS) != 1 || !receive_numbers(b->fd, 0, 1) ||
              !send_numbers(b, a, 1, 1));
    close_end(b);
    assert_int_equal(write(closed[1], "", 1), 1);
    /* Nothing listens until the child has begun, which can take long on a loaded host. */
    for (int tries = 0; tries < 60; tries++)
        if (!send_numbers(a, b, 0, 1) || await_events(a->fd, POLLIN, 1000))
            break;
    assert_true(receive_numbers(a->fd, 1, 1));
    assert_child_succeeds(child);
    close(epoll);
    close(closed[0]);
    close(closed[1]);
}

CASE(fork_by_daemon_keeps_the_unread_messages)
{
    struct end *a = open_end();
    pid_t child = fork();

    if (!child) {
        struct end *own = open_end();

        _exit(!send_numbers(own, own, 0, 3) || daemon(1, 1) || !receive_numbers(own->fd, 0, 3) ||
              !send_numbers(own, a, 3, 1));
    }
    assert_child_succeeds(child);
    assert_true(receive_numbers(a->fd, 3, 1));
}

static void check_ending(void (*end)(int status))
{
    struct end *b = open_end();
    pid_t child = fork();

    if (!child)
        end(!send_numbers(open_end(), b, 0, 500));
    assert_child_succeeds(child);
    assert_true(receive_numbers(b->fd, 0, 500));
}

CASE(fork_and_exit_at_once_loses_no_message)
{
    check_ending(exit);
    check_ending(_exit);
}

static void end_by_execl(int status)
{
    execl("/bin/sh", "sh", "-c", "exit $0", status ? "1" : "0", NULL);
    _exit(1);
}

static void end_by_execle(int status)
{
    execle("/bin/sh", "sh", "-c", "exit ${STATUS-1}", NULL,
           (char *[]){status ? "STATUS=1" : "STATUS=0", NULL});
    _exit(1);
}

static void end_by_execvp(int status)
{
    char *arguments[] = {status ? "false" : "true", NULL};

    execvp(arguments[0], arguments);
    _exit(1);
}

CASE(fork_and_exec_at_once_loses_no_message)
{
    check_ending(end_by_execl);
    check_ending(end_by_execle);
    check_ending(end_by_execvp);
}

CASE(exec_that_fails_leaves_the_socket_working)
{
    struct end *a = open_end();

    assert_true(send_numbers(a, a, 0, 2));
    assert_fails(execlp("/dev/null/none", "none", NULL), ENOTDIR);
    assert_true(send_numbers(a, a, 2, 1) && receive_numbers(a->fd, 0, 3));
}

/* The delay gives a process that would end too early the time to do so. */
static void *send_after_main(void *to)
{
    usleep(300000);
    send_numbers(open_end(), to, 0, 50);
    return NULL;
}

static void assert_child_ends(pid_t child)
{
    siginfo_t ended = {0};

    for (int64_t deadline = now_ms() + PATIENCE_MS; !ended.si_pid && now_ms() < deadline;
         usleep(5000))
        waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (!ended.si_pid)
        kill(child, SIGKILL);
    assert_child_succeeds(child);
}

CASE(fork_and_pthread_exit_ends_the_process_with_its_last_thread)
{
    struct end *b = open_end();
    pid_t child = fork();

    if (!child) {
        struct end *own = open_end();

        epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, own->fd, &(struct epoll_event){0});
        pthread_create(&(pthread_t){0}, NULL, send_after_main, b);
        pthread_exit(NULL);
    }
    assert_child_ends(child);
    assert_true(receive_numbers(b->fd, 0, 50));
}

static void await_bound_port(const struct end *end)
{
    for (int64_t deadline = now_ms() + PATIENCE_MS; bind_another(end) != EADDRINUSE; usleep(300000))
        assert_true(now_ms() < deadline);
}

CASE(fork_keeps_the_port_bound_while_an_idle_child_has_the_socket)
{
    struct end *a = open_end(), *b = open_end();
    int go[2];

    assert_int_equal(pipe(go), 0);

    pid_t child = fork();

    if (!child)
        _exit(close(a->fd) || close(go[1]) || read(go[0], &(char){0}, 1) ||
              !receive_numbers(b->fd, 0, 3));
    close_end(b);
    await_bound_port(b);
    assert_true(send_numbers(a, b, 0, 3));
    close(go[0]);
    close(go[1]);
    assert_child_succeeds(child);
    assert_int_equal(bind_another(b), 0);
}
