#include "common/fabric/ethernet.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/fabric/interfaces.h"

/* The kernel writes as many statistics as the device has at that moment, whatever room there is,
 * and a change of its queues can add thousands between two calls. Unwritten pages cost nothing. */
#define ROOM_FOR_MORE 65536U

struct ethtool_reader {
    int fd;
    const char *interface;
    bool is_member; /* of a bond */
};

static bool ask(const struct ethtool_reader *reader, void *request)
{
    struct ifreq interface = {.ifr_data = request};

    snprintf(interface.ifr_name, sizeof(interface.ifr_name), "%s", reader->interface);
    return ioctl(reader->fd, SIOCETHTOOL, &interface) == 0;
}

static int add_counter(const struct ethtool_reader *reader, struct port *port, const uint8_t *raw,
                       uint64_t value)
{
    char name[ETH_GSTRING_LEN + 1];

    text_safe(name, sizeof(name), (const char *)raw, ETH_GSTRING_LEN);
    struct port_counter counter = counter_make(COUNTER_ETHTOOL, name, value);
    if (reader->is_member)
        snprintf(counter.name, sizeof(counter.name), "%s/%s", reader->interface, name);
    if (counter.meaning->kind == COUNTER_OTHER || port_same_counter(port, &counter))
        return 0;
    return port_add_counter(port, &counter);
}

static int add_statistics(const struct ethtool_reader *reader, struct port *port)
{
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};

    if (!ask(reader, &driver) || !driver.n_stats)
        return 0;
    size_t room = (size_t)driver.n_stats + ROOM_FOR_MORE;
    struct ethtool_gstrings *names = calloc(1, sizeof(*names) + room * ETH_GSTRING_LEN);
    struct ethtool_stats *values = calloc(1, sizeof(*values) + room * sizeof(values->data[0]));
    int error = names && values ? 0 : -ENOMEM;
    if (!error) {
        names->cmd = ETHTOOL_GSTRINGS;
        names->string_set = ETH_SS_STATS;
        values->cmd = ETHTOOL_GSTATS;
        bool read = ask(reader, names) && ask(reader, values) && names->len == values->n_stats;
        for (size_t i = 0; read && !error && i < names->len; i++)
            error = add_counter(reader, port, &names->data[i * ETH_GSTRING_LEN], values->data[i]);
    }
    free(names);
    free(values);
    return error;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(a, b);
}

int ethernet_add_counters(struct port *port)
{
    if (!port_is_ethernet(port))
        return 0;
    struct interface_list bases = interface_bases(port->interface);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), error = 0;
    if (fd < 0)
        return 0;
    qsort(bases.names, bases.count, sizeof(bases.names[0]), by_name);
    for (size_t i = 0; !error && i < bases.count; i++)
        error = add_statistics(&(struct ethtool_reader){fd, bases.names[i], bases.count > 1}, port);
    close(fd);
    return error;
}
