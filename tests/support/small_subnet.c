#include "tests/support/small_subnet.h"

#include <stdio.h>

#define RATES                                                                                      \
    {                                                                                              \
        1 << 1 | 1 << 4, 1 << SPEED_EDR | 1 << SPEED_HDR                                           \
    }

static const struct inventory_port active = {.state = STATE_ACTIVE,
                                             .physical = PHYSICAL_LINK_UP,
                                             .rate = {4, SPEED_HDR},
                                             .supported = RATES,
                                             .enabled = RATES,
                                             .counters.known = true};
static const struct inventory_port spare = {.state = STATE_DOWN, .physical = PHYSICAL_POLLING};

void small_subnet(struct inventory *inventory)
{
    static const uint8_t routes[2][5] = {{0xff, 1, 2, 3, 3}, {0xff, 3, 3, 1, 2}};
    char name[16];

    *inventory = (struct inventory){.device = "mlx5_0", .device_port = 1, .origin = 8};
    for (unsigned i = 0; i < 2; i++) {
        struct topology_node node = {
            .name = name, .guid = 0x100 + i, .routes = routes[i], .route_count = 5};
        snprintf(name, sizeof(name), "s%u", i);
        inventory_add_node(inventory, &node, &(struct inventory_node){.role = ROLE_SWITCH});
        for (unsigned number = 1; number <= 4; number++)
            inventory_add_port(inventory, &(struct topology_port){.node = i, .number = number},
                               number < 4 ? &active : &spare);
    }
    topology_connect(&inventory->graph, 2, 6);
    for (unsigned i = 0; i < 4; i++) {
        struct inventory_node more = {.role = ROLE_HOST, .manager = i ? 0 : MANAGER_MASTER};
        struct topology_port port = {
            .node = 2 + i, .number = 1, .guid = 0x300 + i, .lid = (uint16_t)(i + 1)};
        snprintf(name, sizeof(name), "h%u", i);
        inventory_add_node(inventory, &(struct topology_node){.name = name, .guid = 0x200 + i},
                           &more);
        topology_connect(&inventory->graph, i / 2 * 4 + i % 2,
                         inventory_add_port(inventory, &port, &active));
    }
    inventory_index(inventory);
}
