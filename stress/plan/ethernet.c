#include "stress/plan/ethernet.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/text.h"

/* The kernel writes as many as the device has at that moment, whatever room there is, and a change
 * of its queues can add thousands between two calls. Pages that are not written cost nothing. */
#define ROOM_FOR_MORE 65536U

static bool ask(int fd, const struct port *port, void *request)
{
    struct ifreq interface = {.ifr_data = request};
    memcpy(interface.ifr_name, port->interface, sizeof(interface.ifr_name));
    return ioctl(fd, SIOCETHTOOL, &interface) == 0;
}

static enum port_counter_kind kind_of(const char *name)
{
    if (strcasestr(name, "pause") || strcasestr(name, "pfc") || strcasestr(name, "xoff"))
        return PORT_COUNTER_CONGESTION;
    bool damage = strstr(name, "crc_err") || strstr(name, "fcs_err") || strstr(name, "symbol_err");
    return damage ? PORT_COUNTER_ERROR : PORT_COUNTER_OTHER;
}

static void add_counter(struct port *port, const uint8_t *name, uint64_t value)
{
    struct port_counter counter = {.value = value, .from_driver = true};
    text_safe(counter.name, sizeof(counter.name), (const char *)name, ETH_GSTRING_LEN);
    counter.kind = kind_of(counter.name);
    if (counter.kind == PORT_COUNTER_OTHER || port_same_counter(port, &counter))
        return;
    struct port_counter *grown =
        reallocarray(port->counters, port->counter_count + 1, sizeof(*grown));
    if (!grown)
        return;
    port->counters = grown;
    port->counters[port->counter_count++] = counter;
}

static void add_statistics(int fd, struct port *port, size_t room)
{
    struct ethtool_gstrings *names = calloc(1, sizeof(*names) + room * ETH_GSTRING_LEN);
    struct ethtool_stats *values = calloc(1, sizeof(*values) + room * sizeof(values->data[0]));
    if (names && values) {
        names->cmd = ETHTOOL_GSTRINGS;
        names->string_set = ETH_SS_STATS;
        values->cmd = ETHTOOL_GSTATS;
        bool read = ask(fd, port, names) && ask(fd, port, values) && names->len == values->n_stats;
        for (size_t i = 0; read && i < names->len; i++)
            add_counter(port, &names->data[i * ETH_GSTRING_LEN], values->data[i]);
    }
    free(names);
    free(values);
}

void ethernet_add_counters(struct port *port)
{
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (strcmp(port->link_layer, "Ethernet") != 0 || !port->interface[0])
        return;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    if (ask(fd, port, &driver) && driver.n_stats)
        add_statistics(fd, port, (size_t)driver.n_stats + ROOM_FOR_MORE);
    close(fd);
}
