/* Sockets that draw answers from routers. None of them needs privileges. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* All of a flow's packets that a router could choose a path by. */
struct flow_header {
    struct urds_addr source, destination; /* with their UDP ports */
    uint32_t size;                        /* of the payload */
    uint8_t tos;
    bool has_label; /* otherwise the kernel chooses the IPv6 flow label, as it does for a socket */
    uint32_t label;
};

struct hop_answer {
    struct in6_addr router;
    struct urds_addr destination; /* of the probe */
    unsigned ttl;                 /* of the probe, or 0 if the router quoted too little of it */
};

/* Opens a UDP socket on the header's source, for any destination. Returns it, or -errno. */
int hop_socket_open(const struct flow_header *header);
/* Sends a packet of the flow that expires at this hop, counted from 1. Returns whether it left. */
bool hop_socket_send(int fd, const struct flow_header *header, unsigned ttl);
/* Takes the next report of an expired packet. Returns false if there is none. The socket polls as
 * POLLERR while there is. */
bool hop_socket_receive(int fd, struct hop_answer *answer);

/* Opens a socket for ICMP echoes between the header's source and a router. Returns it, or -errno,
 * which is -EPERM for a user who is outside net.ipv4.ping_group_range and lacks CAP_NET_RAW. */
int echo_socket_open(const struct flow_header *header, const struct in6_addr *router);
/* Sends a request that is as long as the flow's packets. */
bool echo_socket_send(int fd, const struct flow_header *header, uint16_t sequence);
/* Takes the replies that have come, and returns their number. */
unsigned echo_socket_receive(int fd, const struct flow_header *header);
