/* Makes a seeded sequence of calls on AF_RDS sockets, and prints each result. The lines name no
 * address, port or descriptor, and every race is waited out, so two correct stacks print the same.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "preload/uapi.h"

#define SLOTS 4
#define TOS 32

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    char longer_than_any[160];
};

struct slot {
    int fd; /* -1 if closed */
    bool is_bound;
    union address name;
    unsigned unread;     /* messages on their way to it, or waiting there */
    struct slot *sender; /* of those; messages from several could come in any order */
};

extern struct slot slots[SLOTS];
extern union address host_addresses[2]; /* IPv4 and IPv6 */

/* ---- main.c ---- */

unsigned below(unsigned limit);
#define PICK(...)                                                                                  \
    ({                                                                                             \
        const int choices[] = {__VA_ARGS__};                                                       \
        choices[below(sizeof(choices) / sizeof(choices[0]))];                                      \
    })

/* Prints the call and its result or errno, with no newline. Returns whether it succeeded. */
bool say(const struct slot *slot, long result, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- addresses.c ---- */

socklen_t length_of(const union address *address);
/* One of this host's, with a port that has not been used. */
union address fresh_address(bool is_ipv6);
/* Usually that of a bound socket, and sometimes one of the ways to get an address wrong. */
const char *pick_address(union address *address, socklen_t *length, bool prefers_bound);
struct slot *slot_at(const union address *address);
void print_address(const union address *address, socklen_t length);

/* ---- messages.c and settings.c: the steps ---- */

void step_send(struct slot *slot), step_receive(struct slot *slot), step_poll(struct slot *slot),
    step_bad_control(struct slot *slot);
/* Reads all that is on its way from or to the socket. */
void settle(struct slot *slot);

void step_open(struct slot *slot), step_close(struct slot *slot), step_bind(struct slot *slot),
    step_connect(struct slot *slot), step_name(struct slot *slot), step_generic(struct slot *slot),
    step_set(struct slot *slot), step_get(struct slot *slot), step_ioctl(struct slot *slot),
    step_unsupported(struct slot *slot), step_dup(struct slot *slot);
/* The calls whose results the manual lists as different. */
void print_differences(void);
