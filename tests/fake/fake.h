/* A strict stand-in for libibverbs and librdmacm, and the knobs that tests turn.
 *
 * Linking it in replaces the calls that the library makes. Endpoints of one process connect through
 * it, from any thread. It aborts on what real providers answer with a hang, a stall or damage: a
 * full queue, a bad key, a missing acknowledgement, an object destroyed in use, a leak at exit.
 *
 * It starts with one device, fake0, which has 127.0.0.1, 127.0.0.2 and ::1. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

struct fake_device;

/* A field left 0 takes its default. */
struct fake_settings {
    const char *name;
    int ports, max_qp, max_cqe;
    unsigned max_inline;
    enum ibv_mtu mtu;
    unsigned interface;   /* the index that its GIDs name */
    bool purges_cq;       /* destroying a queue pair removes its completions, as on mlx5 */
    bool enforce_memlock; /* registrations count against RLIMIT_MEMLOCK */
};

struct fake_counts {
    unsigned contexts, qps, receives_posted; /* now */
    size_t locked_bytes;                     /* now */
    unsigned unsendable; /* connection messages from a port that was down or lacked the address */
    unsigned long inline_sends, signalled_sends, doorbells, not_ready;
    unsigned tos, rnr_timer, ack_timeout, gid_index; /* of the queue pair connected last */
};

/* Checks that nothing leaked, and leaves a host with no device. */
void fake_reset(void);
struct fake_device *fake_add_device(const struct fake_settings *settings);
void fake_remove_device(struct fake_device *device);
/* Whether its removal can finish: no object is left, and its context is closed. */
bool fake_device_is_released(struct fake_device *device);
struct fake_counts fake_count(struct fake_device *device);

/* A NULL address empties the entry. An address belongs to the port that has it as RoCE v2. */
void fake_set_gid(struct fake_device *device, int port, int index, const char *address,
                  enum ibv_gid_type type);
void fake_set_port(struct fake_device *device, int port, bool up);
/* While a port is stalled, sends to it wait, and their memory is read only when it resumes. */
void fake_stall(struct fake_device *device, int port, bool stalled);
void fake_fail_next_send(struct fake_device *device, enum ibv_wc_status status);
void fake_raise_fatal(struct fake_device *device);
