#include "rds/socket/pending.h"

#include "rds/socket/alarm.h"

static struct waiter *oldest(struct waitlist *list)
{
    return cds_list_first_entry(&list->waiters, struct waiter, node);
}

static void evict_overdue(struct watch *timer, uint32_t events)
{
    (void)events;
    struct waitlist *list = container_of(timer, struct waitlist, timer);
    uint64_t now = monotonic_now();
    while (list->count && oldest(list)->deadline <= now)
        waitlist_evict_oldest(list);
    alarm_set(timer, list->count ? oldest(list)->deadline : NEVER);
}

int waitlist_open(struct waitlist *list, struct loop *loop, uint32_t limit)
{
    *list = (struct waitlist){.loop = loop, .limit = min_u32(limit, WAITLIST_LIMIT)};
    CDS_INIT_LIST_HEAD(&list->waiters);
    return alarm_open(loop, &list->timer, evict_overdue);
}

void waitlist_close(struct waitlist *list)
{
    while (waitlist_evict_oldest(list))
        continue;
    alarm_close(list->loop, &list->timer);
}

void waitlist_add(struct waitlist *list, struct waiter *waiter, void (*evict)(struct waiter *))
{
    if (list->count >= list->limit)
        waitlist_evict_oldest(list);
    waiter->evict = evict;
    waiter->deadline = monotonic_now() + WAITLIST_PATIENCE;
    cds_list_add_tail(&waiter->node, &list->waiters);
    if (list->count++ == 0)
        alarm_set(&list->timer, waiter->deadline);
}

void waitlist_remove(struct waitlist *list, struct waiter *waiter)
{
    cds_list_del(&waiter->node);
    list->count--;
}

bool waitlist_evict_oldest(struct waitlist *list)
{
    if (list->count == 0)
        return false;
    struct waiter *waiter = oldest(list);
    waiter->evict(waiter);
    return true;
}
