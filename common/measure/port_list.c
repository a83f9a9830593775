#include "common/measure/port_list.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/fabric/routes.h"

#define PORT_LIST_REPLY "uRDSports!......"

/* The reasons to prefer a pair of addresses. Each outweighs all those after it, and the last of all
 * is the number of leading bits that the two have in common. */
enum {
    MERIT_SAME_SUBNET = 1 << 11,
    MERIT_SAME_PORT_NAME = 1 << 10,
    MERIT_IPV4 = 1 << 9,
    MERIT_REACHABLE = 1 << 8,
};

struct wire_entry {
    struct in6_addr ip;
    char name[PORT_NAME_TEXT];
};

static_assert(sizeof(struct wire_entry) == PORT_LIST_ENTRY_BYTES, "the entry has no padding");

bool port_list_is_request(const void *message, size_t length)
{
    return length == PORT_LIST_HEADER_BYTES && memcmp(message, PORT_LIST_REQUEST, length) == 0;
}

bool port_list_can_use(const struct local_address *address)
{
    return address->port && !address->port->unsupported && address_is_usable(address);
}

static bool is_listed(const struct local_address *address, const struct in6_addr *only)
{
    return port_list_can_use(address) &&
           (IN6_IS_ADDR_UNSPECIFIED(only) || IN6_ARE_ADDR_EQUAL(only, &address->address.ip));
}

size_t port_list_write(unsigned char reply[PORT_LIST_MAX_BYTES], const struct in6_addr *only)
{
    struct ports ports;
    struct local_addresses addresses = {0};
    size_t length = PORT_LIST_HEADER_BYTES;
    memcpy(reply, PORT_LIST_REPLY, length);
    if (ports_read(&ports, PORT_LINK) < 0)
        return length;
    addresses_read(&addresses, &ports);
    for (size_t i = 0; i < addresses.count && length < PORT_LIST_MAX_BYTES; i++) {
        const struct local_address *each = &addresses.list[i];
        if (!is_listed(each, only))
            continue;
        struct wire_entry entry = {.ip = each->address.ip};
        port_list_name(each->port, entry.name);
        memcpy(reply + length, &entry, sizeof(entry));
        length += sizeof(entry);
    }
    addresses_free(&addresses);
    ports_free(&ports);
    return length;
}

const char *port_list_name(const struct port *port, char name[PORT_NAME_TEXT])
{
    snprintf(name, PORT_NAME_TEXT, "%.36s:%u", port->device, port->number);
    return name;
}

int port_list_read(struct listed_port ports[PORT_LIST_MAX], const void *message, size_t length)
{
    if (length < PORT_LIST_HEADER_BYTES || length > PORT_LIST_MAX_BYTES ||
        (length - PORT_LIST_HEADER_BYTES) % PORT_LIST_ENTRY_BYTES ||
        memcmp(message, PORT_LIST_REPLY, PORT_LIST_HEADER_BYTES) != 0)
        return -1;
    int count = 0;
    for (size_t at = PORT_LIST_HEADER_BYTES; at < length; at += PORT_LIST_ENTRY_BYTES, count++) {
        struct wire_entry entry;
        memcpy(&entry, (const char *)message + at, sizeof(entry));
        ports[count] = (struct listed_port){.address.ip = entry.ip};
        text_safe(ports[count].name, PORT_NAME_TEXT, entry.name, sizeof(entry.name));
    }
    return count;
}

/* Returns 0 if traffic from that local port cannot reach the remote address. */
static unsigned merit_of(const struct local_address *local, const struct listed_port *remote)
{
    char name[PORT_NAME_TEXT], interface[IF_NAMESIZE];
    bool is_ipv4 = urds_addr_is_ipv4(&remote->address);
    if (!port_list_can_use(local) || (bool)urds_addr_is_ipv4(&local->address) != is_ipv4)
        return 0;
    bool is_on_subnet = address_is_in_subnet(&remote->address, &local->address, local->prefix);
    if (!is_on_subnet && (route_find_exit(&local->address, &remote->address, interface) < 0 ||
                          strcmp(interface, local->interface) != 0))
        return 0;
    return MERIT_REACHABLE + (is_on_subnet ? MERIT_SAME_SUBNET : 0U) + (is_ipv4 ? MERIT_IPV4 : 0U) +
           (strcmp(port_list_name(local->port, name), remote->name) ? 0U : MERIT_SAME_PORT_NAME) +
           address_common_bits(&local->address, &remote->address);
}

bool port_list_is_first(const struct listed_port *ports, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(ports[i].name, ports[index].name) == 0)
            return false;
    return true;
}

const struct listed_port *port_list_pair(const struct listed_port *ports, size_t count,
                                         const struct local_addresses *addresses,
                                         const struct local_address **source)
{
    const struct listed_port *remote = ports;
    unsigned best = 0;
    *source = NULL;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(ports[i].name, ports[0].name) != 0)
            continue;
        for (size_t j = 0; j < addresses->count; j++) {
            unsigned merit = merit_of(&addresses->list[j], &ports[i]);
            if (merit > best) {
                best = merit;
                remote = &ports[i];
                *source = &addresses->list[j];
            }
        }
    }
    return remote;
}
