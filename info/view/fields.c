#include "info/view/fields.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/number.h"

void field_address(struct json_object *row, const char *key, const struct in6_addr *ip)
{
    char text[URDS_ADDR_TEXT];

    jsonl_add_string(row, key, urds_addr_host(&(struct urds_addr){.ip = *ip}, text));
}

void field_gid(struct json_object *row, const char *key, const struct in6_addr *gid)
{
    char text[INET6_ADDRSTRLEN];

    jsonl_add_string(row, key,
                     IN6_IS_ADDR_UNSPECIFIED(gid) ? NULL
                                                  : inet_ntop(AF_INET6, gid, text, sizeof(text)));
}

void field_ends(struct json_object *row, const struct urds_addr *local,
                const struct urds_addr *peer)
{
    field_address(row, "local_addr", &local->ip);
    jsonl_add_uint(row, "local_port", local->port);
    field_address(row, "remote_addr", &peer->ip);
    jsonl_add_uint(row, "remote_port", peer->port);
}

void field_owner(struct json_object *row, const struct urds_owner *owner)
{
    jsonl_add_nonzero(row, "pid", owner->pid);
    jsonl_add_string(row, "command", owner->command);
    jsonl_add_uint(row, "uid", owner->uid);
}

void field_path(struct json_object *row, const struct urds_path *path)
{
    jsonl_add_string(row, "transport", urds_transport_name(path->transport));
    jsonl_add_uint(row, "tos", path->tos);
    jsonl_add_string(row, "device", path->device);
    jsonl_add_nonzero(row, "device_port", path->port);
    jsonl_add_nonzero(row, "mtu", path->mtu);
    field_gid(row, "gid", &path->gid);
    field_gid(row, "remote_gid", &path->peer_gid);
    jsonl_add_nonzero(row, "qp", path->qp_number);
    jsonl_add_nonzero(row, "remote_qp", path->peer_qp_number);
}

void field_message(struct json_object *row, const struct urds_queued_message *message)
{
    static const char *const queues[] = {[URDS_QUEUE_RECEIVE] = "receive",
                                         [URDS_QUEUE_SEND] = "send",
                                         [URDS_QUEUE_RETRANSMIT] = "retransmit"};

    jsonl_add_string(row, "queue", queues[message->queue]);
    field_ends(row, &message->local, &message->peer);
    jsonl_add_uint(row, "tos", message->tos);
    jsonl_add_uint(row, "sequence", message->sequence);
    jsonl_add_uint(row, "bytes", message->length);
}

void field_reason(struct json_object *row, unsigned reason)
{
    jsonl_add_string(row, "reason", reason == URDS_REASON_NONE ? NULL : urds_reason_name(reason));
}

void field_time(struct json_object *row, const char *key, uint64_t ns)
{
    if (ns)
        jsonl_add_double(row, key, (double)ns / NS_PER_S);
    else
        jsonl_add_null(row, key);
}

const char *time_text(uint64_t ns, char text[TIME_TEXT])
{
    number_local_time(ns, text);
    return text;
}

const char *time_text_of_seconds(double seconds, char text[TIME_TEXT])
{
    return time_text(isnan(seconds) ? 0 : (uint64_t)(seconds * 1000) * NS_PER_MS, text);
}

int address_order(const struct urds_addr *a, const struct urds_addr *b)
{
    return memcmp(&a->ip, &b->ip, sizeof(a->ip))
               ?: number_order(a->scope_id, b->scope_id) ?: number_order(a->port, b->port);
}
