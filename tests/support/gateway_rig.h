/* A gateway with no thread, clock or network. The test plays the kernel and the endpoints. */
#pragma once

#include "rds/gateway/gateway.h"

struct rig_client {
    struct relay relay;
    int socket;
    uint64_t last_id;
};

struct gateway_rig {
    struct urds_gateway gateway;
    struct gw_transport transport;
    struct gw_route route;
    struct gw_connection *connection;
};

void gateway_rig_open(struct gateway_rig *rig, bool is_stream);
void gateway_rig_close(struct gateway_rig *rig);
/* Lets that much time pass, and runs the gateway. */
void gateway_rig_run(struct gateway_rig *rig, uint64_t elapsed);
/* A new link, on which the kernel has sent a map with that port congested (0: none). */
void gateway_rig_connect(struct gateway_rig *rig, uint16_t congested_port);
void gateway_rig_send_map(struct gateway_rig *rig, uint16_t congested_port);
/* The kernel sends a message. payload may be NULL for zeros. */
void gateway_rig_send(struct gateway_rig *rig, struct gw_header header, const uint8_t *payload);
/* The next whole thing that the gateway sends: a message, a map or a bare acknowledgement. */
bool gateway_rig_take(struct gateway_rig *rig, struct gw_header *header);

void rig_client_attach(struct rig_client *client, struct gateway_rig *rig, uint16_t port,
                       uint32_t receive_buffer);
void rig_client_detach(struct rig_client *client, struct gateway_rig *rig);
/* Sends to that port of the kernel. The port also picks the flow. */
void rig_client_send(struct rig_client *client, struct gateway_rig *rig, uint16_t port,
                     struct relay_envelope envelope);
/* The length of the next message, or -EAGAIN. */
int rig_client_receive(struct rig_client *client, struct gateway_rig *rig);
