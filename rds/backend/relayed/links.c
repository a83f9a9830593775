/* The operations on links. The links are the gateway's, so each operation is a call to it. */
#include "rds/backend/relayed/endpoint.h"
#include "rds/base/addr.h"

/* The gateway learns a slot's new address from its first message. Until then, the slot would lead
 * the gateway to the previous address. */
static struct relay_call call_about(const struct destination *known, enum relay_opcode opcode,
                                    const struct urds_addr *peer)
{
    return (struct relay_call){
        .opcode = opcode, .addr = *peer, .flow = known && known->sent ? known->slot : RELAY_FLOWS};
}

int relayed_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    const struct destination *known = destination_find(client, peer);

    if (client->reserved_for == known)
        client->reserved_for = NULL;
    if (!known || !destination_outstanding(client, known))
        return 0;
    return relayed_call(client, call_about(known, RELAY_CANCEL, peer), NULL);
}

int relayed_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    static const struct urds_addr every_peer = {0};

    if (peer && !addr_names_one_host(peer))
        return 0;

    int result = relayed_call(relayed_of(endpoint),
                              call_about(NULL, RELAY_RESET, peer ?: &every_peer), NULL);

    return result == -ECONNRESET ? 0 : result; /* with no gateway, no link is up */
}

int relayed_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
                 struct urds_link_info *info)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    const struct destination *known = destination_find(client, peer);
    struct relay_reply reply;
    int result = destination_check(client, peer)
                     ?: relayed_call(client, call_about(known, RELAY_LINK, peer), &reply);

    if (result == -ECONNRESET)
        *info =
            (struct urds_link_info){.state = URDS_LINK_DOWN,
                                    .reason = URDS_REASON_DISCONNECTED,
                                    .path = client->path,
                                    .queued = known ? destination_outstanding(client, known) : 0};
    else if (result)
        return result;
    else
        *info = relay_reply_link(&reply);
    info->path.device[sizeof(info->path.device) - 1] = '\0';
    info->local = endpoint->attr.local;
    info->peer = *peer;
    info->sent = known ? known->sent : 0;
    info->sent_bytes = known ? known->sent_bytes : 0;
    info->received = known ? known->received : 0;
    info->received_bytes = known ? known->received_bytes : 0;
    return 0;
}
