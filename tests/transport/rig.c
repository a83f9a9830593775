#include "tests/transport/rig.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_PORT 22000
#define PORTS 1000

void rig_abort(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

/* The fields that a transport leaves to the engine point at the rig's own records. */
static struct rig_link *record_of(const struct link *link)
{
    return (struct rig_link *)link->peer;
}

static struct rig_link *new_record(struct rig *rig)
{
    REQUIRE(rig->link_count < RIG_LINKS);
    rig->links[rig->link_count] = (struct rig_link){0};
    return &rig->links[rig->link_count++];
}

void __wrap_link_requested(struct link *link, const struct urds_addr *local,
                           const struct urds_addr *remote, const struct hello_bytes *hello)
{
    REQUIRE(urds_addr_is_local(local) > 0 && urds_addr_is_local(remote) > 0);
    struct rig_link *record = new_record((struct rig *)link->transport->engine);
    *record = (struct rig_link){.link = link, .up = true};
    link->peer = (struct peer *)record;
    link->transport->ops->accept(link, hello);
}

void __wrap_link_accepted(struct link *link, const struct hello_bytes *hello)
{
    (void)hello;
    record_of(link)->up = true;
}

void __wrap_link_rejected(struct link *link, const struct hello_bytes *hello)
{
    (void)hello;
    record_of(link)->rejected = true;
}

void __wrap_link_failed(struct link *link, enum urds_reason reason, const char *format, ...)
{
    (void)format;
    if (!record_of(link)->failure)
        record_of(link)->failure = reason;
}

struct rig *rig_open(transport_open_fn *open)
{
    static unsigned used;
    struct rig *rig = calloc(1, sizeof(*rig));
    REQUIRE(rig && loop_open(&rig->loop) == 0);
    struct transport_config config = {.loop = &rig->loop, .max_peers = 4096};
    int result = -EADDRINUSE;
    for (int tries = 0; result == -EADDRINUSE && tries < PORTS; tries++) {
        uint16_t port = FIRST_PORT + ((unsigned)getpid() * 211 + used++) % PORTS;
        REQUIRE(urds_addr_resolve(&config.local, "127.0.0.1", port) == 0);
        result = open(&config, &rig->transport);
    }
    REQUIRE(result == 0);
    rig->address = config.local;
    rig->transport->engine = (struct engine *)rig;
    return rig;
}

void rig_drop(struct rig_link *link)
{
    if (link->link)
        link->link->transport->ops->close(link->link);
    link->link = NULL;
}

void rig_drop_all(struct rig *rig)
{
    while (rig->link_count)
        rig_drop(&rig->links[--rig->link_count]);
}

void rig_close(struct rig *rig)
{
    rig_drop_all(rig);
    rig->transport->ops->destroy(rig->transport);
    /* the event loop's three */
    REQUIRE(rig->loop.watches.next->next->next->next == &rig->loop.watches);
    loop_close(&rig->loop);
    free(rig);
}

void rig_run(struct rig *rig)
{
    loop_run_control(&rig->loop);
}

bool rig_wakes(struct rig *rig, int milliseconds)
{
    struct pollfd descriptor = {.fd = rig->loop.sleep_epoll, .events = POLLIN};
    bool ready = poll(&descriptor, 1, milliseconds) == 1;
    loop_sleep(&rig->loop, 0);
    return ready;
}

struct rig_link *rig_dial(struct rig *rig, const struct urds_addr *to,
                          const struct hello_bytes *hello)
{
    struct rig_link *record = new_record(rig);
    record->link = rig->transport->ops->dial(rig->transport, (struct peer *)record,
                                             &(struct route){rig->address, *to, 0}, hello);
    REQUIRE(record->link);
    return record;
}

struct rig_link *rig_connect(struct rig *dialler, struct rig *acceptor)
{
    struct rig_link *link = rig_dial(dialler, &acceptor->address, &(struct hello_bytes){{0}});
    RIG_UNTIL(dialler, (rig_run(acceptor), link->up));
    return link;
}

struct rig_link *rig_newest(struct rig *rig)
{
    REQUIRE(rig->link_count > 0);
    return &rig->links[rig->link_count - 1];
}

unsigned rig_poll(struct rig *rig, struct frame *frames, unsigned max)
{
    return rig->transport->ops->poll(rig->transport, frames, max);
}

static void fill_frame(uint32_t *words, uint32_t number, uint32_t length)
{
    for (uint32_t i = 0; i * 4 < length; i++)
        words[i] = number * 0x9e3779b1U + i;
}

int rig_send(struct rig_link *link, uint32_t number, uint32_t length)
{
    uint32_t words[FRAME_MAX / 4];
    fill_frame(words, number, length);
    return link->link->transport->ops->send(link->link, words, length);
}

bool rig_frame_is(const struct frame *frame, uint32_t number, uint32_t length)
{
    uint32_t words[FRAME_MAX / 4];
    fill_frame(words, number, length);
    return frame->length == length && (uintptr_t)frame->data % 8 == 0 &&
           memcmp(frame->data, words, length) == 0;
}

void rig_check_frame(const struct frame *frame)
{
    static uint8_t copy[FRAME_MAX];
    REQUIRE(frame->length >= FRAME_MIN && frame->length <= FRAME_MAX);
    REQUIRE((uintptr_t)frame->data % 8 == 0 && record_of(frame->link)->link == frame->link);
    memcpy(copy, frame->data, frame->length);
    __asm__ volatile("" : : "r"(copy) : "memory");
}
