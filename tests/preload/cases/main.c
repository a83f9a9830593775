/* rds_cases ADDRESS [PATTERN] */
#include <err.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/preload/cases/cases.h"

static struct CMUnitTest cases[64];
static struct end ends[16];
static size_t case_count, end_count;
static struct addrinfo *host;

struct end *open_end(void)
{
    struct end *end = &ends[end_count++];

    *end = (struct end){.fd = socket(AF_RDS, SOCK_SEQPACKET, 0), .length = sizeof(end->name)};
    assert_return_code(end->fd, errno);
    assert_return_code(bind(end->fd, host->ai_addr, host->ai_addrlen), errno);
    assert_return_code(getsockname(end->fd, &end->name.any, &end->length), errno);
    set_timeout(end->fd, SO_RCVTIMEO, PATIENCE_MS);
    set_timeout(end->fd, SO_SNDTIMEO, PATIENCE_MS);
    return end;
}

void close_end(struct end *end)
{
    close(end->fd);
    end->fd = -1;
}

static int close_ends(void **state)
{
    (void)state;
    while (end_count)
        close_end(&ends[--end_count]);
    return 0;
}

void add_case(struct CMUnitTest test)
{
    test.teardown_func = close_ends;
    cases[case_count++] = test;
}

void set_number(int fd, int level, int name, int value)
{
    assert_return_code(setsockopt(fd, level, name, &value, sizeof(value)), errno);
}

void set_timeout(int fd, int name, int ms)
{
    const struct timeval timeout = {ms / 1000, ms % 1000 * 1000L};

    assert_return_code(setsockopt(fd, SOL_SOCKET, name, &timeout, sizeof(timeout)), errno);
}

ssize_t send_to(const struct end *from, const struct end *to, const void *data, size_t length,
                int flags)
{
    return sendto(from->fd, data, length, flags, &to->name.any, to->length);
}

bool send_numbers(const struct end *from, const struct end *to, int first, int count)
{
    for (int number = first; number < first + count; number++)
        if (send_to(from, to, &number, sizeof(number), 0) != sizeof(number))
            return false;
    return true;
}

bool receive_numbers(int fd, int first, int count)
{
    for (int expected = first, number = -1; expected < first + count; expected++) {
        if (recv(fd, &number, sizeof(number), 0) < 0 || number != expected) {
            warn("expected message %d, and got %d", expected, number);
            return false;
        }
    }
    return true;
}

int await_events(int fd, int events, int ms)
{
    struct pollfd watched = {.fd = fd, .events = (short)events};

    return poll(&watched, 1, ms) > 0 ? watched.revents : 0;
}

int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int send_until(const struct end *from, const struct end *to, int error)
{
    int message[1024] = {0};

    for (int64_t deadline = now_ms() + PATIENCE_MS; now_ms() < deadline;) {
        if (send_to(from, to, message, sizeof(message), MSG_DONTWAIT) > 0) {
            message[0]++;
            continue;
        }
        if (errno == error)
            return message[0];
        assert_int_equal(errno, EAGAIN);
        assert_int_equal(await_events(from->fd, POLLOUT, PATIENCE_MS), POLLOUT);
    }
    fail_msg("no send gave %s", strerror(error));
    return 0;
}

void assert_child_succeeds(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static struct {
    void *(*run)(void *);
    atomic_int id;
} sleeper;

static void *run_sleeper(void *argument)
{
    void *(*run)(void *) = sleeper.run;

    sleeper.id = (int)syscall(SYS_gettid);
    return run(argument);
}

static bool is_asleep(int thread)
{
    char path[64], state = 0;

    snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);

    FILE *file = fopen(path, "re");

    assert_non_null(file);
    assert_int_equal(fscanf(file, "%*d %*s %c", &state), 1);
    fclose(file);
    return state == 'S';
}

/* A thread that waits for a lock is asleep too, but not for many looks in a row. */
pthread_t start_sleeper(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    sleeper.run = run;
    sleeper.id = 0;
    assert_int_equal(pthread_create(&thread, NULL, run_sleeper, argument), 0);
    for (int in_a_row = 0; in_a_row < 10; usleep(2000))
        in_a_row = sleeper.id && is_asleep(sleeper.id) ? in_a_row + 1 : 0;
    return thread;
}

intptr_t result_of(pthread_t thread)
{
    void *result;

    assert_int_equal(pthread_join(thread, &result), 0);
    return (intptr_t)result;
}

void *receive_one(void *end)
{
    int number;
    intptr_t result =
        recv(((struct end *)end)->fd, &number, sizeof(number), 0) < 0 ? -errno : number;

    return (void *)result; // NOLINT(performance-no-int-to-ptr): a thread's result
}

int main(int argc, char **argv)
{
    if (argc < 2 ||
        getaddrinfo(argv[1], "0", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &host))
        errx(2, "usage: rds_cases ADDRESS [PATTERN]");
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    setvbuf(stdout, NULL, _IONBF, 0);

    int failures = _cmocka_run_group_tests("rds_cases", cases, case_count, NULL, NULL);

    freeaddrinfo(host);
    return failures != 0;
}
