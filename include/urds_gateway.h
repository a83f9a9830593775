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
    /* verbs, tcp or auto. auto serves each of the two that this host has and that its own kernel
     * RDS is not using. */
    uint32_t transport;
    /* The address to serve. :: and 0.0.0.0 both serve every address. The port is unused. */
    struct urds_addr local;
    /* If not NULL, this is called on the gateway's thread when a link to a kernel comes up or goes
     * down. */
    void (*report)(const struct urds_event *event, void *context);
    void *context;
};

/* Starts a gateway. Returns -EADDRINUSE if another gateway, or kernel RDS itself, is using the
 * ports. */
int urds_gateway_open(struct urds_gateway **gateway, const struct urds_gateway_attr *attr);
/* Returns 1 if the gateway began to listen for kernels on that transport when it opened, else 0. */
int urds_gateway_serves(const struct urds_gateway *gateway, enum urds_transport transport);
/* Acknowledges what the gateway has received, ends its links and frees it. This takes at most two
 * seconds. */
void urds_gateway_close(struct urds_gateway *gateway);

#ifdef __cplusplus
}
#endif

#endif
