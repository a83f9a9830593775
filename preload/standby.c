/* Keeps a socket's port bound for as long as any process has the socket, as the kernel does.
 *
 * Senders drop their messages to a port that stays unbound. So a process that has a socket, but not
 * its endpoint, takes the endpoint once the owner has gone, even if the program has made no call.
 *
 * Every forked child of a program with a bound socket gets this thread, and many such children
 * close all their descriptors. So unlike the background thread it has no descriptor of its own. It
 * looks at intervals, and ends when no socket is left to look at. An endpoint that it has taken is
 * given back before the program closes any of its descriptors (helpers.c). */
#include <errno.h>
#include <time.h>

#include "preload/socket.h"

#define LOOK_INTERVAL (100 * NS_PER_MS)
/* The port of a process that was killed may come free a little later than its lock. */
#define TRIES (UNBOUND_GRACE / LOOK_INTERVAL)
#define LONGEST_TAKE (5 * NS_PER_S)

/* It is 0 while there is no thread. A request follows the change to its socket, and the thread ends
 * only if none has come since before its last look. So no socket is missed. */
static atomic_uint requests;
/* Each side writes its own before it reads the other, and all those accesses are sequentially
 * consistent. So either a taker sees the pause, or standby_pause waits for the taker. */
static atomic_uint pauses, takers;

static int take_unless_paused(struct rds_socket *socket, bool at_once)
{
    takers++;

    int result = pauses ? -EBUSY : handover_take_if_abandoned(socket, at_once);

    socket->is_unasked = !result;
    takers--;
    return result;
}

static void look_at(struct rds_socket *socket, bool at_once)
{
    if (socket_lock(handle_of(socket)))
        return;
    if (socket->endpoint || !socket->handover.exists)
        socket->standby_tries = 0;
    if (socket->standby_tries && take_unless_paused(socket, at_once) != -EBUSY)
        socket->standby_tries--;
    socket_unlock(socket);
}

/* Returns whether any socket needs another look. */
static bool look_at_all(bool at_once)
{
    bool goes_on = false;

    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (socket->standby_tries)
            look_at(socket, at_once);
        goes_on |= socket->standby_tries != 0;
    }
    return goes_on;
}

static void *standby_main(void *unused)
{
    unsigned seen;

    do {
        nanosleep(&(struct timespec){.tv_nsec = LOOK_INTERVAL}, NULL);
        seen = requests;
    } while (look_at_all(false) || !atomic_compare_exchange_strong(&requests, &seen, 0));
    return unused;
}

/* With kernel peers, an idle process would start a gateway of its own, and so keep the whole
 * address from every other process. */
void standby_begin(struct rds_socket *socket)
{
    if (settings_have_kernel_peers())
        return;
    socket->standby_tries = TRIES;
    if (!requests++ && threads_start(standby_main, NULL))
        requests = 0;
}

bool standby_is_running(void)
{
    return requests;
}

void standby_pause(void)
{
    pauses++;
    for (int64_t deadline = clock_now_ns() + LONGEST_TAKE; takers && clock_now_ns() < deadline;)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
}

void standby_resume(void)
{
    pauses--;
}

/* Such an endpoint has sent nothing, so it needs no flush. */
bool standby_give_back(void)
{
    bool has_given = false;

    for (struct rds_socket *socket = all_sockets; socket; socket = socket->next) {
        if (socket_lock(handle_of(socket)))
            continue;
        if (socket->is_unasked && handover_is_owner(socket)) {
            handover_leave(socket);
            standby_begin(socket);
            socket->has_chores = false;
            background_wake();
            has_given = true;
        }
        socket_unlock_quietly(socket);
    }
    return has_given;
}

void standby_take_back(void)
{
    look_at_all(true);
}

void standby_forget(void)
{
    takers = 0;
    pauses = 0;
    requests = 0;
}
