#include "tests/support/sim_program.h"

#include "rds/engine/events.h"
#include "rds/engine/receive.h"
#include "rds/engine/send.h"

struct sim_net *sim_net_of(unsigned count)
{
    struct sim_net *net = sim_net_new();

    for (unsigned i = 0; i < count; i++)
        sim_start(net, i, sim_default_config());
    return net;
}

int sim_send_to(struct sim_node *from, const struct sim_node *to, size_t length)
{
    static uint8_t zeros[URDS_MAX_MESSAGE];

    return send_message(&from->engine, &to->addr, zeros, length, 0);
}

unsigned sim_read_all(struct sim_node *node)
{
    const void *data;
    unsigned count = 0;

    while (receive_message(&node->engine, NULL, SIZE_MAX, &data) >= 0)
        count++;
    return count;
}

bool sim_next_event(struct sim_node *node, enum urds_event_type type, struct urds_event *event)
{
    while (events_next(&node->engine, event))
        if (event->type == type)
            return true;
    return false;
}

bool sim_link_works(struct sim_node *from, struct sim_node *to)
{
    sim_read_all(to);
    if (sim_send_to(from, to, 64))
        return false;
    sim_run(from->net, SIM_SETTLE);
    return sim_read_all(to) >= 1;
}
