/* Large messages, which stay where the sender wrote them.
 *
 * At its first large message a link's sender makes a heap of shared memory, and passes it over the
 * socket. The receiver lends the messages in it to its program, and writes into the link's ring
 * how far it has got. Until then the sender leaves their buffers alone, even if they have been
 * acknowledged. A heap stays mapped for as long as its link or any of its messages exists.
 *
 * A heap holds the sender's own pointers and headers, so the receiver can only read it. It is given
 * only to a process of the same user, but that may have become another user since it connected or
 * began to listen. For the same reason a heap is taken from root too. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"
#include "rds/socket/deferred_close.h"
#include "rds/socket/packet.h"
#include "rds/transport/shm/link.h"

/* Only the pages in use take memory. This holds a default send buffer and receive buffer several
 * times over. */
#define HEAP_SIZE (64U << 20)
#define HEAP_PAGE (64U << 10) /* the largest page size */

struct heap {
    struct message_buffer whole;
    uint32_t users;               /* the link, and each buffer or mapped message */
    struct cds_list_head buffers; /* the sender's, by address */
    /* The ring's word, or its last value once the link has closed. The receiver's release store
     * pairs with the sender's acquire load, so the next message is written after the last was read.
     * A receiver that lies spoils only the messages that it is reading. */
    _Atomic uint64_t *finished, finished_at_close;
};

struct heap_buffer {
    struct message_buffer base;
    struct heap *heap;
    struct cds_list_head node;
    bool freed; /* but the receiver may still be reading it */
};

static struct heap_buffer *heap_buffer_of(const struct message_buffer *buffer)
{
    return container_of(buffer, struct heap_buffer, base);
}

static bool is_finished(const struct heap_buffer *buffer)
{
    return buffer->base.last_announced <=
           atomic_load_explicit(buffer->heap->finished, memory_order_acquire);
}

static struct heap *heap_map(int fd, int (*map)(int, size_t, void **), struct ring *ring)
{
    struct heap *heap = malloc(sizeof(*heap));
    void *bytes;
    if (!heap || map(fd, HEAP_SIZE, &bytes) < 0) {
        free(heap);
        return NULL;
    }
    *heap = (struct heap){.whole = {.ops = &shm_rendezvous_ops, .bytes = bytes, .size = HEAP_SIZE},
                          .users = 1,
                          .finished = &ring->finished};
    CDS_INIT_LIST_HEAD(&heap->buffers);
    return heap;
}

static void heap_release(struct heap *heap)
{
    struct heap_buffer *buffer, *next;
    if (!heap || --heap->users)
        return;
    cds_list_for_each_entry_safe(buffer, next, &heap->buffers, node)
        free(buffer);
    shared_memory_unmap(heap->whole.bytes, HEAP_SIZE);
    free(heap);
}

void heap_detach(struct heap *heap)
{
    if (!heap)
        return;
    heap->finished_at_close = atomic_load_explicit(heap->finished, memory_order_acquire);
    heap->finished = &heap->finished_at_close;
    heap_release(heap);
}

/* ---- The sender ---- */

static int pass_read_only(int socket, int fd)
{
    int read_only = shared_memory_open_read_only(fd);
    if (read_only < 0)
        return read_only;
    int result = packet_send(socket, "", 1, &read_only, 1);
    close(read_only);
    return result;
}

/* To find the descriptor, the receiver may have to read past a wake-up byte that it still needs. So
 * another one follows. */
static struct heap *share_new_heap(const struct shm_link *link)
{
    int fd = shared_memory_create("urds-messages", HEAP_SIZE);
    if (fd < 0)
        return NULL;
    struct heap *heap = heap_map(fd, shared_memory_map, link->writer.ring);
    int result = heap ? pass_read_only(link->socket, fd) : -ENOMEM;
    close(fd);
    if (result == 0) {
        packet_send(link->socket, "", 1, NULL, 0);
        return heap;
    }
    heap_release(heap);
    return NULL;
}

static void reclaim_freed(struct heap *heap)
{
    struct heap_buffer *buffer, *next;
    cds_list_for_each_entry_safe(buffer, next, &heap->buffers, node) {
        if (!buffer->freed || !is_finished(buffer))
            continue;
        madvise(buffer->base.bytes, roundup(buffer->base.size, HEAP_PAGE), MADV_REMOVE);
        cds_list_del(&buffer->node);
        free(buffer);
    }
}

/* Finds the first gap of this size. Returns the node before which it lies, or NULL. */
static struct cds_list_head *find_gap(struct heap *heap, size_t size, uint64_t *offset)
{
    struct heap_buffer *buffer;
    *offset = 0;
    cds_list_for_each_entry(buffer, &heap->buffers, node) {
        if (*offset + size <= buffer->base.address)
            return &buffer->node;
        *offset = buffer->base.address + roundup(buffer->base.size, HEAP_PAGE);
    }
    return *offset + size <= HEAP_SIZE ? &heap->buffers : NULL;
}

static struct message_buffer *allocate_buffer(struct link *base, size_t size, bool outgoing)
{
    struct shm_link *link = shm_link_of(base);
    if (outgoing && link->same_user && !link->own_heap)
        link->own_heap = share_new_heap(link);
    struct heap *heap = outgoing ? link->own_heap : NULL;
    if (!heap)
        return NULL;
    reclaim_freed(heap);

    uint64_t offset;
    struct cds_list_head *following = find_gap(heap, size, &offset);
    struct heap_buffer *buffer = following ? malloc(sizeof(*buffer)) : NULL;
    if (!buffer)
        return NULL;
    *buffer = (struct heap_buffer){.base = {.ops = &shm_rendezvous_ops,
                                            .bytes = heap->whole.bytes + offset,
                                            .size = size,
                                            .address = offset},
                                   .heap = heap};
    cds_list_add_tail(&buffer->node, following);
    heap->users++;
    return &buffer->base;
}

static bool is_usable(const struct link *link, const struct message_buffer *buffer)
{
    (void)link;
    return is_finished(heap_buffer_of(buffer));
}

static void free_buffer(struct message_buffer *base)
{
    struct heap *heap = heap_buffer_of(base)->heap;
    heap_buffer_of(base)->freed = true;
    reclaim_freed(heap);
    heap_release(heap);
}

/* ---- The receiver ---- */

/* If the descriptor is lost for lack of room, the peer's announcements are declined. */
int heap_take_packet(struct shm_link *link)
{
    struct packet_ancillary ancillary;
    ssize_t length = packet_peek(link->socket, &(char){0}, 1, &ancillary);
    if (length <= 0)
        return length ? (int)length : -ECONNRESET;
    packet_take(link->socket);
    if (ancillary.count == 1 && !link->peer_heap)
        link->peer_heap =
            heap_map(ancillary.fds[0], shared_memory_map_read_only, link->reader.ring);
    deferred_close_all(ancillary.fds, ancillary.count);
    link->peer_heap_came |= ancillary.count || ancillary.flags & MSG_CTRUNC;
    return 0;
}

/* The descriptor was sent before the announcement, so there is nothing to wait for. */
static struct message_buffer *map_message(struct link *base, const struct announcement *message,
                                          const uint8_t **payload)
{
    struct shm_link *link = shm_link_of(base);
    while (link->trusted && !link->peer_heap_came && heap_take_packet(link) == 0)
        continue;
    struct heap *heap = link->peer_heap;
    if (!heap)
        return NULL;
    if (message->address > HEAP_SIZE - message->length || message->address % 8) {
        link_failed(base, URDS_REASON_PROTOCOL, "the peer announced a message outside its heap");
        return NULL;
    }
    heap->users++;
    *payload = heap->whole.bytes + message->address;
    return &heap->whole;
}

static void unmap_message(struct message_buffer *whole, uint64_t sequence)
{
    struct heap *heap = container_of(whole, struct heap, whole);
    if (sequence)
        atomic_store_explicit(heap->finished, sequence, memory_order_release);
    heap_release(heap);
}

const struct rendezvous_ops shm_rendezvous_ops = {
    .allocate = allocate_buffer,
    .is_usable = is_usable,
    .free = free_buffer,
    .map = map_message,
    .unmap = unmap_message,
};
