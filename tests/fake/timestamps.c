/* The adapter's clock, and the extended completion queues that give its timestamps. */
#include <errno.h>

#include "common/base/clock.h"
#include "tests/fake/model.h"

#define COUNTER_MASK ((UINT64_C(1) << 48) - 1)
#define COUNTER_START UINT64_C(0x123456789A) /* so that it cannot pass for the host's clock */

uint64_t fake_ticks(const struct fake_device *device)
{
    double khz = fake_profile_of(device)->clock_khz * (1 + device->settings.clock_error);

    return (COUNTER_START + (uint64_t)((double)clock_now_ns() * khz / NS_PER_MS)) & COUNTER_MASK;
}

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                        struct ibv_device_attr_ex *attr, size_t size)
{
    REQUIRE(!input && size == sizeof *attr, "that query is not modelled");
    *attr = (struct ibv_device_attr_ex){.completion_timestamp_mask = COUNTER_MASK,
                                        .hca_core_clock =
                                            fake_profile_of(fake_device_of(context))->clock_khz};
    return ibv_query_device(context, &attr->orig_attr);
}

static int read_clock(struct ibv_context *context, struct ibv_values_ex *values)
{
    REQUIRE(values->comp_mask == IBV_VALUES_MASK_RAW_CLOCK, "only the clock can be read");
    values->raw_clock = (struct timespec){.tv_nsec = (long)fake_ticks(fake_device_of(context))};
    return 0;
}

static struct fake_cq *queue_of(struct ibv_cq_ex *cq)
{
    return fake_cq_of(ibv_cq_ex_to_cq(cq));
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    FAKE_LOCKED;
    struct fake_cq *queue = queue_of(cq);

    REQUIRE(!attr->comp_mask && !queue->is_polling, "ibv_start_poll would wait for its own lock");
    if (!fake_take_completion(queue, &queue->current))
        return ENOENT;
    queue->is_polling = true;
    cq->wr_id = queue->current.wc.wr_id;
    cq->status = queue->current.wc.status;
    return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
    REQUIRE(queue_of(cq)->is_polling, "ibv_end_poll follows only a start that succeeded");
    queue_of(cq)->is_polling = false;
}

static const struct fake_completion *current(struct ibv_cq_ex *cq, uint64_t field)
{
    const struct fake_cq *queue = queue_of(cq);

    REQUIRE(queue->is_polling && !cq->status && (queue->fields & field) == field,
            "field %#llx of a completion cannot be read", (unsigned long long)field);
    return &queue->current;
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq)
{
    return current(cq, IBV_WC_EX_WITH_BYTE_LEN)->wc.byte_len;
}

static uint32_t read_src_qp(struct ibv_cq_ex *cq)
{
    return current(cq, IBV_WC_EX_WITH_SRC_QP)->wc.src_qp;
}

static unsigned read_wc_flags(struct ibv_cq_ex *cq)
{
    return current(cq, 0)->wc.wc_flags;
}

static uint32_t read_slid(struct ibv_cq_ex *cq)
{
    return current(cq, IBV_WC_EX_WITH_SLID)->wc.slid;
}

static uint8_t read_sl(struct ibv_cq_ex *cq)
{
    return current(cq, IBV_WC_EX_WITH_SL)->wc.sl;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *cq)
{
    return current(cq, IBV_WC_EX_WITH_DLID_PATH_BITS)->wc.dlid_path_bits;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *cq)
{
    return current(cq, IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)->ticks;
}

static struct ibv_cq_ex *create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
    if (fake_profile_of(fake_device_of(context))->timestamp_hides_lid &&
        attr->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP &&
        attr->wc_flags & (IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL)) {
        errno = ENOTSUP;
        return NULL;
    }
    struct ibv_cq *plain = ibv_create_cq(context, (int)attr->cqe, attr->cq_context, attr->channel,
                                         (int)attr->comp_vector);
    if (!plain)
        return NULL;
    struct ibv_cq_ex *cq = &fake_cq_of(plain)->extended;

    fake_cq_of(plain)->fields = attr->wc_flags;
    cq->start_poll = start_poll;
    cq->end_poll = end_poll;
    cq->read_byte_len = read_byte_len;
    cq->read_src_qp = read_src_qp;
    cq->read_wc_flags = read_wc_flags;
    cq->read_slid = read_slid;
    cq->read_sl = read_sl;
    cq->read_dlid_path_bits = read_dlid_path_bits;
    cq->read_completion_ts = read_completion_ts;
    return cq;
}

void fake_offer_timestamps(struct fake_context *context)
{
    context->context.abi_compat = __VERBS_ABI_IS_EXTENDED; // NOLINT(performance-no-int-to-ptr)
    context->extended.sz = sizeof context->extended;
    context->extended.query_device_ex = query_device;
    context->extended.query_rt_values = read_clock;
    context->extended.create_cq_ex = create_cq;
}
