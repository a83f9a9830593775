#include "common/paths/flow.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/output/jsonl.h"

#define MAX_FIGURE (UINT64_C(1) << 48)
#define ALL_PERIODS ((1U << FLOW_PERIODS) - 1)

static const struct field flow_fields[] = {
    {"lane", offsetof(struct flow, subnet), UINT16_MAX},
    {"to", offsetof(struct flow, to), UINT16_MAX},
    {"source_port", offsetof(struct flow, source_port), UINT16_MAX},
    {"sent", offsetof(struct flow, sent), MAX_FIGURE},
    {"received", offsetof(struct flow, received), MAX_FIGURE},
    {"outbound", offsetof(struct flow, outbound.count), MAX_FIGURE},
    {"outbound_periods", offsetof(struct flow, outbound.periods), ALL_PERIODS},
    {"inbound", offsetof(struct flow, inbound.count), MAX_FIGURE},
    {"inbound_periods", offsetof(struct flow, inbound.periods), ALL_PERIODS},
    {"p50_ns", offsetof(struct flow, p50_ns), MAX_FIGURE},
    {"p99_ns", offsetof(struct flow, p99_ns), MAX_FIGURE},
    {0},
};

/* In the order of enum hop_check. */
static const char check_letters[] = "ucl";

bool flows_put(struct flows *flows, size_t index, const struct flow *flow)
{
    if (index > flows->count)
        return false;
    if (index == flows->count) {
        struct flow *grown = array_grow(flows->of, index, SIZE_MAX, sizeof(*grown));
        if (!grown)
            return false;
        flows->of = grown;
    }
    flows->count += index == flows->count;
    flows->of[index] = *flow;
    return true;
}

bool flows_add_all(struct flows *into, const struct flows *from)
{
    for (size_t i = 0; i < from->count; i++)
        if (!flows_put(into, into->count, &from->of[i]))
            return false;
    return true;
}

void flows_free(struct flows *flows)
{
    free(flows->of);
    *flows = (struct flows){0};
}

bool flow_is_traced_in_full(const struct flow *flow)
{
    for (unsigned hop = 0; hop < flow->hop_count; hop++)
        if (!hop_is_known(&flow->hops[hop]))
            return false;
    return flow->is_traced;
}

const char *hop_text(const struct in6_addr *address, char text[URDS_ADDR_TEXT])
{
    return IN6_IS_ADDR_UNSPECIFIED(address)
               ? "*"
               : urds_addr_host(&(struct urds_addr){.ip = *address}, text);
}

const char *flow_hops_text(const struct flow *flow, char text[FLOW_HOPS_TEXT])
{
    char hop[URDS_ADDR_TEXT];
    size_t length = 0;
    snprintf(text, FLOW_HOPS_TEXT, "%s", flow->is_traced ? "no router" : "not traced");
    for (unsigned i = 0; i < flow->hop_count; i++)
        length += (size_t)snprintf(text + length, FLOW_HOPS_TEXT - length, "%s%s", i ? " " : "",
                                   hop_text(&flow->hops[i].address, hop));
    return text;
}

/* A channel allows too little nesting for an array of hops, so they travel as one string. Each is
 * the letter of its check, its address and a space. */
void flow_write(struct json_object *object, const struct flow *flow)
{
    char hops[FLOW_MAX_HOPS * (INET6_ADDRSTRLEN + 2)], address[INET6_ADDRSTRLEN];
    size_t length = 0;
    fields_add(object, flow_fields, flow);
    jsonl_add_bool(object, "traced", flow->is_traced);
    for (const struct flow_hop *hop = flow->hops; hop < flow->hops + flow->hop_count; hop++)
        length += (size_t)snprintf(hops + length, sizeof(hops) - length, "%c%s ",
                                   check_letters[hop->check],
                                   inet_ntop(AF_INET6, &hop->address, address, sizeof(address)));
    if (length)
        jsonl_add_string(object, "hops", hops);
}

static bool read_hops(struct flow *flow, const char *text)
{
    for (const char *end; *text; text = end + 1) {
        char address[INET6_ADDRSTRLEN] = "";
        const char *letter = strchr(check_letters, *text++);
        end = strchr(text, ' ');
        if (!letter || !end || end - text >= INET6_ADDRSTRLEN || flow->hop_count == FLOW_MAX_HOPS)
            return false;
        memcpy(address, text, (size_t)(end - text));
        struct flow_hop *hop = &flow->hops[flow->hop_count++];
        hop->check = (enum hop_check)(letter - check_letters);
        if (inet_pton(AF_INET6, address, &hop->address) != 1)
            return false;
    }
    return flow->is_traced || !flow->hop_count;
}

bool flow_read(struct json_object *object, struct flow *flow, struct verdict *why)
{
    *flow = (struct flow){.is_traced = flag_at(object, "traced")};
    if (!fields_read(object, flow_fields, flow, why))
        return false;
    if (flow->received + flow->outbound.count + flow->inbound.count > flow->sent)
        return field_is_bad(why, "sent");
    return read_hops(flow, string_at(object, "hops")) || field_is_bad(why, "hops");
}
