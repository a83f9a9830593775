#include "rdsd/responder.h"

#include <err.h>
#include <errno.h>

#include "common/base/clock.h"
#include "common/cli/limits.h"
#include "common/cli/signals.h"
#include "common/measure/echo.h"

#define LINGER_MS 200
#define PORT_LIST_LIFE_NS NS_PER_S
/* In a mesh a visitor asks every second, and reading the ports so often would cost more than all
 * the probes. */
#define MESH_PORT_LIST_LIFE_NS (20 * NS_PER_S)
#define DESCRIPTORS_FOR_A_LINK 4 /* while it is being set up */
#define COMPLAINT_INTERVAL_NS (10 * NS_PER_S)

/* Pings matter more, so a port that is taken costs only the answers to datagrams. */
static void open_datagrams(struct responder *responder, const struct urds_attr *attr)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    struct urds_attr without_udp = *attr;
    if (datagrams_open(&responder->datagrams, attr, detail) == 0)
        return;
    warnx("cannot answer datagram probes over UDP: %s", detail);
    without_udp.transport =
        attr->transport == URDS_TRANSPORT_TCP ? URDS_TRANSPORT_SHM : URDS_TRANSPORT_VERBS;
    if (datagrams_open(&responder->datagrams, &without_udp, detail) < 0)
        warnx("cannot answer datagram probes: %s", detail);
}

int responder_open(struct responder *responder, const struct urds_attr *attr, bool verbose)
{
    struct urds_attr limited = *attr;
    limited.max_message = ECHO_MAX_BYTES;
    limited.send_buffer = ECHO_SEND_BUFFER;
    limited.linger_ms = LINGER_MS;

    *responder = (struct responder){.log.verbose = verbose, .address = attr->local.ip};
    if (urds_addr_is_ipv4(&attr->local) && attr->local.ip.s6_addr32[3] == INADDR_ANY)
        responder->address = in6addr_any;
    int result = urds_open(&responder->endpoint, &limited);
    if (result < 0)
        return result;
    signals_watch(responder->endpoint);
    cpu_wait_open(&responder->cpu_wait);
    open_datagrams(responder, attr);
    return 0;
}

void responder_close(struct responder *responder)
{
    signals_watch(NULL);
    datagrams_close(&responder->datagrams);
    urds_close(responder->endpoint);
    cpu_wait_close(&responder->cpu_wait);
}

static bool may_complain(struct event_log *log)
{
    int64_t now = clock_now_ns();
    if (now < log->quiet_until_ns)
        return false;
    log->quiet_until_ns = now + COMPLAINT_INTERVAL_NS;
    return true;
}

static void report_dropped_reply(struct responder *responder, const struct urds_addr *to, int error)
{
    char peer[URDS_ADDR_TEXT];
    if (may_complain(&responder->log))
        warnx("dropping replies to %s: %s", urds_addr_text(to, peer),
              error == -EAGAIN ? "it sends pings faster than it takes the replies"
                               : urds_last_error());
}

static int send_timed_reply(struct responder *responder, const struct urds_addr *to,
                            const void *payload, size_t length)
{
    int64_t start_ns = clock_now_ns();
    int64_t waited_ns = cpu_wait_take(&responder->cpu_wait, start_ns);
    void *reply;
    int result = urds_send_reserve(responder->endpoint, to, length, &reply);
    if (result < 0)
        return result;
    memcpy(reply, payload, length);
    echo_stamp_write(reply, (uint64_t)(waited_ns + clock_now_ns() - start_ns));
    result = urds_send_commit(responder->endpoint, length, 0);
    cpu_wait_mark(&responder->cpu_wait);
    return result;
}

static int send_port_list(struct responder *responder, const struct urds_addr *to)
{
    if (clock_now_ns() >= responder->port_list_expiry_ns) {
        responder->port_list_length = port_list_write(responder->port_list, &responder->address);
        responder->port_list_expiry_ns =
            clock_now_ns() + (responder->is_probing ? MESH_PORT_LIST_LIFE_NS : PORT_LIST_LIFE_NS);
    }
    return urds_send(responder->endpoint, to, responder->port_list, responder->port_list_length, 0);
}

/* A reply that does not fit is dropped, because waiting for one pinger would hold up the others. */
static void answer_ping(struct responder *responder)
{
    struct urds_addr from;
    const void *payload;
    ssize_t length = urds_recv_borrow(responder->endpoint, &from, &payload);
    if (length < 0)
        return;
    uint64_t delay_ns;
    int result;
    if (echo_stamp_read(payload, (size_t)length, &delay_ns) && delay_ns == ECHO_NO_DELAY) {
        result = send_timed_reply(responder, &from, payload, (size_t)length);
    } else if (port_list_is_request(payload, (size_t)length)) {
        result = send_port_list(responder, &from);
    } else {
        result = urds_send(responder->endpoint, &from, payload, (size_t)length, 0);
        cpu_wait_forget(&responder->cpu_wait);
    }
    urds_recv_release(responder->endpoint);
    if (result < 0 && result != -ENOTCONN) /* a pinger may leave before its reply */
        report_dropped_reply(responder, &from, result);
}

/* It is normal for a pinger to vanish, so by default only faults on this host are logged. */
static bool is_local_trouble(const struct urds_event *event)
{
    return event->type == URDS_EVENT_LINK_DOWN &&
           (event->reason == URDS_REASON_RESOURCES || event->reason == URDS_REASON_DEVICE_GONE ||
            event->reason == URDS_REASON_PORT_DOWN);
}

void event_log_add(const struct urds_event *event, void *context)
{
    struct event_log *log = context;
    char text[URDS_EVENT_TEXT];
    if (log->verbose || (is_local_trouble(event) && may_complain(log)))
        warnx("%s", urds_event_text(event, text));
}

/* A link that cannot be accepted gives no event, and its pinger sees only silence. */
static void check_descriptors(struct responder *responder)
{
    char text[LIMITS_TEXT];
    if (!limits_allow_descriptors(DESCRIPTORS_FOR_A_LINK, text) && may_complain(&responder->log))
        warnx("answering another pinger over tcp or shm %s", text);
}

static void drain_events(struct responder *responder)
{
    struct urds_event event = {.size = sizeof(event)};
    while (urds_next_event(responder->endpoint, &event) == 0)
        event_log_add(&event, &responder->log);
    check_descriptors(responder);
    cpu_wait_mark(&responder->cpu_wait); /* the first ping of a new link may be a timed one */
}

static int answer_pings(struct responder *responder)
{
    while (!signals_stop_requested()) {
        int ready = urds_wait(responder->endpoint, URDS_READABLE | URDS_EVENT,
                              cpu_wait_timeout(&responder->cpu_wait));
        if (ready == 0)
            cpu_wait_renew(&responder->cpu_wait);
        if (ready == -EINTR)
            continue;
        if (ready < 0)
            return ready;
        if ((unsigned)ready & URDS_READABLE)
            answer_ping(responder);
        if ((unsigned)ready & URDS_EVENT)
            drain_events(responder);
    }
    return 0;
}

bool responder_start(struct responder *responder, const struct datagram_user *prober)
{
    responder->is_probing = prober != NULL;
    if (!responder->datagrams.endpoint) {
        if (prober)
            warnx("--probe cannot work without the endpoint for datagram probes");
        return !prober;
    }
    int result = datagrams_start(&responder->datagrams, prober);
    if (result < 0)
        warnx("cannot start the thread %s datagram probes: %s; check `ulimit -u`",
              prober ? "with which --probe sends" : "that answers", strerror(-result));
    return result == 0 || !prober;
}

int responder_serve(struct responder *responder)
{
    int result = answer_pings(responder);
    datagrams_stop(&responder->datagrams);
    return result;
}
