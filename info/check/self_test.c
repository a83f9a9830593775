#include "info/check/self_test.h"

#include <stdio.h>
#include <sys/resource.h>

#include "common/base/clock.h"

#define REPLY_TIMEOUT_NS (10 * NS_PER_S)
#define START_RDSD "Start it: systemctl enable --now rdsd, or run rdsd"

struct self_test {
    bool opened, answered;
    enum urds_reason reason;     /* why the connection failed, if that is known */
    char cause[URDS_EVENT_TEXT]; /* why the endpoint did not open */
};

static void await_reply(struct urds_endpoint *endpoint, struct self_test *test)
{
    int64_t until_ns = clock_now_ns() + REPLY_TIMEOUT_NS;
    struct urds_event event = {.size = sizeof(event)};

    for (int64_t left_ns; (left_ns = until_ns - clock_now_ns()) > 0;) {
        int ready = urds_wait(endpoint, URDS_READABLE | URDS_EVENT, left_ns);

        test->answered = ready > 0 && ((unsigned)ready & URDS_READABLE);
        while (urds_next_event(endpoint, &event) == 0)
            if (event.type == URDS_EVENT_LINK_DOWN)
                test->reason = event.reason;
        if (test->answered || test->reason == URDS_REASON_NO_LISTENER)
            return;
    }
}

/* The limit is used even if this user is exempt from it, since other users are not. */
static void measure_links(struct checklist *list, struct urds_endpoint *endpoint)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    int links = urds_link_capacity(endpoint, limit.rlim_cur);

    if (links < 0)
        return;
    list->memory_limits_links |= links < urds_link_capacity(endpoint, UINT64_MAX);
    if (!list->has_measured_links || (unsigned)links < list->links_that_fit)
        list->links_that_fit = (unsigned)links;
    list->has_measured_links = true;
}

static struct self_test self_test_run(struct checklist *list, const struct urds_addr *local,
                                      enum urds_transport transport)
{
    struct urds_attr attr = {
        .size = sizeof(attr), .local = *local, .transport = transport, .linger_ms = 1};
    struct urds_addr responder = *local;
    struct urds_endpoint *endpoint;
    struct self_test test = {.opened = urds_open(&endpoint, &attr) == 0};

    if (!test.opened) {
        snprintf(test.cause, sizeof(test.cause), "%s", urds_last_error());
        return test;
    }
    measure_links(list, endpoint);
    responder.port = URDS_PING_PORT;
    if (urds_send(endpoint, &responder, "", 0, 0) == 0)
        await_reply(endpoint, &test);
    urds_close(endpoint);
    return test;
}

static void judge_rdsd(struct checklist *list, const struct self_test *test, const char *where,
                       enum grade if_failed)
{
    if (test->answered)
        checklist_add(list, GRADE_OK, "rdsd", NULL, "rdsd answers pings %s", where);
    else if (test->reason == URDS_REASON_NO_LISTENER)
        checklist_add(list, if_failed, "rdsd",
                      START_RDSD ". If it runs, see its --address and --transport, and restart it",
                      "no rdsd listens %s, so other hosts' pings will fail", where);
    else
        checklist_add(list, if_failed, "rdsd",
                      "See that rdsd runs and is not stopped; rds-ping of this address says more",
                      "rdsd does not reply %s%s%s", where, test->reason ? ": " : "",
                      test->reason ? urds_reason_name(test->reason) : "");
}

/* The kernel answers pings by itself, so a host that uses it needs no rdsd. It is not pinged from
 * here, since it would keep the connection to itself until its module was unloaded. */
static void test_kernel(struct checklist *list, const struct urds_addr *address, const char *host,
                        enum grade if_failed)
{
    struct urds_attr attr = {
        .size = sizeof(attr), .local = *address, .transport = URDS_TRANSPORT_KERNEL};
    struct urds_endpoint *endpoint;

    if (urds_open(&endpoint, &attr) != 0) {
        checklist_add(list, if_failed, "endpoint",
                      "Mend kernel RDS, or set RDS_TRANSPORT=verbs to do without it",
                      "cannot open an endpoint on %s over kernel RDS: %s", host, urds_last_error());
        return;
    }
    urds_close(endpoint);
    checklist_add(list, GRADE_OK, "endpoint", NULL, "an endpoint opens on %s over kernel RDS",
                  host);
}

void self_test_address(struct checklist *list, const struct urds_addr *address,
                       enum grade if_failed)
{
    char host[URDS_ADDR_TEXT], where[2 * URDS_ADDR_TEXT];

    urds_addr_host(address, host);
    if (list->uses_kernel) {
        test_kernel(list, address, host, if_failed);
        return;
    }
    struct self_test test = self_test_run(list, address, URDS_TRANSPORT_VERBS);
    snprintf(where, sizeof(where), "on %s over verbs", host);
    if (!test.opened) {
        checklist_add(list, if_failed, "endpoint",
                      "Unless that names the remedy, load rdma_ucm and let this user open "
                      "/dev/infiniband/rdma_cm",
                      "cannot open an endpoint %s: %s", where, test.cause);
        return;
    }
    checklist_add(list, GRADE_OK, "endpoint", NULL, "an endpoint opens %s", where);
    list->has_pinged = true;
    judge_rdsd(list, &test, where, if_failed);
}

void self_test_loopback(struct checklist *list)
{
    struct urds_addr loopback;

    urds_addr_resolve(&loopback, "127.0.0.1", 0);
    struct self_test test = self_test_run(list, &loopback, URDS_TRANSPORT_AUTO);
    if (test.opened)
        judge_rdsd(list, &test, "on 127.0.0.1", GRADE_PROBLEM);
    else
        checklist_add(list, GRADE_PROBLEM, "endpoint", "See that lo is up (ip link set lo up)",
                      "cannot open an endpoint on 127.0.0.1: %s", test.cause);
}
