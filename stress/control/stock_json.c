#include "stress/control/stock_json.h"

#include <arpa/inet.h>

#include "common/output/json_read.h"
#include "common/output/jsonl.h"

static void add_address(struct json_object *document, const char *ipv4_key, const char *ipv6_key,
                        const struct urds_addr *addr)
{
    char text[INET6_ADDRSTRLEN];
    bool ipv4 = urds_addr_is_ipv4(addr);
    jsonl_add_int(document, ipv4_key, ipv4 ? (int32_t)ntohl(addr->ip.s6_addr32[3]) : 0);
    jsonl_add_string(document, ipv6_key,
                     inet_ntop(AF_INET6, ipv4 ? &in6addr_any : &addr->ip, text, sizeof(text)));
}

struct json_object *stock_json_write(const struct stock_block *block, bool active)
{
    const struct plan *plan = &block->plan;
    struct json_object *document = json_object_new_object();
    jsonl_add_string(document, "version", BLOCK_STOCK_VERSION);
    /* Stock reads every number as a signed one of 32 bits. */
    for (const struct block_field *field = block_fields; field->key; field++) {
        const uint64_t *value = (const uint64_t *)((const char *)plan + field->member);
        jsonl_add_int(document, field->key, (int32_t)(*value));
    }
    add_address(document, "send_addr", "send_addr6", active ? &block->passive : &block->active);
    add_address(document, "receive_addr", "receive_addr6",
                active ? &block->active : &block->passive);
    jsonl_add_int(document, "addr_scope_id ", 0); /* stock's key ends in a space */
    jsonl_add_int(document, "suppress_warnings", BLOCK_MARK_STOCK);
    jsonl_add_int(document, "disable_inq", !plan->no_inq); /* stock inverts this value */
    jsonl_add_int(document, "always_bursty", plan->bursty != 0);
    jsonl_add_int(document, "sync_always_bursty", plan->bursts_in_step != 0);
    return document;
}

void stock_json_read(struct json_object *document, struct plan *plan)
{
    if (value_at(document, "disable_inq"))
        plan->no_inq = !flag_at(document, "disable_inq");
    if (value_at(document, "sync_always_bursty"))
        plan->bursts_in_step = flag_at(document, "sync_always_bursty");
    if (value_at(document, "always_bursty"))
        plan->bursty = flag_at(document, "always_bursty");
    plan->bursty |= plan->bursts_in_step;
}
