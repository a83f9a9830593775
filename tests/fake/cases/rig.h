/* Drives the verbs transport alone, on one thread, in the place of the engine and the event loop.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "rds/base/loop.h"
#include "rds/transport/transport.h"
#include "tests/fake/fake.h"

#define RIG_PORT 4000
#define RIG_FRAMES 96
#define RIG_ARENA_SIZE (1U << 20)

/* One end of a link, and what the transport has said about it. */
struct rig_peer {
    struct link *link;
    struct rig_peer *far_end;
    struct urds_addr local, remote;
    struct hello_bytes hello;
    bool accepted, rejected;
    enum urds_reason reason;
    char text[256];
};

/* An endpoint. */
struct rig_host {
    struct loop loop; /* only its address is used */
    struct transport *transport;
    struct urds_addr local;
    uint8_t *arena;
    bool refuses;
    unsigned cq_events; /* that the handler has read */
};

/* A cmocka fixture for setup and teardown alike: closes everything and removes every device. */
int rig_reset(void **state);
/* A device whose first port has the address. */
struct fake_device *rig_device(const char *address, struct fake_settings settings);
/* Describes the devices in a sysfs that the library reads until the reset. */
void rig_write_sysfs(void);
/* The receive buffers of the endpoints that are opened from now until the reset. */
void rig_use_frames(uint32_t count, uint32_t size);
/* The address :: opens a wildcard endpoint. */
int rig_try_open(struct rig_host **host, const char *address, const char *device);
struct rig_host *rig_open(const char *address);
struct rig_host *rig_open_port(const char *address, uint16_t port);
/* Runs the handlers that are due, once. There must be one. */
void rig_wake(void);
/* Runs handlers and work until nothing is left to do. */
void rig_settle(void);
/* Runs the endpoint's tick a second later than the last one. Returns whether it wants another. */
bool rig_tick(struct rig_host *host);
struct rig_peer *rig_dial(struct rig_host *from, const char *address, uint8_t tos);
/* A dial that must succeed. */
struct rig_peer *rig_connect(struct rig_host *from, const char *address);
void rig_close(struct rig_peer *peer);
struct urds_path rig_path(struct rig_peer *peer);
/* Sends length bytes of one value from the stack. */
int rig_send(struct rig_peer *peer, uint8_t value, uint32_t length);
unsigned rig_poll(struct rig_host *host, struct frame *frames, unsigned max);
/* Polls until nothing is left, and returns how many frames there were. */
unsigned rig_drain(struct rig_host *host);
/* The next frame must be length bytes of that value, on that end's link. */
struct frame rig_expect(struct rig_peer *at, uint8_t value, uint32_t length);
void rig_expect_failure(const struct rig_peer *peer, enum urds_reason reason, const char *words);
void assert_open_fails(const char *address, const char *device, int code, const char *words);
void assert_contains(const char *text, const char *part);

/* The usual scene: an endpoint on each of two devices, and a link that near has dialled. */
#define NEAR "192.0.2.1"
#define FAR "192.0.2.2"

struct scene {
    struct fake_device *near_device, *far_device;
    struct rig_host *near, *far;
    struct rig_peer *out, *in;
};

/* The settings hold for both devices, which are named near0 and far0. */
struct scene rig_scene(struct fake_settings settings);

#define RIG_CASE(name) cmocka_unit_test_setup_teardown(name, rig_reset, rig_reset)
#define UNUSED_STATE __attribute__((unused)) void **state // NOLINT(bugprone-macro-parentheses)
