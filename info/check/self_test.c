#include "info/check/self_test.h"

#include <stdio.h>

#include "common/base/clock.h"

#define PATIENCE_NS (10 * NS_PER_S)

static void await_reply(struct urds_endpoint *endpoint, struct trial *trial)
{
    int64_t until_ns = clock_now_ns() + PATIENCE_NS;
    struct urds_event event = {.size = sizeof(event)};

    for (int64_t left_ns; (left_ns = until_ns - clock_now_ns()) > 0;) {
        int ready = urds_wait(endpoint, URDS_READABLE | URDS_EVENT, left_ns);

        trial->answered = ready > 0 && ((unsigned)ready & URDS_READABLE);
        while (urds_next_event(endpoint, &event) == 0)
            if (event.type == URDS_EVENT_LINK_DOWN)
                trial->reason = event.reason;
        if (trial->answered || trial->reason == URDS_REASON_NO_LISTENER)
            return;
    }
}

struct trial trial_run(const struct urds_addr *local, enum urds_transport transport)
{
    struct urds_attr attr = {
        .size = sizeof(attr), .local = *local, .transport = transport, .linger_ms = 1};
    struct urds_addr responder = *local;
    struct urds_endpoint *endpoint;
    struct trial trial = {.opened = urds_open(&endpoint, &attr) == 0};

    if (!trial.opened) {
        snprintf(trial.cause, sizeof(trial.cause), "%s", urds_last_error());
        return trial;
    }
    responder.port = URDS_PING_PORT;
    if (urds_send(endpoint, &responder, "", 0, 0) == 0)
        await_reply(endpoint, &trial);
    urds_close(endpoint);
    return trial;
}
