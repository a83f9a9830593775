#include "stress/cluster/node_ports.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/fabric/routes.h"
#include "common/output/json_read.h"
#include "stress/plan/address.h"

struct port_list {
    struct node_port *of;
    size_t count;
};

static struct node_port describe(const struct port *port)
{
    struct node_port described = {
        .number = port->number,
        .rate_mbps = (uint64_t)fmin(fmax(port_live_gbps(port) * MBPS_PER_GBPS, 0), UINT32_MAX),
        .mtu = port->mtu,
        .guid = port->guid,
        .lid = port->lid,
        .is_ethernet = port_is_ethernet(port),
        .is_down = !port_is_active(port) && port_live_gbps(port) == 0,
        .is_unsupported = port->unsupported != NULL,
    };
    snprintf(described.name, sizeof(described.name), "%s:%u", port->device, port->number);
    memcpy(described.device, port->device, sizeof(described.device));
    memcpy(described.firmware, port->firmware, sizeof(described.firmware));
    memcpy(described.model, port->model, sizeof(described.model));
    return described;
}

/* One address stands for all that a port has on a subnet: the listed one, or else the first. */
static void add_address(struct port_list *list, size_t first, const struct node_port *port,
                        const struct urds_addr *listed)
{
    for (size_t i = first; i < list->count; i++) {
        if (!node_ports_share_subnet(&list->of[i], port))
            continue;
        if (address_same_host(&port->address, listed))
            list->of[i] = *port;
        return;
    }
    if (list->count < MAX_NODE_PORTS)
        list->of[list->count++] = *port;
}

static bool has_address_in_family(const struct local_addresses *addresses, const struct port *port,
                                  const struct urds_addr *like)
{
    for (size_t i = 0; i < addresses->count; i++) {
        const struct local_address *each = &addresses->list[i];
        if (each->port == port && address_is_usable(each) &&
            urds_addr_is_ipv4(&each->address) == urds_addr_is_ipv4(like))
            return true;
    }
    return false;
}

/* A port with both families is tested once, in that of the listed address. */
static bool is_candidate(const struct local_addresses *addresses,
                         const struct local_address *address, const struct urds_addr *listed)
{
    return address->port && !address->port->unsupported && address_is_usable(address) &&
           (urds_addr_is_ipv4(&address->address) == urds_addr_is_ipv4(listed) ||
            !has_address_in_family(addresses, address->port, listed));
}

static size_t count_addresses(const struct local_addresses *addresses, const struct port *port,
                              const struct urds_addr *listed)
{
    size_t count = 0;
    for (size_t i = 0; i < addresses->count; i++)
        count += (!port || addresses->list[i].port == port) &&
                 is_candidate(addresses, &addresses->list[i], listed);
    return count;
}

static void add_port(struct port_list *list, const struct port *port,
                     const struct local_addresses *addresses, const struct urds_addr *listed)
{
    size_t first = list->count;
    for (size_t i = 0; i < addresses->count; i++) {
        const struct local_address *each = &addresses->list[i];
        if (each->port != port || !is_candidate(addresses, each, listed))
            continue;
        struct node_port found = describe(port);
        found.address = each->address;
        found.prefix = each->prefix;
        found.is_routed = route_leads_beyond(addresses, each);
        add_address(list, first, &found, listed);
    }
}

/* A host can have more virtual functions than the list has room for. Ports with no address get
 * only the room that the others leave. */
int node_ports_read(struct node_port list[MAX_NODE_PORTS], const struct urds_addr *listed)
{
    struct port_list found = {.of = list};
    struct local_addresses addresses = {0};
    struct ports ports;
    int error = ports_read(&ports, PORT_LINK | PORT_MTU) ?: addresses_read(&addresses, &ports);
    size_t spare = MAX_NODE_PORTS - MIN(count_addresses(&addresses, NULL, listed), MAX_NODE_PORTS);
    for (size_t i = 0; !error && i < ports.count; i++) {
        if (count_addresses(&addresses, &ports.list[i], listed)) {
            add_port(&found, &ports.list[i], &addresses, listed);
        } else if (spare) {
            list[found.count++] = describe(&ports.list[i]);
            spare--;
        }
    }
    addresses_free(&addresses);
    ports_free(&ports);
    return error ?: (int)found.count;
}

/* A GUID goes as text, since many readers of JSON cannot hold a number of 64 bits. */
void node_port_add_details(struct json_object *to, const struct node_port *port)
{
    char guid[24];
    snprintf(guid, sizeof(guid), "0x%016" PRIx64, port->guid);
    jsonl_add_nonzero(to, "rate_mbps", port->rate_mbps);
    jsonl_add_nonzero(to, "mtu", port->mtu);
    jsonl_add_string(to, "guid", port->guid ? guid : NULL);
    jsonl_add_nonzero(to, "lid", port->lid);
    jsonl_add_string(to, "firmware", port->firmware);
    jsonl_add_string(to, "model", port->model);
    jsonl_add_bool(to, "ethernet", port->is_ethernet);
    jsonl_add_bool(to, "down", port->is_down);
    jsonl_add_bool(to, "routed", port->is_routed);
    jsonl_add_bool(to, "unsupported", port->is_unsupported);
}

static uint64_t small_number_at(struct json_object *from, const char *key)
{
    double value = value_number(value_at(from, key), UINT32_MAX);
    return isnan(value) ? 0 : (uint64_t)value;
}

void node_port_read_details(struct node_port *port, struct json_object *from)
{
    const char *colon = strrchr(port->name, ':');
    text_safe(port->device, sizeof(port->device), port->name,
              colon ? (size_t)(colon - port->name) : SIZE_MAX);
    port->number = colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
    port->rate_mbps = small_number_at(from, "rate_mbps");
    port->mtu = small_number_at(from, "mtu");
    port->guid = strtoull(string_at(from, "guid"), NULL, 16);
    port->lid = small_number_at(from, "lid");
    text_safe(port->firmware, sizeof(port->firmware), string_at(from, "firmware"), SIZE_MAX);
    text_safe(port->model, sizeof(port->model), string_at(from, "model"), SIZE_MAX);
    port->is_ethernet = flag_at(from, "ethernet");
    port->is_down = flag_at(from, "down");
    port->is_routed = flag_at(from, "routed");
    port->is_unsupported = flag_at(from, "unsupported");
}

bool node_ports_share_subnet(const struct node_port *a, const struct node_port *b)
{
    return a->prefix == b->prefix && !address_is_any(&a->address) &&
           address_is_in_subnet(&a->address, &b->address, (unsigned)a->prefix);
}

bool node_port_is_on_device(const struct node_port *port, const char *device)
{
    size_t length = device ? strlen(device) : 0;
    return !device || (strncmp(port->name, device, length) == 0 &&
                       (!port->name[length] || port->name[length] == ':'));
}
