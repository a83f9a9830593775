/* What the cases share. Every helper fails the running case rather than return an error. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/conformance/conformance.h"

#define MS 1000000LL
/* The timeout for anything that must happen. Only a failing case waits this long. */
#define PATIENCE (30000 * MS)
#define FRAME_PAYLOAD 8144U /* the largest message that fits one frame */
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A link that missed its probes would be dead well within the pause. */
#define QUICK_KEEPALIVE_MS 200
#define LONG_PAUSE_MS 1600

struct case_group {
    const char *name;
    const struct CMUnitTest *cases;
    size_t count;
};

#define CASE(function) cmocka_unit_test_setup_teardown(function, case_begin, case_end)
#define CASE_GROUP(name, ...)                                                                      \
    static const struct CMUnitTest name##_list[] = {__VA_ARGS__};                                  \
    const struct case_group name##_cases = {#name, name##_list, LENGTH_OF(name##_list)}

extern const struct case_group message_cases, zero_copy_cases, large_cases, flow_cases,
    waiting_cases, link_cases, endpoint_cases, error_cases, remote_cases, notice_cases,
    process_cases;

/* ---- gaps.c: what a back end cannot do ---- */

struct gap {
    const char *name; /* of a case; NULL ends the table */
    unsigned backends;
    const char *reason;
};

extern const struct gap gaps[];

/* Why the target cannot pass the case, or NULL if it must. */
const char *gap_reason(const char *name);
/* Whether the peers are kernel RDS sockets, so that the promise is the kernel's weaker one. */
bool has_kernel_peers(void);
size_t max_message(void);
/* Breaks the endpoint's one link, on a back end that can. */
void reset_if_possible(struct urds_endpoint *endpoint);

/* ---- fixture.c: endpoints, which are closed when the case ends ---- */

extern struct conformance_target target;
extern unsigned cases_begun;

int case_begin(void **state);
int case_end(void **state);

/* Fills in the size, the transport and an address of the target's. */
struct urds_attr attr_for(struct urds_attr attr, uint16_t port);
/* The same, for exactly this address. */
struct urds_attr attr_at(struct urds_attr attr, const struct urds_addr *local);
/* At the address in attr.local, or if its port is 0, at a free one. */
struct urds_endpoint *open_with(struct urds_attr attr);
struct urds_endpoint *open_default(void);
struct urds_endpoint *open_wildcard(void);
int close_endpoint(struct urds_endpoint *endpoint);
/* An address at which nothing listens. */
struct urds_addr vacant_address(void);
/* An address to which no message can be delivered. The case does not open it later. */
struct urds_addr unreachable_address(void);

int64_t now_ns(void);
void pause_ms(int milliseconds);

#define assert_ok(call) check_ok((call), #call, __FILE__, __LINE__)
void check_ok(long result, const char *call, const char *file, int line);

/* Tries the condition every millisecond until it holds. */
#define eventually(condition)                                                                      \
    for (int64_t give_up = now_ns() + PATIENCE; !(condition); pause_ms(1))                         \
        if (now_ns() > give_up)                                                                    \
    fail_msg("never true: %s", #condition)

/* ---- observe.c ---- */

uint64_t counter(struct urds_endpoint *endpoint, enum urds_counter which);
struct urds_link_info link_to(struct urds_endpoint *endpoint, const struct urds_addr *peer);
/* Skips events of other types. */
struct urds_event await_event(struct urds_endpoint *endpoint, enum urds_event_type type);
/* Reads all the events that are waiting. */
void assert_no_event(struct urds_endpoint *endpoint, enum urds_event_type type);
void assert_same_address(const struct urds_addr *a, const struct urds_addr *b);

/* ---- traffic.c: messages whose every byte depends on their number ---- */

void fill_message(void *data, uint64_t number, size_t length);
bool is_message(const void *data, uint64_t number, size_t length);
/* Returns what urds_send does. */
int try_send(struct urds_endpoint *from, const struct urds_addr *to, uint64_t number, size_t length,
             unsigned flags);
void send_message(struct urds_endpoint *from, const struct urds_addr *to, uint64_t number,
                  size_t length);
/* Sends messages numbered from first until there is no room. Returns the next number. */
uint64_t send_until_full(struct urds_endpoint *from, const struct urds_addr *to, uint64_t first,
                         size_t length);
void await_readable(struct urds_endpoint *endpoint);
/* The next message must be this one. Returns its sender. */
struct urds_addr expect_message(struct urds_endpoint *endpoint, uint64_t number, size_t length);
void expect_nothing(struct urds_endpoint *endpoint);
/* One message each way, both acknowledged. */
void exchange(struct urds_endpoint *a, struct urds_endpoint *b);

/* Messages numbered from 0, of lengths that vary up to max_length. */
struct stream {
    struct urds_endpoint *from, *to;
    uint64_t count;
    size_t max_length;
    unsigned flags;
    uint64_t sent, received;
};

size_t stream_length(const struct stream *stream, uint64_t number);
/* Sends some and checks some. False once all have arrived. */
bool stream_step(struct stream *stream);
/* Runs it to its end, and checks that nothing more comes. */
void stream_finish(struct stream *stream);

/* ---- peer_process.c: a second process that echoes ---- */

/* If this process was started as that peer, serves until it is killed. */
void peer_process_serve(void);
void peer_process_start(uint16_t port);
void peer_process_stop(void);
void peer_process_continue(void);
/* Does nothing if there is none. */
void peer_process_kill(void);
