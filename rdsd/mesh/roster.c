#include "rdsd/mesh/roster.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "common/fabric/names.h"

int roster_read(struct roster *roster, const char *path, char error[HOSTS_ERROR_TEXT])
{
    *roster = (struct roster){0};
    int result = hosts_read(path, &roster->ring, error, HOSTS_ERROR_TEXT);
    if (result == 0)
        ring_sort(&roster->ring);
    return result;
}

static const char *short_host_name(char name[MESH_NAME_TEXT])
{
    memset(name, 0, MESH_NAME_TEXT);
    gethostname(name, MESH_NAME_TEXT - 1);
    *strchrnul(name, '.') = '\0';
    return name;
}

static bool is_numeric(const char *name)
{
    struct in_addr ignored;
    return strchr(name, ':') || inet_pton(AF_INET, name, &ignored) == 1;
}

/* On node1, "node1-ib" is likely to be this host, and "node10" is not. */
static bool is_likely(const char *name, const char *own)
{
    size_t length = strlen(own);
    return is_numeric(name) ||
           (strncasecmp(name, own, length) == 0 && !isdigit((unsigned char)name[length]));
}

static bool is_own(const struct urds_addr *address, const char *name,
                   const struct local_addresses *addresses, const struct mesh_settings *settings)
{
    if (!IN6_IS_ADDR_UNSPECIFIED(&settings->address.ip))
        return IN6_ARE_ADDR_EQUAL(&address->ip, &settings->address.ip);
    for (size_t i = 0; i < addresses->count; i++)
        if (IN6_ARE_ADDR_EQUAL(&address->ip, &addresses->list[i].address.ip))
            return true;
    /* Debian gives a host's own name the address 127.0.1.1, which no interface lists. */
    return !is_numeric(name) && urds_addr_is_local(address);
}

static void search(struct roster *roster, const struct local_addresses *addresses,
                   const struct mesh_shared *shared, bool likely)
{
    char own[MESH_NAME_TEXT];
    struct name_addresses found, first = {0};
    short_host_name(own);
    for (size_t i = 0;
         i < roster->ring.count && roster->own_count < MESH_MAX_PORTS && !shared->must_stop; i++) {
        const char *name = roster->ring.names[i];
        if (is_likely(name, own) != likely || name_look_up(name, &found))
            continue;
        if (!is_own(&found.of[0], name, addresses, &shared->settings) &&
            !is_own(&found.of[found.count - 1], name, addresses, &shared->settings))
            continue;
        if (!roster->own_count)
            first = found;
        roster->names_ports |= !IN6_ARE_ADDR_EQUAL(&first.of[0].ip, &found.of[0].ip);
        roster->own[roster->own_count++] = i;
    }
}

/* If every node looked up every name, a large cluster would swamp its name server at boot. */
void roster_find_self(struct roster *roster, const struct local_addresses *addresses,
                      const struct mesh_shared *shared)
{
    search(roster, addresses, shared, true);
    if (!roster->own_count)
        search(roster, addresses, shared, false);
}

size_t roster_starts(const struct roster *roster, size_t starts[MESH_MAX_PORTS])
{
    char own[MESH_NAME_TEXT];
    memcpy(starts, roster->own, sizeof(roster->own));
    if (!roster->own_count)
        starts[0] = ring_place(&roster->ring, short_host_name(own));
    return roster->own_count ?: 1;
}

static bool is_own_entry(const struct roster *roster, size_t index)
{
    for (size_t i = 0; i < roster->own_count; i++)
        if (roster->own[i] == index)
            return true;
    return false;
}

bool roster_peer(const struct roster *roster, size_t start, uint64_t step, size_t *peer)
{
    size_t count = roster->ring.count;
    if (roster->own_count == count)
        return false;
    /* A host that is not listed has no entry to pass over. */
    *peer =
        roster->own_count ? ring_step(count, start, step) : (size_t)((start + 1 + step) % count);
    while (is_own_entry(roster, *peer))
        *peer = (*peer + 1) % count;
    return true;
}
