/* Tells the provider that one thread at a time uses an endpoint's queues.
 *
 * mlx5 then takes no lock to post a send or a receive, and gives the endpoint a doorbell of its
 * own. The endpoint's lock orders one owner's calls before the next owner's. Other providers
 * refuse, as does mlx5 once it has no doorbell left, and the queues then use the plain domain. */
#include "rds/transport/verbs/internal.h"

void verbs_open_thread_domain(struct device *device)
{
    const struct adapter *adapter = &device->adapter;

    device->thread_domain = ibv_alloc_td(adapter->context, &(struct ibv_td_init_attr){0});

    struct ibv_parent_domain_init_attr attr = {.pd = adapter->pd, .td = device->thread_domain};

    device->queue_pd = attr.td ? ibv_alloc_parent_domain(adapter->context, &attr) : NULL;
    if (!device->queue_pd)
        device->queue_pd = adapter->pd;
}

void verbs_close_thread_domain(struct device *device)
{
    if (device->queue_pd && device->queue_pd != device->adapter.pd)
        ibv_dealloc_pd(device->queue_pd);
    if (device->thread_domain)
        ibv_dealloc_td(device->thread_domain);
}
