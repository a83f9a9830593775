/* The transport of the simulated network. Each frame is its own allocation, freed as early as the
 * contract allows, so that ASan sees any later use. */
#include "tests/support/sim_transport.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/engine/peers.h"

static struct sim_node *node_of(struct transport *transport)
{
    return container_of(transport, struct sim_node, transport);
}

static struct sim_link *end_of(struct link *link)
{
    return container_of(link, struct sim_link, link);
}

static struct sim_frame *frame_new(uint32_t length)
{
    struct sim_frame *frame = calloc(1, sizeof(*frame));

    sim_check(length >= FRAME_MIN && length <= URDS_MAX_FRAME_SIZE, "a frame of %u bytes", length);
    frame->data = malloc(length);
    frame->length = length;
    return frame;
}

static void frame_free(struct sim_frame *frame)
{
    free(frame->data);
    free(frame);
}

void sim_frame_read(struct sim_frame *frame)
{
    if (frame->in_place)
        memcpy(frame->data, frame->in_place, frame->length);
    frame->in_place = NULL;
}

void sim_frames_free(struct cds_list_head *frames)
{
    struct sim_frame *frame, *next;

    cds_list_for_each_entry_safe(frame, next, frames, node)
        frame_free(frame);
    CDS_INIT_LIST_HEAD(frames);
}

void sim_inject(struct sim_link *end, const void *frame, uint32_t length)
{
    struct sim_frame *copy = frame_new(length);

    memcpy(copy->data, frame, length);
    cds_list_add_tail(&copy->node, &end->arrived);
    end->was_injected = true;
}

static bool both_take(const struct sim_link *end, uint32_t length)
{
    return length <= FRAME_MAX || (length <= end->node->transport.large_frame &&
                                   length <= end->other->node->transport.large_frame);
}

static int sim_batch_add(struct link *link, const void *head, uint32_t head_length,
                         const void *body, uint32_t body_length)
{
    struct sim_link *end = end_of(link), *other = end->other;
    const struct engine_config *config = &end->node->engine.config;

    sim_check(end->may_receive, "a send before the handshake allowed it");
    if (head_length + body_length > end->node->net->largest_frame)
        sim_cut(end, true, true);
    if (!other || end->cut)
        return 0;
    sim_check(both_take(end, head_length + body_length), "a frame is too long for one end");
    if (other->flying_count >= end->node->net->link_room)
        return -EAGAIN;

    struct sim_frame *frame = frame_new(head_length + body_length);

    memcpy(frame->data, head, head_length);
    if (body_length)
        memcpy(frame->data + head_length, body, body_length);
    else if ((uintptr_t)head - (uintptr_t)config->arena < config->arena_size)
        frame->in_place = head;
    cds_list_add_tail(&frame->node, &other->flying);
    other->flying_count++;
    return 0;
}

static int sim_send(struct link *link, const void *frame, uint32_t length)
{
    return sim_batch_add(link, frame, length, NULL, 0);
}

static void sim_batch_send(struct link *link)
{
    sim_check(end_of(link)->known, "a batch was sent on a closed link");
}

static unsigned sim_poll(struct transport *transport, struct frame *frames, unsigned max)
{
    struct sim_node *node = node_of(transport);
    struct sim_link *end;
    unsigned count = 0;

    sim_frames_free(&node->lent);
    cds_list_for_each_entry(end, &node->net->links, all) {
        if (end->node == node && max)
            sim_report_reads(end);
        while (end->node == node && count < max && !cds_list_empty(&end->arrived)) {
            struct sim_frame *frame =
                cds_list_entry(list_pop(&end->arrived), struct sim_frame, node);

            cds_list_add_tail(&frame->node, &node->lent);
            frames[count++] = (struct frame){frame->data, &end->link, frame->length, 0};
        }
    }
    return count;
}

static void sim_arm(struct transport *transport)
{
    sim_check(node_of(transport)->alive, "a dead node armed its transport");
}

static void sim_pin(struct transport *transport, const struct frame *frame)
{
    struct sim_node *node = node_of(transport);
    struct sim_frame *lent;

    sim_check(!node->pinned, "two frames were pinned");
    cds_list_for_each_entry(lent, &node->lent, node) {
        if (lent->data == frame->data)
            node->pinned = lent;
    }
    sim_check(node->pinned, "the pinned frame was not of the last poll");
    cds_list_del(&node->pinned->node);
}

static void sim_unpin(struct transport *transport)
{
    frame_free(node_of(transport)->pinned);
    node_of(transport)->pinned = NULL;
}

static struct sim_link *end_new(struct sim_node *node, const struct urds_addr *remote)
{
    struct sim_link *end = calloc(1, sizeof(*end));

    end->link.transport = &node->transport;
    end->node = node;
    end->remote = *remote;
    CDS_INIT_LIST_HEAD(&end->flying);
    CDS_INIT_LIST_HEAD(&end->arrived);
    CDS_INIT_LIST_HEAD(&end->reads);
    cds_list_add_tail(&end->all, &node->net->links);
    node->net->link_count++;
    return end;
}

void sim_link_free(struct sim_link *end)
{
    struct sim_frame *frame;

    if (end->other) {
        cds_list_for_each_entry(frame, &end->other->flying, node)
            sim_frame_read(frame);
        end->other->other = NULL;
    }
    sim_frames_free(&end->flying);
    sim_frames_free(&end->arrived);
    sim_drop_reads(end);
    sim_forget_buffers(end);
    cds_list_del(&end->all);
    end->node->net->link_count--;
    free(end);
}

static struct link *sim_dial(struct transport *transport, struct peer *peer,
                             const struct route *route, const struct hello_bytes *hello)
{
    struct sim_node *node = node_of(transport);
    struct sim_node *target =
        &node->net->nodes[route->remote.ip.s6_addr[15] % node->net->node_count];
    struct sim_link *near = end_new(node, &route->remote);

    near->link.peer = peer;
    near->known = true;
    if (node->unplugged || target->unplugged)
        return &near->link;

    struct sim_link *far = end_new(target, &node->addr);

    near->other = far;
    far->other = near;
    far->notice = SIM_REQUEST;
    far->hello = *hello;
    return &near->link;
}

static void answer(struct sim_link *end, enum sim_notice notice, const struct hello_bytes *hello)
{
    if (end->other && !end->cut) {
        end->other->notice = notice;
        end->other->hello = *hello;
    }
}

static void sim_accept(struct link *link, const struct hello_bytes *hello)
{
    end_of(link)->known = end_of(link)->may_receive = true;
    answer(end_of(link), SIM_ACCEPT, hello);
}

static void sim_reject(struct link *link, const struct hello_bytes *hello)
{
    answer(end_of(link), SIM_REJECT, hello);
    sim_link_free(end_of(link));
}

static void sim_close(struct link *link)
{
    struct sim_link *end = end_of(link);

    sim_check(cds_list_empty(&end->node->lent), "a link was closed while frames were held");
    if (end->other && !end->cut)
        end->other->hang_up = true;
    sim_report_reads(end);
    sim_link_free(end);
}

static void sim_describe(struct transport *transport, const struct link *link,
                         struct urds_path *path)
{
    path->mtu = link ? node_of(transport)->net->largest_frame : 0;
}

static uint64_t sim_tick(struct transport *transport, uint64_t now)
{
    sim_check(now == node_of(transport)->net->now, "the engine's time is stale");
    return NEVER;
}

const struct transport_ops sim_transport_ops = {
    .id = URDS_TRANSPORT_VERBS,
    .send = sim_send,
    .batch_add = sim_batch_add,
    .batch_send = sim_batch_send,
    .poll = sim_poll,
    .arm = sim_arm,
    .pin = sim_pin,
    .unpin = sim_unpin,
    .dial = sim_dial,
    .accept = sim_accept,
    .reject = sim_reject,
    .close = sim_close,
    .describe = sim_describe,
    .tick = sim_tick,
};
