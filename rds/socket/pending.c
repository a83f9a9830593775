#include "rds/socket/pending.h"

#include "rds/socket/alarm.h"

static struct pending_socket *oldest(struct pending_list *list)
{
    return cds_list_first_entry(&list->sockets, struct pending_socket, node);
}

static void evict_overdue(struct watch *timer, uint32_t events)
{
    (void)events;
    struct pending_list *list = container_of(timer, struct pending_list, timer);
    uint64_t now = monotonic_now();
    while (list->count && oldest(list)->deadline <= now)
        pending_evict_oldest(list);
    alarm_set(timer, list->count ? oldest(list)->deadline : NEVER);
}

int pending_open(struct pending_list *list, struct loop *loop, uint32_t limit)
{
    *list = (struct pending_list){.loop = loop, .limit = min_u32(limit, PENDING_LIMIT)};
    CDS_INIT_LIST_HEAD(&list->sockets);
    return alarm_open(loop, &list->timer, evict_overdue);
}

void pending_close(struct pending_list *list)
{
    while (pending_evict_oldest(list))
        continue;
    alarm_close(list->loop, &list->timer);
}

void pending_add(struct pending_list *list, struct pending_socket *pending_socket,
                 void (*evict)(struct pending_socket *))
{
    if (list->count >= list->limit)
        pending_evict_oldest(list);
    pending_socket->evict = evict;
    pending_socket->deadline = monotonic_now() + PENDING_TIMEOUT;
    cds_list_add_tail(&pending_socket->node, &list->sockets);
    if (list->count++ == 0)
        alarm_set(&list->timer, pending_socket->deadline);
}

void pending_remove(struct pending_list *list, struct pending_socket *pending_socket)
{
    cds_list_del(&pending_socket->node);
    list->count--;
}

bool pending_evict_oldest(struct pending_list *list)
{
    if (list->count == 0)
        return false;
    struct pending_socket *pending_socket = oldest(list);
    pending_socket->evict(pending_socket);
    return true;
}
