/* The packet counters that the kernel keeps for a link's socket. */
#include <netinet/tcp.h>

#include "rds/transport/tcp/link.h"

/* The fields that we need of the kernel's struct tcp_info, at their fixed offsets. The C library's
 * copy of that struct ends too early, and so does the one in the headers of Linux 4.18. An older
 * kernel fills in less, so the fields that it lacks stay 0. */
struct kernel_tcp_info {
    uint8_t unused_0[100];
    uint32_t total_retrans;
    uint8_t unused_104[52];
    uint32_t data_segs_out; /* since Linux 4.6 */
    uint8_t unused_160[56];
    uint32_t dsack_dups; /* since Linux 4.19 */
};

/* The kernel's counters have 32 bits, and the subtraction allows for one wrap-around. */
static uint32_t take_increase(uint32_t *previous, uint32_t current)
{
    uint32_t increase = current - *previous;

    *previous = current;
    return increase;
}

void tcp_count_packets(struct link *base, struct packet_counts *totals)
{
    struct tcp_link *link = tcp_link_of(base);
    struct kernel_tcp_info info = {0};

    if (getsockopt(link->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}) < 0)
        return;
    totals->sent += take_increase(&link->counted.sent, info.data_segs_out);
    totals->resent += take_increase(&link->counted.resent, info.total_retrans);
    totals->duplicated += take_increase(&link->counted.duplicated, info.dsack_dups);
}
