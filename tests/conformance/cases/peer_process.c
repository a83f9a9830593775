#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/cases/cases.h"

#define PORT_VARIABLE "URDS_CONFORMANCE_PEER_PORT"

static pid_t peer;

void peer_process_serve(void)
{
    const char *port = getenv(PORT_VARIABLE);
    if (!port)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct urds_endpoint *endpoint =
        open_with(attr_for((struct urds_attr){0}, (uint16_t)strtoul(port, NULL, 10)));
    /* SIGCONT interrupts the wait. */
    while (urds_wait(endpoint, URDS_READABLE, 4 * PATIENCE) != 0) {
        char data[1024];
        struct urds_addr from;
        ssize_t length = urds_recv(endpoint, &from, data, sizeof(data));
        if (length != -EAGAIN)
            assert_ok(urds_send(endpoint, &from, data, (size_t)length, 0));
    }
    _exit(1);
}

void peer_process_start(uint16_t port)
{
    char *arguments[] = {"conformance", (char *)urds_transport_name(target.transport),
                         (char *)target.address, NULL};
    char setting[64];
    snprintf(setting, sizeof(setting), PORT_VARIABLE "=%u", port);
    size_t count = 0;
    while (environ[count])
        count++;
    char *environment[count + 2];
    environment[0] = setting;
    memcpy(environment + 1, environ, (count + 1) * sizeof(*environ));
    assert_int_equal(posix_spawn(&peer, "/proc/self/exe", NULL, NULL, arguments, environment), 0);
}

static void signal_and_await(int signal, int change)
{
    assert_true(peer > 0);
    assert_int_equal(kill(peer, signal), 0);
    assert_int_equal(waitpid(peer, NULL, change), peer);
}

void peer_process_stop(void)
{
    signal_and_await(SIGSTOP, WUNTRACED);
}

void peer_process_continue(void)
{
    signal_and_await(SIGCONT, WCONTINUED);
}

void peer_process_kill(void)
{
    if (peer)
        signal_and_await(SIGKILL, 0);
    peer = 0;
}
