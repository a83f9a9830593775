#include "common/fabric/loss.h"

#include "common/fabric/ports.h"

/* A driver's own count of packets covers the same traffic as its counts of loss, so it is used in
 * preference to the standard one. */
static uint64_t packets_of(const struct port *port, enum counter_role role)
{
    uint64_t sum = 0;

    if (!port_sum_counters(port, COUNTER_DRIVER, role, &sum))
        port_sum_counters(port, COUNTER_STANDARD, role, &sum);
    return sum == COUNTER_UNKNOWN ? 0 : sum;
}

static bool read_count(const struct port *port, enum counter_role role, uint64_t *count)
{
    bool found = port_sum_counters(port, COUNTER_DRIVER, role, count);

    if (*count == COUNTER_UNKNOWN)
        *count = 0;
    return found;
}

bool port_loss_read(const char *device, unsigned number, struct port_loss *loss)
{
    struct port port;

    *loss = (struct port_loss){0};
    if (port_read(&port, device, number, PORT_TRAFFIC) != 0)
        return false;
    bool known = read_count(&port, COUNTS_LOST_OUTBOUND, &loss->lost_outbound);
    known |= read_count(&port, COUNTS_LOST_INBOUND, &loss->lost_inbound);
    known |= read_count(&port, COUNTS_RESENDS, &loss->resends);
    known |= read_count(&port, COUNTS_DUPLICATES, &loss->duplicates);
    if (known) {
        loss->sent_packets = packets_of(&port, COUNTS_SENT_PACKETS);
        loss->received_packets = packets_of(&port, COUNTS_RECEIVED_PACKETS);
    }
    port_free(&port);
    return known;
}

struct port_loss port_loss_since(const struct port_loss *before, const struct port_loss *after)
{
    return (struct port_loss){
        .sent_packets = counter_rise(before->sent_packets, after->sent_packets),
        .received_packets = counter_rise(before->received_packets, after->received_packets),
        .lost_outbound = counter_rise(before->lost_outbound, after->lost_outbound),
        .lost_inbound = counter_rise(before->lost_inbound, after->lost_inbound),
        .resends = counter_rise(before->resends, after->resends),
        .duplicates = counter_rise(before->duplicates, after->duplicates),
    };
}
