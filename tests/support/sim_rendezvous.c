/* Rendezvous on the simulated network, by READ as on verbs or by mapping as on shm. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/sim_transport.h"

struct sim_buffer {
    struct message_buffer base;
    struct cds_list_head node; /* in the network's list, while its key is valid */
    struct sim_link *end;      /* the link of an outgoing one, until that closes */
    unsigned users; /* its owner, and each message that is mapped or being read into it */
};

struct sim_read {
    struct cds_list_head node;
    struct announcement message;
    struct sim_buffer *into;
    uint32_t done;
};

static struct sim_link *end_of(const struct link *link)
{
    return container_of(link, struct sim_link, link);
}

static struct sim_buffer *buffer_of(const struct message_buffer *base)
{
    return container_of(base, struct sim_buffer, base);
}

static struct message_buffer *allocate(struct link *link, size_t size, bool outgoing)
{
    struct sim_net *net = end_of(link)->node->net;

    if (net->refuses_buffers)
        return NULL;

    struct sim_buffer *buffer = malloc(sizeof(*buffer));

    *buffer = (struct sim_buffer){.base = {.ops = link->transport->ops->rendezvous,
                                           .bytes = memset(aligned_alloc(64, size), 0, size),
                                           .size = size,
                                           .key = ++net->last_key,
                                           .address = SIM_BUFFER_ADDRESS},
                                  .end = outgoing ? end_of(link) : NULL,
                                  .users = 1};
    CDS_INIT_LIST_HEAD(&buffer->node);
    if (outgoing)
        cds_list_add(&buffer->node, &net->reachable);
    return &buffer->base;
}

static bool is_usable(const struct link *link, const struct message_buffer *base)
{
    const struct sim_buffer *buffer = buffer_of(base);

    sim_check(!base->last_announced || buffer->end == end_of(link),
              "a buffer was kept for another link");
    return buffer->users == 1;
}

static void revoke_key(struct message_buffer *base)
{
    cds_list_del_init(&buffer_of(base)->node);
}

static void release(struct sim_buffer *buffer)
{
    if (--buffer->users)
        return;
    free(buffer->base.bytes);
    free(buffer);
}

static void free_buffer(struct message_buffer *base)
{
    revoke_key(base);
    release(buffer_of(base));
}

/* Returns the buffer that holds the message, or NULL if the key does not grant that. */
static struct sim_buffer *resolve(const struct sim_link *end, const struct announcement *message)
{
    uint64_t offset = message->address - SIM_BUFFER_ADDRESS;
    struct sim_buffer *buffer;

    cds_list_for_each_entry(buffer, &end->node->net->reachable, node) {
        if (buffer->base.key == message->key && buffer->end && buffer->end == end->other &&
            offset >= BUFFER_HEAD && offset <= buffer->base.size &&
            message->length <= buffer->base.size - offset)
            return buffer;
    }
    return NULL;
}

static const uint8_t *payload_of(const struct sim_buffer *buffer,
                                 const struct announcement *message)
{
    return buffer->base.bytes + (message->address - SIM_BUFFER_ADDRESS);
}

static int start_read(struct link *link, const struct announcement *message,
                      struct message_buffer *into)
{
    struct sim_link *end = end_of(link);

    sim_check(message->length <= into->size && buffer_of(into)->users == 1,
              "a READ's buffer is too short, or in use");
    if (end->cut)
        return 0;
    if (end->read_count >= end->node->net->link_room)
        return -EAGAIN;

    struct sim_read *read = malloc(sizeof(*read));

    *read = (struct sim_read){.message = *message, .into = buffer_of(into)};
    read->into->users++;
    cds_list_add_tail(&read->node, &end->reads);
    end->read_count++;
    return 0;
}

static void end_read(struct sim_link *end, struct sim_read *read)
{
    cds_list_del(&read->node);
    release(read->into);
    free(read);
    end->read_count--;
}

void sim_drop_reads(struct sim_link *end)
{
    struct sim_read *read, *next;

    cds_list_for_each_entry_safe(read, next, &end->reads, node)
        end_read(end, read);
}

/* A READ takes several steps, so that one which is overtaken by a reuse of its memory tears. */
void sim_step_read(struct sim_link *end)
{
    struct sim_read *read = cds_list_first_entry(&end->reads, struct sim_read, node);
    const struct sim_buffer *from = resolve(end, &read->message);
    uint32_t part = min_u32(read->message.length - read->done, SIM_READ_STEP);

    if (!from) {
        /* A decline that was forged in this end's name has revoked its keys too. */
        sim_check(!end->other || end->was_injected || end->other->was_injected,
                  "a good peer's key was refused");
        sim_cut(end, true, true);
        return;
    }
    memcpy(read->into->base.bytes + read->done, payload_of(from, &read->message) + read->done,
           part);
    read->done += part;
    if (read->done == read->message.length) {
        end_read(end, read);
        end->reads_ended++;
        end->node->net->fetched++;
    }
}

void sim_report_reads(struct sim_link *end)
{
    for (; end->reads_ended; end->reads_ended--)
        fetch_ended(&end->link);
}

void sim_forget_buffers(const struct sim_link *end)
{
    struct sim_buffer *buffer;

    cds_list_for_each_entry(buffer, &end->node->net->reachable, node)
        if (buffer->end == end)
            buffer->end = NULL;
}

void sim_check_keys(const struct sim_net *net)
{
    const struct sim_buffer *buffer;

    cds_list_for_each_entry(buffer, &net->reachable, node)
        sim_check(buffer->end, "a key has outlived its link");
}

static struct message_buffer *map(struct link *link, const struct announcement *message,
                                  const uint8_t **payload)
{
    struct sim_net *net = end_of(link)->node->net;
    struct sim_buffer *buffer = net->refuses_buffers ? NULL : resolve(end_of(link), message);

    if (!buffer)
        return NULL;
    buffer->users++;
    net->fetched++;
    *payload = payload_of(buffer, message);
    return &buffer->base;
}

static void unmap(struct message_buffer *base, uint64_t sequence)
{
    (void)sequence;
    release(buffer_of(base));
}

const struct rendezvous_ops sim_reading_ops = {.allocate = allocate,
                                               .is_usable = is_usable,
                                               .revoke = revoke_key,
                                               .free = free_buffer,
                                               .read = start_read};

const struct rendezvous_ops sim_mapping_ops = {.allocate = allocate,
                                               .is_usable = is_usable,
                                               .revoke = revoke_key,
                                               .free = free_buffer,
                                               .map = map,
                                               .unmap = unmap};
