/* Opening the shm transport, and its periodic work. */
#include "rds/transport/shm/shm.h"

#include <errno.h>
#include <stdlib.h>

#include "rds/base/interfaces.h"
#include "rds/base/shared_memory.h"
#include "rds/socket/deferred_close.h"
#include "rds/transport/shm/link.h"
#include "rds/transport/shm/name.h"

#define DEMOTION_PERIOD (20 * MILLISECOND)
#define SWEEP_PERIOD (200 * MILLISECOND)
/* A ring that carries no more than this between sweeps is quiet. It allows for keepalives. */
#define QUIET_BYTES (4 * RING_CELL)
/* The ring holds two shorter messages at once, and takes far less memory than a heap. */
#define RENDEZVOUS_MIN (RING_BYTES / 2)

/* Freeing a page takes the file's lock, which a hostile peer could hold for ever. So pages that are
 * shared with another user are only unmapped here, and are freed when the link closes. */
static void shrink_writer(struct shm_link *link)
{
    enum ring_shrink step = ring_shrink(&link->writer);
    if (step == RING_SHRINK_REWOUND)
        shm_batch_send(&link->link);
    else if (step == RING_SHRINK_DONE && link->trusted)
        shared_memory_free_rest(link->writer.ring, RING_SPAN);
    else if (step == RING_SHRINK_DONE)
        shared_memory_drop_rest(link->writer.ring, RING_SPAN);
}

/* Frees the pages of quiet rings. Returns whether the link may have more to free later. */
static bool sweep_link(struct shm_link *link)
{
    if (link->writer.past_first_page && link->writer.head - link->written_at_sweep <= QUIET_BYTES)
        shrink_writer(link);
    if (link->reader.position - link->read_at_sweep > QUIET_BYTES) {
        link->read_much = true;
    } else if (link->read_much) {
        shared_memory_drop_rest(link->reader.ring, RING_SPAN);
        link->read_much = false;
    }
    link->written_at_sweep = link->writer.head;
    link->read_at_sweep = link->reader.position;
    return link->writer.past_first_page || link->read_much;
}

static uint64_t shm_tick(struct transport *transport, uint64_t now)
{
    struct shm *shm = shm_of(transport);
    if (now >= shm->next_demotion) {
        shm->next_demotion = now + DEMOTION_PERIOD;
        shm_demote_quiet(shm);
    }
    shm_release_due(shm);
    if (now < shm->next_sweep)
        return shm->next_sweep;
    shm->next_sweep = now + SWEEP_PERIOD;
    bool again = false;
    struct shm_link *link;
    cds_list_for_each_entry(link, &shm->links, node)
        if (link->readable && sweep_link(link))
            again = true;
    return again ? shm->next_sweep : NEVER;
}

static void shm_describe(struct transport *transport, const struct link *link,
                         struct urds_path *path)
{
    /* Memory has no device, port or MTU. */
    (void)transport;
    (void)link;
    (void)path;
}

static void shm_destroy(struct transport *transport)
{
    struct shm *shm = shm_of(transport);
    listener_close(&shm->listener);
    free(shm);
}

static const struct transport_ops shm_ops = {
    .id = URDS_TRANSPORT_SHM,
    .rendezvous = &shm_rendezvous_ops,
    .send = shm_send,
    .batch_add = shm_batch_add,
    .batch_send = shm_batch_send,
    .poll = shm_poll,
    .arm = shm_arm,
    .pin = shm_pin,
    .unpin = shm_unpin,
    .dial = shm_dial,
    .accept = shm_accept,
    .reject = shm_reject,
    .close = shm_close,
    .describe = shm_describe,
    .tick = shm_tick,
    .destroy = shm_destroy,
};

int shm_transport_open(const struct transport_config *config, struct transport **transport)
{
    int local = config->wildcard ? 1 : addr_check_local(&config->local);
    if (local <= 0)
        return listener_explain(local ? local : -EADDRNOTAVAIL, "shm", &config->local);
    struct shm *shm = malloc(sizeof(*shm));
    if (!shm)
        return listener_explain(-ENOMEM, "shm", &config->local);
    *shm = (struct shm){
        .transport = {.ops = &shm_ops,
                      .credit_pool = SOCKET_CREDIT_POOL,
                      .rendezvous_min = RENDEZVOUS_MIN,
                      .frames_are_cheap = true},
        .has_barrier = shm_register_barrier(),
        .loop = config->loop,
        .listener = {.handshake_size = 1,
                     .on_handshake = shm_take_request,
                     .close_socket = deferred_close_socket},
        .local = config->local,
        .wildcard = config->wildcard,
    };
    CDS_INIT_LIST_HEAD(&shm->active);
    CDS_INIT_LIST_HEAD(&shm->links);
    int fd = shm_name_bind(&config->local);
    int result = fd < 0 ? fd : listener_open(&shm->listener, config->loop, config->max_peers, fd);
    if (result < 0) {
        free(shm);
        return listener_explain(result, "shm", &config->local);
    }
    *transport = &shm->transport;
    return 0;
}
