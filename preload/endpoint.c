/* Opening, flushing and closing the endpoint of a socket. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "preload/environment.h"
#include "preload/socket.h"

/* The kernel never gives up, but each dead peer is redialled and keeps its place until we do. */
#define GIVE_UP_MS 600000
#define FLUSH_TIMEOUT (5 * NS_PER_S)
#define FLUSH_SLICE (50 * NS_PER_MS)
/* Eight endpoints of the usual size need this much locked memory, with their links. */
#define LOCKED_FOR_USUAL_SIZE (64U << 20)

/* urds-run has refused a name that is not valid. */
static enum urds_transport transport_asked_for(void)
{
    int transport = urds_transport_parse(secure_getenv("RDS_TRANSPORT") ?: "auto");

    return transport < 0 ? URDS_TRANSPORT_AUTO : (enum urds_transport)transport;
}

bool settings_leave_rds_to_kernel(void)
{
    return transport_asked_for() == URDS_TRANSPORT_KERNEL;
}

bool settings_have_kernel_peers(void)
{
    return !strcmp(secure_getenv(PRELOAD_PEER_VARIABLE) ?: "", "kernel");
}

static enum urds_wait_mode wait_mode_asked_for(void)
{
    const char *name = secure_getenv(PRELOAD_WAIT_VARIABLE) ?: "";

    if (!strcmp(name, "spin"))
        return URDS_WAIT_SPIN;
    return strcmp(name, "sleep") ? URDS_WAIT_AUTO : URDS_WAIT_SLEEP;
}

static bool has_little_locked_memory(void)
{
    struct rlimit limit;

    return !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur < LOCKED_FOR_USUAL_SIZE;
}

/* The library's own auto would also listen on the TCP port, which a program may well use for
 * something else, and would choose the kernel wherever its module is loaded. */
static int open_on_best_transport(struct urds_endpoint **endpoint, struct urds_attr *attr)
{
    attr->transport = URDS_TRANSPORT_VERBS;

    int result = urds_open(endpoint, attr);

    if (result != -ENODEV)
        return result;
    attr->transport = URDS_TRANSPORT_SHM;
    return urds_open(endpoint, attr);
}

static int explain_failure(struct rds_socket *socket, int error)
{
    if (error != -EADDRINUSE && error != -EADDRNOTAVAIL)
        socket_warn(socket, urds_last_error(), NULL);
    if (error != -ENODEV && error != -EADDRNOTAVAIL)
        return error;
    return socket->transport ? -ENOPROTOOPT : -EADDRNOTAVAIL;
}

int endpoint_open(struct rds_socket *socket)
{
    bool is_relayed = settings_have_kernel_peers();
    enum urds_wait_mode wait_mode = wait_mode_asked_for();
    struct urds_attr attr = {
        .size = sizeof(attr),
        .flags = (is_relayed ? URDS_OPEN_KERNEL_PEERS : 0) |
                 (has_little_locked_memory() ? URDS_OPEN_SMALL : 0),
        .local = socket->local,
        .transport = socket->transport ?: transport_asked_for(),
        .tos = socket->tos,
        .send_buffer = socket->send_buffer,
        .receive_buffer = socket->receive_buffer,
        .wait_mode = wait_mode ?: URDS_WAIT_SLEEP, /* the brief spin of auto is in wait.c */
        .give_up_ms = GIVE_UP_MS,
        .linger_ms = 1, /* endpoint_flush has waited already */
    };
    int result = attr.transport || is_relayed ? urds_open(&socket->endpoint, &attr)
                                              : open_on_best_transport(&socket->endpoint, &attr);

    if (result)
        return explain_failure(socket, result);
    process_note_endpoint();
    waits_never_spin = wait_mode == URDS_WAIT_SLEEP;
    socket->local = *urds_local(socket->endpoint);
    socket->transport = (enum urds_transport)attr.transport;
    socket->reaches_only_this_host = attr.transport == URDS_TRANSPORT_SHM;
    socket->known_local = socket->local.ip;
    socket->batch.is_allowed = !is_relayed && attr.transport != URDS_TRANSPORT_SHM;
    socket->has_news = true;
    if (socket->mirror.exists || socket->handover.exists || threads_main_has_ended())
        background_watch(socket);
    return 0;
}

/* A gateway takes its settings only when an endpoint attaches. The sizes of the buffers are not
 * worth a gap in which it would drop messages, but the type of service is. */
int endpoint_set(struct rds_socket *socket, enum urds_setting setting, uint32_t value)
{
    if (!socket->endpoint || !urds_set(socket->endpoint, setting, value) || setting != URDS_SET_TOS)
        return 0;
    endpoint_close(socket, true);
    return endpoint_open(socket);
}

int64_t endpoint_flush_deadline(void)
{
    return clock_now_ns() + FLUSH_TIMEOUT;
}

/* Between slices, the messages to ports that prove to be unbound are dropped. */
void endpoint_flush(struct rds_socket *socket, int64_t deadline)
{
    int result;

    do {
        result = urds_flush(socket->endpoint, NULL, FLUSH_SLICE);
        readiness_update(socket);
    } while ((result == -ETIMEDOUT || result == -EINTR) && clock_now_ns() < deadline);
    if (result == -ETIMEDOUT)
        socket_warn(socket, "a socket was closed with messages that no peer had acknowledged",
                    "see `rds-info --history`");
}

void endpoint_close(struct rds_socket *socket, bool goes_on)
{
    if (goes_on) {
        urds_retire(socket->endpoint);
        while (!kept_take_next(socket))
            continue;
    }
    urds_close(socket->endpoint);
    remote_free(&socket->remote);
    free(socket->stalls.list);
    socket_forget_endpoint(socket);
}
