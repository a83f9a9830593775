#include "common/measure/port_list.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/fabric/addresses.h"

#define PORT_LIST_REPLY "uRDSports!......"

struct wire_entry {
    struct in6_addr ip;
    char name[PORT_NAME_TEXT];
};

static_assert(sizeof(struct wire_entry) == PORT_LIST_ENTRY_BYTES, "the entry has no padding");

bool port_list_is_request(const void *message, size_t length)
{
    return length == PORT_LIST_HEADER_BYTES && memcmp(message, PORT_LIST_REQUEST, length) == 0;
}

static bool is_listed(const struct local_address *address, const struct in6_addr *only)
{
    return address->port && !address->port->unsupported && address_is_usable(address) &&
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
