/* Failures that more than one back end detects. The engine has its own words for a full table of
 * peers, because a flush frees no place there. */
#include <errno.h>

#include "rds/backend/backend.h"
#include "rds/base/error.h"

int backend_refuse_commit(size_t length)
{
    return explain(-EINVAL,
                   "there is no active reservation of %zu bytes; call urds_send_reserve first",
                   length);
}

int backend_refuse_new_peer(const struct urds_addr *peer, uint32_t peer_count)
{
    char name[URDS_ADDR_TEXT];

    return explain(-ENOBUFS,
                   "cannot add peer %s, because the endpoint is busy with %u others; raise "
                   "max_peers, or wait for some of them with urds_flush",
                   urds_addr_text(peer, name), peer_count);
}

int backend_refuse_foreign_region(void)
{
    return explain(-EINVAL, "the region was registered with another endpoint");
}

int backend_refuse_busy_region(uint32_t users)
{
    return explain(-EBUSY,
                   "the region holds %u buffers of transfers that have not ended; wait for their "
                   "notices",
                   users);
}

int backend_refuse_link_capacity(void)
{
    return explain(-EOPNOTSUPP, "urds_link_capacity counts an endpoint's own verbs links, and this "
                                "endpoint has none; open one on an RDMA address");
}
