/* Connecting and closing shm links. After the handshake, the socket is used only to wake a sleeping
 * peer, to pass it a heap, and to detect that the peer has gone. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/base/interfaces.h"
#include "rds/base/shared_memory.h"
#include "rds/socket/deferred_close.h"
#include "rds/transport/shm/handshake.h"
#include "rds/transport/shm/link.h"
#include "rds/transport/shm/name.h"

static struct shm_link *link_new(struct shm *shm)
{
    struct shm_link *link = calloc(1, sizeof(*link));
    if (!link)
        return NULL;
    link->link.transport = &shm->transport;
    link->socket = -1;
    link->must_ring = !shm->has_barrier;
    CDS_INIT_LIST_HEAD(&link->active);
    cds_list_add_tail(&link->node, &shm->links);
    return link;
}

void shm_close(struct link *base)
{
    struct shm *shm = shm_of(base->transport);
    struct shm_link *link = shm_link_of(base);
    heap_detach(link->own_heap);
    heap_detach(link->peer_heap);
    if (!shm_stop_receiving(shm, link))
        shared_memory_unmap(link->memory, LINK_MEMORY);
    shared_memory_unmap(link->peer_doorbell.page, sizeof(struct doorbell_page));
    loop_remove(shm->loop, &link->control);
    loop_remove(shm->loop, &link->wake);
    if (link->socket >= 0)
        deferred_close_socket(link->socket);
    doorbell_free(shm, link);
    cds_list_del(&link->node);
    free(link);
}

/* ---- An established link ---- */

/* The ring outlives the peer's mapping, so its last frames are still there to be polled. */
static void note_disconnect(struct shm_link *link)
{
    shm_activate(shm_of(link->link.transport), link);
    link_failed(&link->link, URDS_REASON_DISCONNECTED, "the peer closed its socket, or exited");
}

static void socket_closed(struct watch *watch, uint32_t events)
{
    (void)events;
    note_disconnect(container_of(watch, struct shm_link, control));
}

/* Returns false if the peer has closed the socket, or has sent what it must not. */
static bool take_packet(struct shm_link *link)
{
    if (!link->trusted || link->peer_heap_came)
        return wake_byte_take(link->socket, link->trusted);
    int result = heap_take_packet(link);
    return result == 0 || result == -EAGAIN;
}

static void woken(struct watch *watch, uint32_t events)
{
    (void)events;
    struct shm_link *link = container_of(watch, struct shm_link, wake);
    if (take_packet(link))
        return;
    loop_remove(shm_of(link->link.transport)->loop, watch);
    note_disconnect(link);
}

static int map_peer_doorbells(struct shm_link *link, int fd, uint16_t doorbell)
{
    void *page = NULL;
    int result = shared_memory_map(fd, sizeof(struct doorbell_page), &page);
    link->peer_doorbell = (struct doorbell){page, doorbell, link->socket};
    return result;
}

static int establish(struct shm_link *link, int rings_fd, bool dialled)
{
    struct shm *shm = shm_of(link->link.transport);
    int result = shared_memory_map(rings_fd, LINK_MEMORY, &link->memory);
    if (result < 0)
        return result;
    struct ring *first = link->memory, *second = (void *)((char *)link->memory + RING_SPAN);
    ring_writer_init(&link->writer, dialled ? first : second);
    link->reader = (struct ring_reader){dialled ? second : first, RING_START};
    link->release_at = RING_START + 1;
    link->read_at_sweep = link->written_at_sweep = RING_START;

    loop_remove(shm->loop, &link->control);
    link->control.ready = socket_closed;
    link->wake.ready = woken;
    result = loop_add(shm->loop, &link->control, WATCH_CONTROL, link->socket, EPOLLRDHUP | EPOLLET);
    if (result == 0)
        result = loop_add(shm->loop, &link->wake, WATCH_DATA, link->socket, EPOLLIN);
    link->readable = result == 0;
    return result;
}

static int allocate_doorbell(struct shm_link *link)
{
    uid_t user = peer_user(link->socket);
    link->trusted = user_is_trusted(user);
    link->same_user = link->trusted && user == geteuid();
    return doorbell_allocate(shm_of(link->link.transport), link, user);
}

static struct shm_handshake handshake_from(const struct shm_link *link, enum handshake_kind kind,
                                           const struct hello_bytes *hello)
{
    return (struct shm_handshake){.magic = SHM_HANDSHAKE_MAGIC,
                                  .kind = (uint16_t)kind,
                                  .doorbell = (uint16_t)link->doorbell_number,
                                  .hello = *hello};
}

/* ---- Dialling ---- */

static int take_acceptance(struct shm_link *link, const struct shm_handshake *answer,
                           const int *fds)
{
    if (answer->kind != SHM_HANDSHAKE_ACCEPT)
        return -EPROTO;
    int result = map_peer_doorbells(link, fds[0], answer->doorbell);
    return result < 0 ? result : establish(link, fds[1], true);
}

static void answered(struct watch *watch, uint32_t events)
{
    (void)events;
    struct shm_link *link = container_of(watch, struct shm_link, control);
    struct loop *loop = shm_of(link->link.transport)->loop;
    struct shm_handshake answer;
    int fds[PACKET_FDS_MAX];
    int count = handshake_receive(link->socket, &answer, fds);
    if (count == -EAGAIN)
        return;
    if (count >= 0 && answer.kind == SHM_HANDSHAKE_REJECT) {
        loop_remove(loop, watch);
        link_rejected(&link->link, &answer.hello);
        return;
    }
    int result = count < 0 ? count : take_acceptance(link, &answer, fds);
    deferred_close_all(fds, count);
    if (result == 0) {
        link_accepted(&link->link, &answer.hello);
        return;
    }
    loop_remove(loop, watch);
    socket_link_failed(&link->link, "taking the listener's shared memory", -result);
}

static int send_dial(struct shm_link *link, const struct route *route,
                     const struct hello_bytes *hello)
{
    int result = allocate_doorbell(link);
    if (result < 0)
        return result;
    struct shm_handshake dial = handshake_from(link, SHM_HANDSHAKE_DIAL, hello);
    dial.from = route->local;
    dial.to = route->remote;
    result = handshake_send(link->socket, &dial, &link->doorbell_table->fd);
    if (result < 0)
        return result;
    link->control.ready = answered;
    return loop_add(shm_of(link->link.transport)->loop, &link->control, WATCH_CONTROL, link->socket,
                    EPOLLIN);
}

struct link *shm_dial(struct transport *transport, struct peer *peer, const struct route *route,
                      const struct hello_bytes *hello)
{
    struct shm_link *link = link_new(shm_of(transport));
    if (!link)
        return NULL;
    link->link.peer = peer;
    /* Otherwise a wildcard listener here would answer for another host. */
    int local = addr_check_local(&route->remote);
    if (local == 0) {
        link_failed(&link->link, URDS_REASON_NO_ROUTE, "shm reaches only this host's addresses");
        return &link->link;
    }
    link->socket = local < 0 ? local : shm_name_connect(&route->remote);
    int result = link->socket < 0 ? link->socket : send_dial(link, route, hello);
    if (result < 0)
        socket_link_failed(&link->link, "connect", -result);
    return &link->link;
}

/* ---- Accepting ---- */

/* The addresses in a request cannot be verified. They must at least be ones that the dialler could
 * have bound, or a local user could pose as another host. */
static bool addresses_are_local(const struct shm *shm, const struct shm_handshake *dial)
{
    if (dial->kind != SHM_HANDSHAKE_DIAL || IN6_IS_ADDR_UNSPECIFIED(&dial->from.ip) ||
        IN6_IS_ADDR_UNSPECIFIED(&dial->to.ip) || urds_addr_is_local(&dial->from) <= 0)
        return false;
    if (shm->wildcard)
        return urds_addr_is_local(&dial->to) > 0;
    return IN6_ARE_ADDR_EQUAL(&dial->to.ip, &shm->local.ip) &&
           dial->to.scope_id == shm->local.scope_id;
}

static struct urds_addr host_part(const struct urds_addr *addr)
{
    return (struct urds_addr){.ip = addr->ip,
                              .scope_id = IN6_IS_ADDR_LINKLOCAL(&addr->ip) ? addr->scope_id : 0};
}

void shm_take_request(struct listener *listener, int fd)
{
    struct shm *shm = container_of(listener, struct shm, listener);
    struct shm_link *link = link_new(shm);
    if (!link) {
        deferred_close_socket(fd);
        return;
    }
    link->socket = fd;
    struct shm_handshake dial;
    int fds[PACKET_FDS_MAX];
    int count = handshake_receive(fd, &dial, fds);
    bool mapped = count > 0 && map_peer_doorbells(link, fds[0], dial.doorbell) == 0;
    deferred_close_all(fds, count);
    if (!mapped || !addresses_are_local(shm, &dial)) {
        shm_reject(&link->link, &(struct hello_bytes){{0}});
        return;
    }
    struct urds_addr local = host_part(&dial.to), remote = host_part(&dial.from);
    link_requested(&link->link, &local, &remote, &dial.hello);
}

static int send_acceptance(struct shm_link *link, const struct hello_bytes *hello)
{
    int result = allocate_doorbell(link);
    if (result < 0)
        return result;
    int rings_fd = shared_memory_create("urds-rings", LINK_MEMORY);
    if (rings_fd < 0)
        return rings_fd;
    result = establish(link, rings_fd, false);
    if (result == 0) {
        struct shm_handshake answer = handshake_from(link, SHM_HANDSHAKE_ACCEPT, hello);
        result = handshake_send(link->socket, &answer, (int[]){link->doorbell_table->fd, rings_fd});
    }
    close(rings_fd);
    return result;
}

static void send_rejection(struct shm_link *link, const struct hello_bytes *hello)
{
    struct shm_handshake answer = handshake_from(link, SHM_HANDSHAKE_REJECT, hello);
    handshake_send(link->socket, &answer, NULL);
}

void shm_accept(struct link *link, const struct hello_bytes *hello)
{
    int result = send_acceptance(shm_link_of(link), hello);
    if (result == 0)
        return;
    send_rejection(shm_link_of(link), &(struct hello_bytes){{0}});
    socket_link_failed(link, "sharing memory with the dialler", -result);
}

void shm_reject(struct link *link, const struct hello_bytes *hello)
{
    send_rejection(shm_link_of(link), hello);
    shm_close(link);
}
