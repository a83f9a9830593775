#include "stress/pool/kernel_reset.h"

#include <err.h>
#include <errno.h>
#include <urds_inspect.h>

#include "stress/plan/address.h"

struct connection_search {
    const struct reset_settings *options;
    int result; /* as kernel_reset_connections returns it */
};

static bool is_wanted(const struct reset_settings *options, const struct urds_kernel_row *row)
{
    return address_same_host(&row->peer, &options->peer) &&
           (address_is_any(&options->local) || address_same_host(&row->local, &options->local)) &&
           (!row->connection.has_tos || row->tos == options->tos);
}

static void reset_if_wanted(const struct urds_kernel_row *row, void *context)
{
    struct connection_search *search = context;
    const struct reset_settings *options = search->options;
    if (search->result < 0 || !is_wanted(options, row))
        return;
    struct urds_attr attr = {.size = sizeof(attr),
                             .transport = URDS_TRANSPORT_KERNEL,
                             .local = address_with_port(&row->local, 0),
                             .tos = (uint32_t)options->tos};
    struct urds_endpoint *endpoint = NULL;
    int result = urds_open(&endpoint, &attr);
    if (result == 0)
        result = urds_reset(endpoint, &row->peer);
    if (result < 0)
        warnx("cannot reset the kernel's connection to %s: %s", options->peer_name,
              urds_last_error());
    urds_close(endpoint);
    search->result = result < 0 ? result : search->result + 1;
}

int kernel_reset_connections(const struct reset_settings *options)
{
    struct connection_search search = {.options = options};
    int result = urds_kernel_visit(URDS_KERNEL_CONNECTIONS, !urds_addr_is_ipv4(&options->peer),
                                   reset_if_wanted, &search);
    if (result >= 0 || result == -EAFNOSUPPORT)
        return search.result;
    warnx("cannot list the kernel's connections: %s", urds_last_error());
    return result;
}
