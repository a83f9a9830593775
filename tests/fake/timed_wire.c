/* The wire on virtual time: every port has a rate, and every path a delay.
 *
 * A work request takes its turn on the sending port and then on the receiving one, whole and in the
 * order of its launch. Each packet carries the headers of RoCE v2. A SEND or a WRITE completes when
 * its acknowledgement is back. A READ sends a request first, and a queue pair launches nothing
 * while its next READ would be one too many. Nothing is lost, and no bus or processor is slow. */
#include <sys/param.h>

#include "tests/fake/model.h"

/* Preamble and gap 20, Ethernet 18, IPv4 20, UDP 8, the base transport header 12 and its CRC 4. */
#define PACKET_OVERHEAD 82U
#define PS_PER_NS 1000U
#define NOT_READY_DELAY_PS (640 * MICROSECOND * PS_PER_NS)

void fake_start_timing(uint64_t round_trip_ns)
{
    FAKE_LOCKED;

    fake->delay_ps = round_trip_ns * PS_PER_NS / 2;
}

static uint64_t time_on_port(const struct fake_device *device, uint32_t length)
{
    uint64_t packets = max_u32(howmany(length, 128U << device->settings.mtu), 1);

    return (length + packets * PACKET_OVERHEAD) * 8 * PS_PER_NS / device->settings.gbps;
}

/* Returns when the last bit arrives. */
static uint64_t carry(const struct fake_qp *from, const struct fake_qp *to, uint32_t length)
{
    struct fake_device *source = fake_device_of(from->qp.context);
    struct fake_device *destination = fake_device_of(to->qp.context);
    struct fake_port *out = &source->ports[from->port], *in = &destination->ports[to->port];
    uint64_t start = max_u64(fake->now_ps, out->sends_until_ps);

    out->sends_until_ps = start + time_on_port(source, length);
    start = max_u64(start + fake->delay_ps, in->receives_until_ps);
    in->receives_until_ps =
        max_u64(start + time_on_port(destination, length), out->sends_until_ps + fake->delay_ps);
    return in->receives_until_ps;
}

static bool is_read(const struct fake_send *send)
{
    return send->request.opcode == IBV_WR_RDMA_READ;
}

static void launch(struct fake_qp *pair, struct fake_send *send)
{
    send->due_ps = carry(pair, pair->peer, is_read(send) ? 0 : send->sge.length);
    send->stage = SEND_OUTWARD;
}

static void arrive(struct fake_qp *pair, struct fake_send *send)
{
    if (send->request.opcode == IBV_WR_SEND && !fake_has_receive(pair->peer)) {
        fake_device_of(pair->qp.context)->counts.not_ready++;
        send->due_ps = fake->now_ps + NOT_READY_DELAY_PS;
        return;
    }
    if (!is_read(send))
        fake_move_bytes(pair, send);
    send->due_ps =
        is_read(send) ? carry(pair->peer, pair, send->sge.length) : fake->now_ps + fake->delay_ps;
    send->stage = SEND_RETURNING;
}

static struct fake_send *send_at(struct fake_qp *pair, unsigned long number)
{
    return &pair->ring[number % pair->cap.max_send_wr];
}

static void complete_sends(struct fake_qp *pair)
{
    while (pair->done != pair->posted) {
        const struct fake_send *send = send_at(pair, pair->done);

        if (send->stage != SEND_RETURNING || send->due_ps > fake->now_ps)
            return;
        if (is_read(send))
            fake_move_bytes(pair, send);
        fake_finish_send(pair, IBV_WC_SUCCESS);
    }
}

static void move_sends(struct fake_qp *pair)
{
    unsigned reads = 0;
    bool earlier_have_arrived = true;

    for (unsigned long number = pair->done; number != pair->posted; number++) {
        struct fake_send *send = send_at(pair, number);

        reads += is_read(send);
        if (reads > pair->peer->path.max_dest_rd_atomic)
            return;
        if (send->stage == SEND_POSTED)
            launch(pair, send);
        if (send->stage == SEND_OUTWARD && send->due_ps <= fake->now_ps && earlier_have_arrived)
            arrive(pair, send);
        earlier_have_arrived &= send->stage == SEND_RETURNING;
    }
}

void fake_advance(uint64_t ns)
{
    FAKE_LOCKED;
    struct fake_qp *pair;

    fake->now_ps += ns * PS_PER_NS;
    cds_list_for_each_entry(pair, &fake->qps, node) {
        REQUIRE(pair->peer && pair->qp.state == IBV_QPS_RTS, "only working links can be timed");
        complete_sends(pair);
        move_sends(pair);
    }
}
