/* All that arrives on rds-stress's control connection. The first byte picks the address family and
 * how the rest is cut into reads. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/control/control.h"
#include "stress/control/stock_json.h"
#include "stress/plan/judge.h"
#include "stress/task/message.h"
#include "tests/fuzz/fuzz.h"

static size_t append(uint8_t *input, size_t size, struct json_object *message)
{
    size_t length;
    const char *text = json_object_to_json_string_length(message, 0, &length);
    bytes_put(input + size, 4, length);
    memcpy(input + size + 4, text, length);
    json_object_put(message);
    return size + 4 + length;
}

static void emit_stock(void (*emit)(const void *, size_t), uint8_t form, struct stock_block block)
{
    uint8_t input[4096] = {form};
    block.mark = BLOCK_MARK_STOCK;
    block.json = form > 0;
    block.plan.rdma_size = 4096;
    block.plan.rdma_buffers = 2;
    size_t size = 1 + block_encode(input + 1, &block) + 1;
    size_t end = append(input, size, stock_json_write(&block, true));
    memcpy(input + size, &(uint32_t){(uint32_t)(end - size - 4)}, 4); /* in the host's order */
    emit(input, end);
}

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    static struct side_status status = {.stage = STAGE_JUDGED, .totals.counts.of = {5, 5, 5, 5}};
    verdict_fail(&status.failures, "a reason");
    for (uint8_t form = 0; form < 3; form++) {
        uint8_t input[4096] = {form};
        struct stock_block block = {.plan = {.depth = 4,
                                             .request_size = 1024,
                                             .ack_size = 96,
                                             .port = 4000,
                                             .active_port = 4000,
                                             .tasks = 2,
                                             .tos = form},
                                    .mark = BLOCK_MARK_OURS};
        urds_addr_resolve(&block.passive, form & 1 ? "::1" : "127.0.0.1", 0);
        block.active = block.passive;
        emit_stock(emit, form, block);
        block.plan.bursty = form & 1;
        size_t size = 1 + block_encode(input + 1, &block) + 1;
        size = append(input, size, hello_message(&block.plan, form == 2));
        size = append(input, size, welcome_message(&block.plan.limits));
        size = append(input, size, refusal_message(&status.failures));
        emit(input, append(input, size, status_message(&status)));
    }
}

static void check_plan(const struct plan *plan, bool ipv6)
{
    if (plan->tasks - 1 >= PLAN_MAX_TASKS || plan->depth - 1 >= PLAN_MAX_DEPTH ||
        MIN(plan->request_size, plan->ack_size) < message_header_size(ipv6) ||
        MAX(plan->request_size, plan->ack_size) > URDS_MAX_MESSAGE ||
        MAX(plan->port, plan->active_port) + plan->tasks > UINT16_MAX ||
        limits_outage_ns(&plan->limits) <= 0)
        abort();
    if (plan->rdma_size &&
        (plan->rdma_buffers - 1 >= URDS_MAX_BUFFERS || plan->rdma_mode > RDMA_WRITE_ONLY ||
         plan_transfer_room(plan) > PLAN_MAX_MEMORY / plan->depth / plan_links(plan)))
        abort();
}

static void read_later_messages(struct channel *channel, struct side_status *status,
                                struct verdict *why)
{
    for (struct json_object *message; (message = channel_take(channel)); json_object_put(message)) {
        struct limits limits = {0};
        if (!status_read(message, status, why)) {
            welcome_read(message, &limits, why);
            continue;
        }
        struct run_side sides[2] = {{.requests = true},
                                    {.requests = true, .totals = status->totals}};
        judge_faults(why, sides, 2);
        judge_run(why, &limits, sides, 2);
    }
}

static void check_printable(const struct verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->count; i++)
        for (const char *at = verdict->reasons[i]; *at; at++)
            if ((unsigned char)*at < ' ')
                abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct handshake handshake = {.caller.channel.fd = -1};
    struct channel *channel = &handshake.caller.channel;
    struct side_status status = {0};
    struct verdict why = {0};
    enum handshake_state state = HANDSHAKE_UNFINISHED;
    bool ipv6 = data[0] & 1;
    size_t piece = data[0] >> 2 ? data[0] >> 2 : size;
    channel->peer.ip.s6_addr16[5] = ipv6 ? 0 : UINT16_MAX;

    for (size_t at = 1, length = 1; at < size && length && state != HANDSHAKE_REFUSED;
         at += length) {
        length = MIN(MIN(piece, size - at), sizeof(channel->input) - channel->length);
        memcpy(channel->input + channel->length, data + at, length);
        channel->length += length;
        if (state == HANDSHAKE_UNFINISHED)
            state = handshake_advance(&handshake, &why);
        if (state == HANDSHAKE_DONE) {
            check_plan(&handshake.block.plan, ipv6);
            read_later_messages(channel, &status, &why);
        }
    }
    if (state == HANDSHAKE_REFUSED && verdict_passed(&why))
        abort();
    check_printable(&why);
    check_printable(&status.failures);
    return 0;
}
