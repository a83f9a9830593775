/* A node's RDMA ports, as it describes them to the leader. */
#pragma once

#include "common/fabric/addresses.h"
#include "common/output/jsonl.h"

#define MAX_NODE_PORTS 32U
#define PORT_NAME_TEXT 80
#define MBPS_PER_GBPS 1000

/* A port appears once for each subnet that it has an address on. */
struct node_port {
    char name[PORT_NAME_TEXT]; /* "mlx5_0:1" */
    struct urds_addr address;  /* :: if it has none that urds can use */
    uint64_t prefix;
    char device[PORT_DEVICE_TEXT]; /* the two halves of the name */
    unsigned number;
    /* A rank of the first release does not send the rest, which is then 0, false or empty. */
    uint64_t rate_mbps; /* 0 while the link is down */
    uint64_t mtu, guid, lid;
    char firmware[PORT_FIRMWARE_TEXT], model[PORT_MODEL_TEXT];
    bool is_ethernet, is_down;
    bool is_unsupported; /* its adapter is of a kind that urds cannot use */
    bool is_routed;      /* a route leads through its interface to other subnets */
};

/* Lists this host's ports, with their addresses in the family of the host's listed address. A port
 * that has none of those gives its addresses in the other family. Returns how many there are, or
 * -errno. */
int node_ports_read(struct node_port list[MAX_NODE_PORTS], const struct urds_addr *listed);

/* These write and read the members after the prefix. The reader needs the name to be set, and
 * takes a member that is absent or malformed as unknown. */
void node_port_add_details(struct json_object *to, const struct node_port *port);
void node_port_read_details(struct node_port *port, struct json_object *from);

bool node_ports_share_subnet(const struct node_port *a, const struct node_port *b);
/* Whether the port is one that --device DEV or --device DEV:PORT allows. NULL allows any. */
bool node_port_is_on_device(const struct node_port *port, const char *device);
