#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/datagram/internal.h"

#define TAKES_A_CALL 256U
#define TAKES_A_POLL 32U
#define EVENTS_A_POLL 16
#define TIMER_STEP_NS (20 * NS_PER_MS) /* each run of the timers visits every peer that has one */

int explain_error(char detail[DATAGRAM_DETAIL_TEXT], int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, DATAGRAM_DETAIL_TEXT, format, arguments);
    va_end(arguments);
    return error;
}

int source_add(struct datagram_endpoint *endpoint, struct source *source)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};
    CDS_INIT_LIST_HEAD(&source->ready);
    if (fcntl(source->fd, F_SETFL, O_NONBLOCK) != 0 ||
        epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_ADD, source->fd, &event) != 0)
        return -errno;
    return 0;
}

void source_remove(struct datagram_endpoint *endpoint, struct source *source)
{
    epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_DEL, source->fd, NULL);
    source_drained(source);
}

void source_drained(struct source *source)
{
    cds_list_del_init(&source->ready);
}

void endpoint_wake_at(struct datagram_endpoint *endpoint, int64_t due_ns)
{
    endpoint->due_ns = MIN(endpoint->due_ns, due_ns);
}

static int start_answering(struct datagram_endpoint *endpoint, uint64_t key,
                           char detail[DATAGRAM_DETAIL_TEXT])
{
    if (!endpoint->settings.answers_ud && !endpoint->settings.answers_udp)
        return 0;
    endpoint->sessions = calloc(1, sizeof(*endpoint->sessions));
    if (!endpoint->sessions)
        return explain_error(detail, -ENOMEM, "out of memory");
    endpoint->sessions->key = key;
    endpoint->sessions->opened_ns = clock_now_ns();
    ud_listen(endpoint, clock_now_ns());
    return endpoint->settings.answers_udp ? udp_listen(endpoint, detail) : 0;
}

int datagram_open(struct datagram_endpoint **opened, const struct datagram_settings *settings,
                  char detail[DATAGRAM_DETAIL_TEXT])
{
    uint64_t secrets[2] = {0};
    struct datagram_endpoint *endpoint = calloc(1, sizeof(*endpoint));
    if (!endpoint)
        return explain_error(detail, -ENOMEM, "out of memory");
    endpoint->settings = *settings;
    endpoint->settings.local.port = settings->local.port ?: URDS_PING_PORT;
    endpoint->due_ns = NEVER_NS;
    CDS_INIT_LIST_HEAD(&endpoint->ready);
    CDS_INIT_LIST_HEAD(&endpoint->timed);
    CDS_INIT_LIST_HEAD(&endpoint->changed);
    CDS_INIT_LIST_HEAD(&endpoint->sockets);
    CDS_INIT_LIST_HEAD(&endpoint->devices);
    endpoint->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    int result = endpoint->epoll_fd < 0 || getrandom(secrets, sizeof(secrets), 0) < 0
                     ? explain_error(detail, -errno, "cannot prepare for datagrams: %m")
                     : start_answering(endpoint, secrets[0], detail);
    endpoint->last_session = secrets[1];
    if (result < 0)
        datagram_close(endpoint);
    else
        *opened = endpoint;
    return result;
}

void datagram_close(struct datagram_endpoint *endpoint)
{
    if (!endpoint)
        return;
    for (uint32_t slot = 0; slot < endpoint->slot_count; slot++)
        if (endpoint->peers[slot])
            datagram_remove(endpoint->peers[slot]);
    memberships_expire(endpoint, NEVER_NS);
    ud_close_all(endpoint);
    udp_close_all(endpoint);
    if (endpoint->epoll_fd >= 0)
        close(endpoint->epoll_fd);
    free(endpoint->sessions);
    free((void *)endpoint->peers);
    free(endpoint);
}

void datagram_woke(struct datagram_endpoint *endpoint, int64_t waited_ns)
{
    endpoint->awake_ns = clock_now_ns() - waited_ns;
}

void endpoint_receive(struct datagram_endpoint *endpoint, struct arrival *arrival)
{
    struct packet packet;
    if (!packet_read(&packet, endpoint->buffer, arrival->length))
        return;
    if (arrival->clock < DATAGRAM_CLOCK_KERNEL && endpoint->awake_ns)
        arrival->arrived_ns = endpoint->awake_ns;
    if (packet_is_request(&packet) || packet.kind == PACKET_GROUP) {
        answer_request(endpoint, &packet, arrival);
        return;
    }
    struct datagram_peer *peer = peer_of(endpoint, &packet);
    if (peer && !peer->is_group)
        peer_take_answer(peer, &packet, arrival);
}

static void find_ready_sources(struct datagram_endpoint *endpoint)
{
    struct epoll_event events[EVENTS_A_POLL];
    int count = epoll_wait(endpoint->epoll_fd, events, EVENTS_A_POLL, 0);
    endpoint->takes_since_poll = 0;
    for (int i = 0; i < count; i++) {
        struct source *source = events[i].data.ptr;
        if (cds_list_empty(&source->ready))
            cds_list_add_tail(&source->ready, &endpoint->ready);
    }
}

static void run_timers(struct datagram_endpoint *endpoint)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < endpoint->due_ns)
        return;
    endpoint->due_ns = NEVER_NS;
    ud_listen(endpoint, now_ns);
    memberships_expire(endpoint, now_ns);
    peers_run_timers(endpoint, now_ns);
    endpoint->due_ns = MAX(endpoint->due_ns, now_ns + TIMER_STEP_NS);
}

/* Sources take turns. Timers come after what has arrived, so that a thread that was held up does
 * not take its own delay for a peer's silence. Returns whether there was anything to take. */
static bool take_one(struct datagram_endpoint *endpoint)
{
    if (cds_list_empty(&endpoint->ready) || endpoint->takes_since_poll >= TAKES_A_POLL) {
        if (endpoint->takes_since_poll)
            endpoint->awake_ns = 0;
        find_ready_sources(endpoint);
    }
    if (cds_list_empty(&endpoint->ready))
        return false;
    struct source *source = OWNER_OF(endpoint->ready.next, struct source, ready);
    cds_list_del(&source->ready);
    cds_list_add_tail(&source->ready, &endpoint->ready);
    endpoint->takes_since_poll++;
    source->take(endpoint, source);
    return true;
}

static bool take_event(struct datagram_endpoint *endpoint, struct datagram_event *event)
{
    if (endpoint->has_event) {
        endpoint->has_event = false;
        *event = endpoint->event;
        return true;
    }
    if (cds_list_empty(&endpoint->changed))
        return false;
    struct datagram_peer *peer = OWNER_OF(endpoint->changed.next, struct datagram_peer, changed);
    cds_list_del_init(&peer->changed);
    *event =
        (struct datagram_event){.kind = DATAGRAM_CHANGED, .peer = peer, .context = peer->context};
    return true;
}

bool datagram_next(struct datagram_endpoint *endpoint, struct datagram_event *event)
{
    for (unsigned takes = 0; takes < TAKES_A_CALL; takes++) {
        if (take_event(endpoint, event))
            return true;
        if (!take_one(endpoint))
            break;
    }
    endpoint->awake_ns = 0;
    if (!endpoint->has_event)
        run_timers(endpoint);
    return take_event(endpoint, event);
}

int datagram_fd(const struct datagram_endpoint *endpoint)
{
    return endpoint->epoll_fd;
}

int64_t datagram_due(const struct datagram_endpoint *endpoint)
{
    bool has_work =
        endpoint->ready.next != &endpoint->ready || endpoint->changed.next != &endpoint->changed;
    return has_work ? 0 : endpoint->due_ns;
}

void datagram_sleep(const struct datagram_endpoint *endpoint, int64_t until_ns)
{
    const struct timespec timeout = clock_time_until(MIN(until_ns, datagram_due(endpoint)));
    if (timeout.tv_sec || timeout.tv_nsec)
        ppoll(&(struct pollfd){.fd = endpoint->epoll_fd, .events = POLLIN}, 1, &timeout, NULL);
}

const char *datagram_clock_name(enum datagram_clock clock)
{
    return clock == DATAGRAM_CLOCK_ADAPTER  ? "adapter"
           : clock == DATAGRAM_CLOCK_KERNEL ? "kernel"
                                            : "host";
}

bool datagram_is_group(const struct urds_addr *address)
{
    return urds_addr_is_ipv4(address) ? IN_MULTICAST(ntohl(address->ip.s6_addr32[3]))
                                      : IN6_IS_ADDR_MULTICAST(&address->ip);
}
