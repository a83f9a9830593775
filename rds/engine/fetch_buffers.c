#include "rds/engine/fetch_buffers.h"

#define SPARE_LIMIT (64U << 20)

static struct message_buffer *take_spare(struct link *link, uint8_t size_class)
{
    struct fetch_buffers *buffers = &link->transport->engine->fetch_buffers;
    const struct rendezvous_ops *ops = link->transport->ops->rendezvous;

    for (struct message_buffer **place = &buffers->spares[size_class]; *place;
         place = &(*place)->next) {
        struct message_buffer *buffer = *place;

        if (buffer->ops == ops && ops->is_usable(link, buffer)) {
            *place = buffer->next;
            buffers->spare_bytes -= buffer->size;
            return buffer;
        }
    }
    return NULL;
}

struct message_buffer *fetch_buffer_take(struct link *link, uint32_t length)
{
    struct engine *engine = link->transport->engine;
    const struct rendezvous_ops *ops = link->transport->ops->rendezvous;
    uint8_t size_class = block_class(length + BLOCK_EXTRA);
    size_t size = block_capacity(size_class) - BLOCK_EXTRA;
    struct message_buffer *buffer =
        take_spare(link, size_class) ?: ops->allocate(link, size, false);

    engine->fetch_buffers.used = true;
    if (buffer || !engine->fetch_buffers.spare_bytes)
        return buffer;
    /* Spare buffers of other sizes may be what has used up the locked memory. */
    fetch_buffers_destroy(engine);
    return ops->allocate(link, size, false);
}

void fetch_buffer_give(struct engine *engine, struct message_buffer *buffer, uint64_t sequence)
{
    struct fetch_buffers *buffers = &engine->fetch_buffers;

    if (buffer->ops->unmap) {
        buffer->ops->unmap(buffer, sequence);
    } else if (buffers->spare_bytes + buffer->size > SPARE_LIMIT) {
        buffer->ops->free(buffer);
    } else {
        struct message_buffer **list = &buffers->spares[block_class(buffer->size)];

        buffer->next = *list;
        *list = buffer;
        buffers->spare_bytes += buffer->size;
    }
}

/* It is not kept as a spare, so that a device that is late with a READ cannot write into another
 * message. */
void fetch_buffer_abandon(struct message_buffer *buffer)
{
    if (buffer->ops->unmap)
        buffer->ops->unmap(buffer, 0);
    else
        buffer->ops->free(buffer);
}

void fetch_buffers_destroy(struct engine *engine)
{
    struct fetch_buffers *buffers = &engine->fetch_buffers;

    for (size_t i = 0; i < BLOCK_CLASSES; i++) {
        for (struct message_buffer *buffer; (buffer = buffers->spares[i]);) {
            buffers->spares[i] = buffer->next;
            buffer->ops->free(buffer);
        }
    }
    buffers->spare_bytes = 0;
}

/* A buffer in the receive queue will become a spare one, so it is a reason to come back. */
bool fetch_buffers_trim(struct engine *engine)
{
    bool keep = engine->fetch_buffers.used;

    if (!keep)
        fetch_buffers_destroy(engine);
    engine->fetch_buffers.used = false;
    return keep || engine->receive_queue.fetched_bytes;
}
