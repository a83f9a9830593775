#include "common/topology/placement.h"

#include <stdlib.h>
#include <string.h>

#include "common/topology/path.h"

/* A name that so many ports share, as an adapter's default description is, is no host's. */
#define MAX_PORTS_OF_NAME 256U

struct placement {
    const struct topology *topology;
    uint32_t *by_name, *by_guid; /* the hosts' ports that are on a switch */
    size_t count;
};

struct name_span {
    const char *text;
    size_t length;
};

/* A description is the host's name and then the adapter's. */
static struct name_span first_word(const char *text)
{
    return (struct name_span){text, strcspn(text, " ")};
}

static struct name_span without_domain(struct name_span name)
{
    size_t length = strcspn(name.text, ". ");
    bool is_address =
        strspn(name.text, "0123456789") == length || memchr(name.text, ':', name.length);
    return (struct name_span){name.text, is_address ? name.length : length};
}

static int compare_spans(struct name_span a, struct name_span b)
{
    return strncasecmp(a.text, b.text, a.length < b.length ? a.length : b.length)
               ?: (a.length > b.length) - (a.length < b.length);
}

static struct name_span host_of(const struct topology *topology, uint32_t port)
{
    return first_word(topology_node_of(topology, port)->name);
}

static int by_name(const void *first, const void *second, void *topology)
{
    return compare_spans(without_domain(host_of(topology, *(const uint32_t *)first)),
                         without_domain(host_of(topology, *(const uint32_t *)second)));
}

static int by_guid(const void *first, const void *second, void *context)
{
    const struct topology_port *ports = ((const struct topology *)context)->ports;
    uint64_t a = ports[*(const uint32_t *)first].guid, b = ports[*(const uint32_t *)second].guid;
    return (a > b) - (a < b);
}

struct placement *placement_open(const struct topology *topology)
{
    size_t room = topology->port_count;
    struct placement *placement = malloc(sizeof(*placement) + 2 * room * sizeof(uint32_t));
    if (!placement)
        return NULL;
    uint32_t *lists = (uint32_t *)(placement + 1);
    *placement = (struct placement){topology, lists, lists + room, 0};
    for (uint32_t port = 0; port < topology->port_count; port++)
        if (topology_node_of(topology, port)->kind == TOPOLOGY_HOST &&
            path_first_switch(topology, port) != TOPOLOGY_NONE)
            lists[placement->count++] = port;
    memcpy(placement->by_guid, lists, placement->count * sizeof(*lists));
    qsort_r(placement->by_name, placement->count, sizeof(*lists), by_name, (void *)topology);
    qsort_r(placement->by_guid, placement->count, sizeof(*lists), by_guid, (void *)topology);
    return placement;
}

void placement_close(struct placement *placement)
{
    free(placement);
}

const struct topology *placement_topology(const struct placement *placement)
{
    return placement->topology;
}

static uint64_t guid_at(const struct placement *placement, size_t place)
{
    return place < placement->count ? placement->topology->ports[placement->by_guid[place]].guid
                                    : 0;
}

static uint32_t find_guid(const struct placement *placement, uint64_t guid)
{
    size_t low = 0;
    for (size_t high = placement->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (guid_at(placement, middle) < guid)
            low = middle + 1;
        else
            high = middle;
    }
    return guid && guid_at(placement, low) == guid && guid_at(placement, low + 1) != guid
               ? placement->by_guid[low]
               : TOPOLOGY_NONE;
}

static int compare_at(const struct placement *placement, size_t place, struct name_span name)
{
    return place < placement->count
               ? compare_spans(
                     without_domain(host_of(placement->topology, placement->by_name[place])),
                     without_domain(name))
               : 1;
}

static bool names_device(const char *description, const char *port_name)
{
    const char *rest = description + first_word(description).length;
    return port_name && port_name[0] &&
           compare_spans(first_word(rest + strspn(rest, " ")),
                         (struct name_span){port_name, strcspn(port_name, ":")}) == 0;
}

/* How well a port with the host's short name fits, or 0 if it cannot be the one. A port whose GUID
 * is not the wanted one must be of the wanted device, which was then replaced. */
static unsigned fit_of(const struct topology *topology, uint32_t port, struct name_span name,
                       const struct host_port *wanted)
{
    struct name_span own = host_of(topology, port);
    const char *colon = wanted->name ? strrchr(wanted->name, ':') : NULL;
    bool same_name = compare_spans(own, name) == 0;
    bool same_device = names_device(own.text, wanted->name);
    bool same_number = colon && strtoul(colon + 1, NULL, 10) == topology->ports[port].number;
    if ((!same_name && own.length > without_domain(own).length &&
         name.length > without_domain(name).length) ||
        (topology->ports[port].guid &&
         (wanted->is_ethernet || (wanted->guid && !(same_device && same_number)))))
        return 0;
    return 1U + 4U * same_name + 2U * same_device + (same_device && same_number);
}

static uint32_t find_name(const struct placement *placement, struct name_span name,
                          const struct host_port *wanted)
{
    uint32_t found = TOPOLOGY_NONE;
    unsigned best = 0;
    size_t low = 0;
    for (size_t high = placement->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_at(placement, middle, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (compare_at(placement, low + MAX_PORTS_OF_NAME, name) == 0)
        return TOPOLOGY_NONE;
    for (; compare_at(placement, low, name) == 0; low++) {
        unsigned fit = fit_of(placement->topology, placement->by_name[low], name, wanted);
        if (fit && fit >= best)
            found = fit > best ? placement->by_name[low] : TOPOLOGY_NONE;
        best = fit > best ? fit : best;
    }
    return found;
}

/* The name of a host's IPoIB interface is often its own, with "-ib" and perhaps a number after it.
 */
static bool strip_interface(const char *host, char own[TOPOLOGY_NAME_TEXT])
{
    size_t length = without_domain(first_word(host)).length;
    while (length && host[length - 1] >= '0' && host[length - 1] <= '9')
        length--;
    if (length <= 3 || length >= TOPOLOGY_NAME_TEXT ||
        strncasecmp(host + length - 3, "-ib", 3) != 0)
        return false;
    memcpy(own, host, length - 3);
    own[length - 3] = '\0';
    return true;
}

uint32_t placement_find(const struct placement *placement, const struct host_port *wanted)
{
    char own[TOPOLOGY_NAME_TEXT];
    uint32_t port = wanted->is_ethernet ? TOPOLOGY_NONE : find_guid(placement, wanted->guid);
    if (port == TOPOLOGY_NONE)
        port = find_name(placement, first_word(wanted->host), wanted);
    if (port == TOPOLOGY_NONE && strip_interface(wanted->host, own))
        port = find_name(placement, first_word(own), wanted);
    return port;
}
