/* A gateway speaks kernel RDS's own protocol for a host that has no RDS module: see
 * urds_gateway_open(3). */
#ifndef URDS_GATEWAY_H
#define URDS_GATEWAY_H

#include <urds.h>

#ifdef __cplusplus
extern "C" {
#endif

struct urds_gateway;

/* Zero the struct and set size. */
struct urds_gateway_attr {
    uint32_t size; /* sizeof(struct urds_gateway_attr) */
    /* verbs, tcp, or auto: each that this host has and that its own kernel RDS leaves free. */
    uint32_t transport;
    struct urds_addr local; /* :: serves every address; the port is unused */
    /* If not NULL, called on the gateway's thread as links to kernels come and go. */
    void (*report)(const struct urds_event *event, void *context);
    void *context;
};

/* Starts a gateway. -EADDRINUSE: another gateway, or kernel RDS itself, has the ports. */
int urds_gateway_open(struct urds_gateway **gateway, const struct urds_gateway_attr *attr);
/* Whether it listened for kernels over that transport when it opened. */
int urds_gateway_serves(const struct urds_gateway *gateway, enum urds_transport transport);
/* Acknowledges what it has received and ends its links, which takes at most two seconds. */
void urds_gateway_close(struct urds_gateway *gateway);

#ifdef __cplusplus
}
#endif

#endif
