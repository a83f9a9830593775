#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "tests/preload/transcript/transcript.h"

socklen_t length_of(const union address *address)
{
    return address->any.sa_family == AF_INET6 ? sizeof(address->v6) : sizeof(address->v4);
}

/* The port is at the same place in both families. */
union address fresh_address(bool is_ipv6)
{
    static uint16_t port = 20000;
    union address address = host_addresses[is_ipv6];

    do
        address.v4.sin_port = htons(++port);
    while (slot_at(&address));
    return address;
}

static union address parsed(const char *text)
{
    union address address = fresh_address(strchr(text, ':'));

    inet_pton(address.any.sa_family, text,
              strchr(text, ':') ? (void *)&address.v6.sin6_addr : (void *)&address.v4.sin_addr);
    return address;
}

static union address mapped(const union address *ipv4)
{
    union address address = parsed("::ffff:0.0.0.0");

    address.v6.sin6_addr.s6_addr32[3] = ipv4->v4.sin_addr.s_addr;
    address.v6.sin6_port = ipv4->v4.sin_port;
    return address;
}

static const char *spoil(union address *address, socklen_t *length)
{
    static const char *const refused[] = {
        "0.0.0.0", "255.255.255.255", "224.0.0.1", "::", "ff02::1", "fe80::1", "::ffff:0.0.0.0"};
    unsigned way = below(10);

    if (way == 7) {
        address->any.sa_family = AF_UNIX;
        return "another family";
    }
    if (way > 7) {
        *length = way == 8 ? *length - 1 : 1;
        return way == 8 ? "too short" : "one byte";
    }
    *address = parsed(refused[way]);
    *length = length_of(address);
    return refused[way];
}

const char *pick_address(union address *address, socklen_t *length, bool prefers_bound)
{
    static char name[32];
    struct slot *slot = &slots[below(SLOTS)];
    bool is_taken = below(10) < (prefers_bound ? 9 : 1) && slot->is_bound;
    unsigned form = below(10);

    *address = is_taken ? slot->name : fresh_address(!below(5));
    snprintf(name, sizeof(name), is_taken ? "s%d" : "fresh IPv%d",
             is_taken                            ? (int)(slot - slots)
             : address->any.sa_family == AF_INET ? 4
                                                 : 6);
    if (form == 0 && address->any.sa_family == AF_INET) {
        *address = mapped(address);
        strncat(name, " mapped", 8);
    }
    *length = form == 1 ? sizeof(struct sockaddr_storage) : length_of(address);
    if (form != 2)
        return name;
    return spoil(address, length);
}

static bool is_ipv4(const union address *address)
{
    return address->any.sa_family == AF_INET || IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr);
}

struct slot *slot_at(const union address *address)
{
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->is_bound && slot->name.v4.sin_port == address->v4.sin_port &&
            is_ipv4(&slot->name) == is_ipv4(address))
            return slot;
    return NULL;
}

void print_address(const union address *address, socklen_t length)
{
    const struct slot *slot = slot_at(address);

    printf(", address of %u bytes", length);
    if (length)
        printf(" in family %d", address->any.sa_family);
    if (length && slot)
        printf(" %s s%d", memcmp(address, &slot->name, length) ? "begins like" : "is",
               (int)(slot - slots));
}
