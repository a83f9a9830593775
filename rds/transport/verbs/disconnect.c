/* Closing links. Ending an id makes the kernel send the peer a message, and Soft-RoCE in Linux 6.1
 * never receives a connection message again once it has failed to send one. So while the port is
 * down or the address is away, a closed link keeps its id and nothing else. Waiting also lets the
 * message reach the peer, which would otherwise have to notice by itself. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/transport/verbs/internal.h"

/* Binding tells at once that an address has gone, whereas the GID table lags behind. */
static bool can_send_from(struct verbs *verbs, struct rdma_cm_id *id)
{
    struct rdma_cm_id *probe = NULL;
    struct urds_addr local;
    struct fault fault;

    if (verbs_check_port(id, &fault) < 0)
        return false;
    verbs_id_address(verbs, id, rdma_get_local_addr(id), &local);
    int result = verbs_bind(verbs, &local, &probe);
    if (probe)
        rdma_destroy_id(probe);
    return result != -ENODEV && result != -EADDRNOTAVAIL;
}

static void hang_up(struct verbs_link *link)
{
    if (link->phase == PHASE_CONNECTED)
        rdma_disconnect(link->id);
    if (link->id)
        rdma_destroy_id(link->id);
    cds_list_del(&link->node);
    free(link);
}

void verbs_close(struct link *base)
{
    struct verbs *verbs = verbs_of(base->transport);
    struct verbs_link *link = verbs_link_of(base);

    link->closing = true;
    if (!link->qp) {
        hang_up(link);
        return;
    }
    verbs_stop_qp(link);
    verbs_destroy_qp(link);
    if (can_send_from(verbs, link->id))
        hang_up(link);
    else
        cds_list_move(&link->node, &verbs->parked);
}

static bool share_a_source(const struct rdma_cm_id *a, const struct rdma_cm_id *b)
{
    return a->verbs == b->verbs && a->port_num == b->port_num &&
           memcmp(a->route.addr.addr.ibaddr.sgid.raw, b->route.addr.addr.ibaddr.sgid.raw,
                  sizeof(union ibv_gid)) == 0;
}

void verbs_retry_parked(struct verbs *verbs)
{
    const struct rdma_cm_id *blocked = NULL;
    struct verbs_link *link, *next;

    cds_list_for_each_entry_safe(link, next, &verbs->parked, node) {
        if (blocked && share_a_source(blocked, link->id))
            continue;
        if (can_send_from(verbs, link->id))
            hang_up(link);
        else
            blocked = link->id;
    }
}

void verbs_drop_parked(struct verbs *verbs, const struct ibv_context *context)
{
    struct verbs_link *link, *next;

    cds_list_for_each_entry_safe(link, next, &verbs->parked, node)
        if (!context || link->id->verbs == context)
            hang_up(link);
}
