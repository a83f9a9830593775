/* Runs one transport by itself, with a real event loop and no threads. A stand-in for the engine
 * accepts every dial and records what it is told. Programs that use it link with $(RIG_LDFLAGS). */
#pragma once

#include "rds/base/loop.h"
#include "rds/transport/shm/doorbell.h"
#include "rds/transport/shm/handshake.h"

#define RIG_LINKS 128

struct rig_link {
    struct link *link; /* NULL once closed */
    bool up, rejected;
    enum urds_reason failure;
};

struct rig {
    struct loop loop;
    struct transport *transport;
    struct urds_addr address;
    struct rig_link links[RIG_LINKS];
    unsigned link_count;
};

/* Aborts if the condition is false, in a test and in a fuzz target alike. */
#define REQUIRE(condition) ((condition) ? (void)0 : rig_abort(#condition, __FILE__, __LINE__))
_Noreturn void rig_abort(const char *condition, const char *file, int line);

/* Runs the rig's handlers until the condition holds, and aborts if it never does. */
#define RIG_UNTIL(rig, condition)                                                                  \
    for (uint64_t give_up = monotonic_now() + 30 * SECOND; !(condition); rig_run(rig))             \
    REQUIRE(monotonic_now() < give_up)

/* Listens on a free port of 127.0.0.1. */
struct rig *rig_open(transport_open_fn *open);
void rig_close(struct rig *rig);
/* Runs the WATCH_CONTROL handlers that are ready. */
void rig_run(struct rig *rig);
/* Whether a sleeping owner would wake within so many milliseconds. Runs the WATCH_DATA handlers. */
bool rig_wakes(struct rig *rig, int milliseconds);

struct rig_link *rig_dial(struct rig *rig, const struct urds_addr *to,
                          const struct hello_bytes *hello);
/* Returns the dialler's end. The other is rig_newest(acceptor). */
struct rig_link *rig_connect(struct rig *dialler, struct rig *acceptor);
struct rig_link *rig_newest(struct rig *rig);
void rig_drop(struct rig_link *link);
void rig_drop_all(struct rig *rig);

unsigned rig_poll(struct rig *rig, struct frame *frames, unsigned max);
/* Sends a frame whose bytes depend on its number. */
int rig_send(struct rig_link *link, uint32_t number, uint32_t length);
bool rig_frame_is(const struct frame *frame, uint32_t number, uint32_t length);
/* Aborts unless the frame is as the transport contract promises, and reads all of it. */
void rig_check_frame(const struct frame *frame);

/* ---- raw.c: the other end of a link, made by hand so that it can misbehave ---- */

struct raw_shm {
    int socket, page_fd;
    struct doorbell doorbell; /* the acceptor's */
    void *memory;
};

/* A connected socket and a good doorbell page. */
struct raw_shm raw_shm_connect(const struct urds_addr *to);
struct shm_handshake raw_shm_dial(const struct urds_addr *to);
/* Maps what an acceptance brought, if one has come. The first ring is ours to write. */
bool raw_shm_take_answer(struct raw_shm *raw);
/* Dials the rig, and takes its answer. */
struct raw_shm raw_shm_link(struct rig *rig);
void raw_shm_close(struct raw_shm *raw);
void raw_send_with_fds(int socket, const void *data, size_t length, const int *fds, size_t count);

int raw_tcp_connect(const struct urds_addr *to);
/* Dials the rig, and reads its answer. */
int raw_tcp_link(struct rig *rig);
/* Leaves no TIME_WAIT behind. */
void raw_tcp_reset(int socket);

/* Whether the other end has closed. Discards what it sent. */
bool raw_is_closed(int socket);
