#include "common/metrics/port_traffic.h"

#include "common/fabric/interfaces.h"

static const struct port_traffic unknown = {
    .counts = {COUNTER_UNKNOWN, COUNTER_UNKNOWN, COUNTER_UNKNOWN, COUNTER_UNKNOWN}};

/* A source that does not count bytes is of no use, and gives no name. */
static struct port_traffic from_counters(const struct port *port, enum counter_source source)
{
    static const enum counter_role roles[FLOWS] = {COUNTS_SENT_PACKETS, COUNTS_SENT_BYTES,
                                                   COUNTS_RECEIVED_PACKETS, COUNTS_RECEIVED_BYTES};
    struct port_traffic traffic = unknown;

    for (enum flow_count flow = 0; flow < FLOWS; flow++)
        if (port_sum_counters(port, source, roles[flow], &traffic.counts[flow]) &&
            flow == FLOW_SENT_BYTES)
            traffic.source = counter_source_name(source);
    return traffic;
}

/* An IPoIB interface sees none of its port's RDMA traffic, so only Ethernet's is used. */
static struct port_traffic from_interface(const struct port *port)
{
    static const char *const files[FLOWS] = {"statistics/tx_packets", "statistics/tx_bytes",
                                             "statistics/rx_packets", "statistics/rx_bytes"};
    struct port_traffic traffic = unknown;

    for (enum flow_count flow = 0; port_is_ethernet(port) && flow < FLOWS; flow++)
        if (interface_number(port->interface, files[flow], &traffic.counts[flow]))
            traffic.source = "interface";
    return traffic;
}

struct port_traffic port_traffic_read(const struct port *port)
{
    struct port_traffic traffic = from_counters(port, COUNTER_STANDARD);

    if (!traffic.source)
        traffic = from_counters(port, COUNTER_DRIVER);
    return traffic.source ? traffic : from_interface(port);
}
