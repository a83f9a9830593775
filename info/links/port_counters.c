#include "info/links/port_counters.h"

#include <stdio.h>

/* In the order of enum flow. A second name is of a counter to add to the first. */
static const struct naming {
    bool from_driver;
    uint64_t byte_unit;
    const char *names[FLOWS][2];
} namings[] = {
    /* InfiniBand counts data in words of 4 bytes, whatever the width of the link. */
    {false,
     4,
     {{"port_xmit_packets"}, {"port_xmit_data"}, {"port_rcv_packets"}, {"port_rcv_data"}}},
    /* bnxt_re */
    {true, 1, {{"tx_pkts"}, {"tx_bytes"}, {"rx_pkts"}, {"rx_bytes"}}},
    /* rxe, in kernels where it counts bytes */
    {true, 1, {{"sent_pkts"}, {"sent_bytes"}, {"rcvd_pkts"}, {"rcvd_bytes"}}},
    /* irdma */
    {true,
     1,
     {{"ip4OutPkts", "ip6OutPkts"},
      {"ip4OutOctets", "ip6OutOctets"},
      {"ip4InPkts", "ip6InPkts"},
      {"ip4InOctets", "ip6InOctets"}}},
};

static const struct port_counter *find(const struct port *port, const struct naming *naming,
                                       const char *name)
{
    struct port_counter wanted = {.from_driver = naming->from_driver};

    snprintf(wanted.name, sizeof(wanted.name), "%s", name ?: "");
    return port_same_counter(port, &wanted);
}

static uint64_t count_of(const struct port *port, const struct naming *naming, enum flow flow)
{
    const struct port_counter *first = find(port, naming, naming->names[flow][0]);
    const struct port_counter *second = find(port, naming, naming->names[flow][1]);

    if (!first || first->saturated)
        return WIRE_UNKNOWN;
    return (first->value + (second ? second->value : 0)) *
           (flow_is_bytes(flow) ? naming->byte_unit : 1);
}

static struct wire read_interface(const struct port *port)
{
    static const char *const files[FLOWS] = {"statistics/tx_packets", "statistics/tx_bytes",
                                             "statistics/rx_packets", "statistics/rx_bytes"};
    struct wire wire = {0};

    /* IPoIB sees none of its port's RDMA traffic. */
    for (enum flow flow = 0; flow < FLOWS; flow++) {
        if (port_is_ethernet(port) && port_interface_number(port, files[flow], &wire.counts[flow]))
            wire.source = "interface";
        else
            wire.counts[flow] = WIRE_UNKNOWN;
    }
    return wire;
}

struct wire wire_read(const struct port *port)
{
    for (size_t i = 0; i < sizeof(namings) / sizeof(*namings); i++) {
        const struct naming *naming = &namings[i];
        struct wire wire = {.source = naming->from_driver ? "hw_counters" : "counters"};

        if (!find(port, naming, naming->names[FLOW_SENT_BYTES][0]))
            continue;
        for (enum flow flow = 0; flow < FLOWS; flow++)
            wire.counts[flow] = count_of(port, naming, flow);
        return wire;
    }
    return read_interface(port);
}
