/* The public calls that act on links and report on them. */
#include "rds/api/checks.h"
#include "rds/base/sized.h"

static int check_peer(const struct urds_addr *peer, const char *call)
{
    return peer ? 0 : refuse_null(call, "the address of one peer");
}

int urds_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    return check_endpoint(endpoint, __func__) ?: check_peer(peer, __func__)
               ?: endpoint->ops->cancel(endpoint, peer);
}

int urds_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    return check_endpoint(endpoint, __func__) ?: endpoint->ops->reset(endpoint, peer);
}

int urds_next_event(struct urds_endpoint *endpoint, struct urds_event *event)
{
    struct urds_event next;
    int result = check_endpoint(endpoint, __func__) ?: sized_check(event, "urds_event");

    if (result)
        return result;
    if (!endpoint->ops->next_event(endpoint, &next))
        return -EAGAIN;
    sized_write(event, &next, sizeof(next));
    return 0;
}

int urds_counters(struct urds_endpoint *endpoint, uint64_t *values, unsigned count)
{
    uint64_t all[URDS_COUNTERS];
    int result = check_endpoint(endpoint, __func__);

    if (result)
        return result;
    if (!values && count)
        return refuse_null(__func__, "an array for the values");
    endpoint->ops->counters(endpoint, all);
    count = min_u32(count, URDS_COUNTERS);
    for (unsigned i = 0; i < count; i++)
        values[i] = all[i];
    return (int)count;
}

int urds_serves(struct urds_endpoint *endpoint, enum urds_transport transport)
{
    return check_endpoint(endpoint, __func__)
               ?: (endpoint->ops->serves && endpoint->ops->serves(endpoint, transport));
}

int urds_link_capacity(struct urds_endpoint *endpoint, uint64_t locked_limit)
{
    int result = check_endpoint(endpoint, __func__);

    if (result)
        return result;
    return endpoint->ops->link_capacity ? endpoint->ops->link_capacity(endpoint, locked_limit)
                                        : backend_refuse_link_capacity();
}

int urds_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
              struct urds_link_info *info)
{
    struct urds_link_info found;
    int result = check_endpoint(endpoint, __func__) ?: check_peer(peer, __func__)
                     ?: sized_check(info, "urds_link_info")
                     ?: endpoint->ops->link(endpoint, peer, &found);

    if (!result)
        sized_write(info, &found, sizeof(found));
    return result;
}
