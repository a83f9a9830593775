/* A strict stand-in for libibverbs and librdmacm, and the controls that tests have over it.
 *
 * Linking it into a program replaces the calls that the library makes. It aborts wherever a real
 * provider would hang, stall or do damage: a full queue, a bad key, a missing acknowledgement, an
 * object that is destroyed while in use, or a leak at exit. Each device follows a profile, which
 * gives it the limits and quirks of one real driver (see profiles.c).
 *
 * These variables are read at start-up:
 *
 *   FAKE_PROFILE  The profile of devices that name none. The default is rxe.
 *   FAKE_DEVICES  The host's devices, separated by spaces, each as PROFILE/INTERFACE/ADDRESS,...
 *                 The default is one device, fake0, with 127.0.0.1, 127.0.0.2 and ::1.
 *                 A device that ends in /1024 has that MTU, and not 4096.
 *   FAKE_LOSSY    An address. Its port drops every third datagram that arrives.
 *   FAKE_MEMLOCK  The limit on locked memory, in bytes. The default is none.
 *   FAKE_FABRIC   An existing folder. All processes that name it share one set of devices and can
 *                 connect to each other. The first one creates the devices, and describes them
 *                 in FAKE_FABRIC/sys, which is meant for SYSFS_PATH. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

#define FAKE_THREAD_DOMAINS 8 /* on a device that has them; real ones have some hundreds */

struct fake_device;

/* A field that is left 0 takes its value from the profile, or has no effect. */
struct fake_settings {
    const char *name, *profile;
    const char *interface; /* the network interface that sysfs names for it */
    int ports, max_qp, max_cqe;
    unsigned max_inline;
    unsigned gbps; /* of each port, over four lanes: 100 (the default), 200 or 400 */
    enum ibv_mtu mtu;
    unsigned source_ports;  /* how many ports rdma_cm may pick from, at most 64 */
    bool no_last_wqe_event; /* as Soft-RoCE in Linux 6.1 */
    double clock_error;     /* the share by which its clock runs faster than it says */
};

struct fake_counts {
    /* At this moment */
    unsigned contexts, qps, receives_posted, path_queries_open;
    unsigned thread_domains;
    size_t locked_bytes;
    /* So far */
    unsigned unsendable; /* connection messages from a port that was down or lacked the address */
    unsigned receives_lost; /* shared receive buffers that a destroyed queue pair took with it */
    unsigned relaxed_regions, lockless_queues;
    unsigned path_queries, comm_est_notices;
    unsigned long inline_sends, signalled_sends, doorbells, not_ready, polls, reads;
    unsigned long datagrams, neighbour_timeouts;
    unsigned datagram_tos, flow_label; /* of the last datagram */
    /* Of the queue pair that was connected last */
    unsigned tos, rnr_timer, ack_timeout, gid_index, max_inline, ece_options;
};

/* Checks that nothing has leaked, and leaves a host with no device and no limit. */
void fake_reset(void);
struct fake_device *fake_add_device(const struct fake_settings *settings);
void fake_remove_device(struct fake_device *device);
/* Whether its removal can finish: no object is left on it, and every context is closed. */
bool fake_device_is_released(struct fake_device *device);
struct fake_counts fake_count(struct fake_device *device);
/* Describes the devices under FOLDER/class, as the kernel would under /sys/class. */
void fake_write_sysfs(const char *folder);

/* Replaces RLIMIT_MEMLOCK for this process. 0 means no limit. */
void fake_limit_locked_memory(size_t bytes);
/* What the kernel would count against that limit. */
size_t fake_locked_memory(void);
/* What ibv_is_fork_initialized says. The default is IBV_FORK_UNNEEDED, and ibv_fork_init always
 * fails as if it came too late. */
void fake_set_fork_status(enum ibv_fork_status status);

/* An address belongs to the port that has it as a RoCE v2 entry, and NULL empties the entry. On
 * InfiniBand the entry stands for an address of the port's IPoIB interface. */
void fake_set_gid(struct fake_device *device, int port, int index, const char *address,
                  enum ibv_gid_type type);
void fake_set_port(struct fake_device *device, int port, bool up);
/* From now on work requests move only in fake_advance, as timed_wire.c describes. */
void fake_start_timing(uint64_t round_trip_ns);
void fake_advance(uint64_t ns);
/* While a port is stalled, sends to it wait, and their memory is read only when it resumes. */
void fake_stall(struct fake_device *device, int port, bool stalled);
/* The port drops the last of every so many datagrams that arrive; with 0, none. */
void fake_drop_datagrams(struct fake_device *device, int port, unsigned one_in);
/* Making an address fails after this long, as on RoCE when ARP gets no answer; with 0 it works. */
void fake_lose_neighbours(struct fake_device *device, unsigned timeout_us);
void fake_cut_multicast(struct fake_device *device, int port, bool cut);
void fake_fail_next_send(struct fake_device *device, enum ibv_wc_status status);
void fake_fail_next_read(struct fake_device *device, enum ibv_wc_status status);
/* Binding to an address of the device fails with this errno; with 0 it works. */
void fake_fail_binds(struct fake_device *device, int error);
void fake_raise_fatal(struct fake_device *device);
/* Raises the event on each of the device's queue pairs. */
void fake_raise_qp_event(struct fake_device *device, enum ibv_event_type type);
/* While held, the device's path queries to the subnet manager get no answer. */
void fake_hold_path_queries(struct fake_device *device, bool held);
/* Ends the queries that are open now, with 0 or a negative errno. */
void fake_answer_path_queries(struct fake_device *device, int status);
