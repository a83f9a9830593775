#include "common/subnet/sweep.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>

#include "common/subnet/device.h"

#define MOST_AT_ONCE 32U
#define QUERY_WAIT_MS (MAD_TIMEOUT_MS * (MAD_RETRIES + 1))
#define MOST_WAITED_MS 20000U
/* The kernel reports each query's timeout, so this passes only if the device has hung. */
#define DEVICE_WAIT_MS 10000

struct packet {
    struct ib_user_mad header;
    uint8_t room[IB_MAD_SIZE];
};

struct slot {
    bool busy, redirected;
    uint32_t job, step, transaction;
    struct sweep_query query;
};

struct sweeper {
    const struct mad_sweep *sweep;
    struct mad_device device;
    unsigned slot_count, busy;
    unsigned waited_ms; /* in vain, summed over the slots */
    uint32_t next_job;
    struct slot slots[MOST_AT_ONCE];
};

/* The data of both classes begins at the same offset. */
_Static_assert(IB_SMP_DATA_OFFS == IB_PC_DATA_OFFS, "one offset serves both");

static int send_query(struct sweeper *sweeper, struct slot *slot)
{
    struct packet packet = {0};
    ib_rpc_t rpc = {
        .mgtclass = sweeper->sweep->class,
        .method = IB_MAD_METHOD_GET,
        .attr = {slot->query.attribute, slot->query.modifier},
    };

    if (mad_build_pkt(&packet, &rpc, &slot->query.to, NULL, NULL) < 0)
        return -EINVAL;
    if (rpc.mgtclass == IB_PERFORMANCE_CLASS)
        mad_set_field(umad_get_mad(&packet), IB_PC_DATA_OFFS, IB_PC_PORT_SELECT_F,
                      slot->query.port);
    /* The kernel overwrites the upper half of a transaction's number. */
    slot->transaction = (uint32_t)rpc.trid;
    if (umad_send(sweeper->device.fd, sweeper->device.agent, &packet, IB_MAD_SIZE, MAD_TIMEOUT_MS,
                  MAD_RETRIES) < 0)
        return -EIO;
    slot->busy = true;
    sweeper->busy++;
    return 0;
}

static bool next_query(const struct mad_sweep *sweep, struct slot *slot)
{
    slot->query = (struct sweep_query){0};
    slot->redirected = false;
    return sweep->ask(sweep->context, slot->job, slot->step++, &slot->query);
}

static int start_job(struct sweeper *sweeper, struct slot *slot)
{
    const struct mad_sweep *sweep = sweeper->sweep;

    while (sweeper->next_job < sweep->jobs) {
        *slot = (struct slot){.job = sweeper->next_job++};
        if (!next_query(sweep, slot))
            continue;
        if (sweeper->waited_ms < MOST_WAITED_MS * sweeper->slot_count)
            return send_query(sweeper, slot);
        sweep->skip(sweep->context, slot->job);
    }
    return 0;
}

/* An agent may say that it is to be asked at another queue pair. */
static int follow_redirection(struct sweeper *sweeper, struct slot *slot, uint8_t *data)
{
    ib_portid_t *to = &slot->query.to;

    to->lid = (int)mad_get_field(data, 0, IB_CPI_REDIRECT_LID_F) ?: to->lid;
    to->qp = mad_get_field(data, 0, IB_CPI_REDIRECT_QP_F);
    to->qkey = mad_get_field(data, 0, IB_CPI_REDIRECT_QKEY_F);
    to->sl = (uint8_t)mad_get_field(data, 0, IB_CPI_REDIRECT_SL_F);
    slot->redirected = true;
    return send_query(sweeper, slot);
}

static int give_up(struct sweeper *sweeper, struct slot *slot, unsigned waited_ms)
{
    slot->busy = false;
    sweeper->busy--;
    sweeper->waited_ms += waited_ms;
    if (sweeper->sweep->time_out)
        sweeper->sweep->time_out(sweeper->sweep->context, slot->job);
    return start_job(sweeper, slot);
}

static int give_up_all(struct sweeper *sweeper)
{
    int result = 0;

    for (unsigned i = 0; !result && i < sweeper->slot_count; i++)
        if (sweeper->slots[i].busy)
            result = give_up(sweeper, &sweeper->slots[i], DEVICE_WAIT_MS);
    return result;
}

static int conclude(struct sweeper *sweeper, struct slot *slot, struct packet *packet)
{
    const struct mad_sweep *sweep = sweeper->sweep;
    uint8_t *mad = umad_get_mad(packet), *data = mad + IB_SMP_DATA_OFFS;
    uint32_t status = mad_get_field(mad, 0, IB_DRSMP_STATUS_F);

    if (umad_status(packet))
        return give_up(sweeper, slot, QUERY_WAIT_MS);
    slot->busy = false;
    sweeper->busy--;
    if (status == IB_MAD_STS_REDIRECT && sweep->class == IB_PERFORMANCE_CLASS && !slot->redirected)
        return follow_redirection(sweeper, slot, data);
    if (!status)
        sweep->take(sweep->context, slot->job, &slot->query, data);
    return next_query(sweep, slot) ? send_query(sweeper, slot) : start_job(sweeper, slot);
}

/* Of a query that timed out, the kernel returns only the header, which has all that is needed. */
static int receive(struct sweeper *sweeper)
{
    struct packet packet = {0};
    int length = IB_MAD_SIZE;
    int result = umad_recv(sweeper->device.fd, &packet, &length, DEVICE_WAIT_MS);

    if (result == -ETIMEDOUT)
        return give_up_all(sweeper);
    if (result < 0)
        return errno == EINTR ? 0 : result;
    uint32_t transaction = (uint32_t)mad_get_field64(umad_get_mad(&packet), 0, IB_MAD_TRID_F);
    for (struct slot *slot = sweeper->slots; slot < sweeper->slots + sweeper->slot_count; slot++)
        if (slot->busy && slot->transaction == transaction)
            return conclude(sweeper, slot, &packet);
    return 0;
}

int mad_sweep_run(const struct mad_sweep *sweep, const struct inventory *inventory,
                  char error[INVENTORY_ERROR_TEXT])
{
    struct sweeper sweeper = {
        .sweep = sweep,
        .slot_count = sweep->class == IB_PERFORMANCE_CLASS ? MOST_AT_ONCE : MAD_SMPS_AT_ONCE,
    };
    int result = mad_device_open(&sweeper.device, inventory, sweep->class, error);

    if (result)
        return result;
    for (unsigned i = 0; !result && i < sweeper.slot_count; i++)
        result = start_job(&sweeper, &sweeper.slots[i]);
    while (!result && sweeper.busy)
        result = receive(&sweeper);
    mad_device_close(&sweeper.device);
    if (result)
        snprintf(error, INVENTORY_ERROR_TEXT,
                 "the management device of %s:%u failed: %s; look for the cause in dmesg",
                 inventory->device, inventory->device_port, strerror(-result));
    return result;
}
