/* A listening socket, and the callers that have connected to it but not yet said who they are.
 * No caller can hold up another caller or the run: each has a deadline, and when all slots are
 * taken one of them is dropped to make room. */
#pragma once

#include "stress/control/channel.h"

struct caller {
    struct channel channel; /* closed if the slot is free. Take it over with channel_move */
    int64_t arrived_ns;
    bool promising; /* the owner sets this once the caller has shown that it speaks our protocol */
};

struct listener_limits {
    size_t slots;
    size_t slot_size; /* of the owner's struct, which begins with a struct caller */
    int64_t grace_ns; /* how long a caller keeps its slot while another waits for one */
};

struct control_listener {
    int fd;
    struct listener_limits limits;
    void *slots;
};

/* Returns 0 or -errno. After a failure there is nothing to close. */
int control_listener_open(struct control_listener *listener, const struct urds_addr *addr,
                          struct listener_limits limits);
/* Closes only this process's descriptors, so a child process can go on listening. */
void control_listener_close(struct control_listener *listener);
/* Fills in one entry for the socket and one for each slot. */
void control_listener_poll_fds(const struct control_listener *listener, struct pollfd *fds);
/* Accepts new callers, reads what every caller has sent, and drops those whose time is up. The
 * rest of a new caller's slot is all zeros. */
void control_listener_receive(struct control_listener *listener, int64_t now_ns);
/* Returns the caller in a slot, or NULL if the slot is free. */
struct caller *control_listener_caller(const struct control_listener *listener, size_t slot);
