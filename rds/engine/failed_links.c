#include "rds/engine/failed_links.h"

#include "rds/engine/receive.h"
#include "rds/engine/session.h"

/* Enough polls to reach a failed link's last frames behind the traffic of all the other links. */
#define DRAIN_POLLS 512

void failed_links_close(struct engine *engine)
{
    if (cds_list_empty(&engine->failing))
        return;
    receive_drain(engine, DRAIN_POLLS);
    while (!cds_list_empty(&engine->failing))
        session_end_link(cds_list_first_entry(&engine->failing, struct peer, failing));
}

void links_close_failed(struct transport *transport)
{
    failed_links_close(transport->engine);
}
