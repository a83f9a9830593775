#include "stress/cluster/identity.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/number.h"
#include "common/fabric/names.h"
#include "stress/plan/address.h"

/* Slurm's variable comes last, because mpirun inside an allocation passes on the value of the shell
 * or daemon that started it. */
static const char *launcher_variable(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++)
        if (getenv(names[i]))
            return names[i];
    return NULL;
}

/* srun may start a step on only some of the job's nodes, so the step's list comes first. Under
 * mpirun it does not, because the step that mpirun starts for its daemons leaves out mpirun's own
 * node. */
static const char *slurm_nodes(void)
{
    bool helper_step = getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALRANKID");
    const char *step = helper_step ? NULL : getenv("SLURM_STEP_NODELIST");
    return step ? step : getenv("SLURM_JOB_NODELIST");
}

bool identity_read_hosts(const struct cluster_settings *options, struct hosts *hosts,
                         struct verdict *why)
{
    char error[HOSTS_ERROR_TEXT];
    const char *path = options->cluster.hosts_path, *nodes = slurm_nodes();
    *hosts = (struct hosts){0};
    if (!path && !nodes)
        verdict_fail(why, "a cluster run needs --hosts FILE, or a Slurm allocation");
    else if (path && hosts_read(path, hosts, error, sizeof(error)) < 0)
        verdict_fail(why, "%s", error);
    else if (!path && hosts_parse(nodes, hosts, error, sizeof(error)) < 0)
        verdict_fail(why, "cannot read Slurm's node list: %s", error);
    else if (hosts->count < 2 || hosts->count > CLUSTER_MAX_NODES)
        verdict_fail(why, "a cluster run takes 2 to %u hosts, and %s has %zu", CLUSTER_MAX_NODES,
                     path ? path : "Slurm's node list", hosts->count);
    else
        return true;
    hosts_free(hosts);
    return false;
}

static bool is_here(const struct cluster_state *cluster, size_t rank, struct urds_addr *address)
{
    struct name_addresses own;
    if (name_look_up_local(cluster->hosts.names[rank], &own))
        return false;
    *address = own.of[0];
    return !address_is_any(address) && urds_addr_is_local(address);
}

static bool take_given_rank(struct cluster_state *cluster, uint64_t rank, struct urds_addr *address,
                            struct verdict *why)
{
    if (rank >= cluster->hosts.count)
        verdict_fail(why,
                     "--rank %" PRIu64 " is past the end of the list, whose ranks are 0 to %zu",
                     rank, cluster->hosts.count - 1);
    else if (!is_here(cluster, rank, address))
        verdict_fail(why, "rank %" PRIu64 " is %s, which is not a name or address of this host",
                     rank, cluster->hosts.names[rank]);
    else
        cluster->rank = rank;
    return verdict_passed(why);
}

/* A launcher may number the nodes in another order than the list, so its rank is used only if that
 * entry of the list is this host. */
static bool take_launcher_rank(struct cluster_state *cluster, struct urds_addr *address)
{
    const char *variable = launcher_variable();
    uint64_t rank;
    if (!variable || number_parse(getenv(variable), cluster->hosts.count - 1, &rank) < 0)
        return false;
    cluster->rank = rank;
    return is_here(cluster, rank, address);
}

static bool find_own_address(struct cluster_state *cluster, struct urds_addr *address,
                             struct verdict *why)
{
    bool found = false;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        struct urds_addr listed;
        if (!is_here(cluster, rank, &listed))
            continue;
        if (found) {
            verdict_fail(why, "both %s and %s are this host: list it once, or give --rank",
                         cluster->hosts.names[cluster->rank], cluster->hosts.names[rank]);
            return false;
        }
        found = true;
        cluster->rank = rank;
        *address = listed;
    }
    if (!found)
        verdict_fail(why,
                     "none of the %zu hosts in the list is this one: compare `getent hosts` for "
                     "its name with `ip address`",
                     cluster->hosts.count);
    return found;
}

/* All ranks must use one address family. If this host's name has both, a name in the list that has
 * only one decides. */
static void choose_family(const struct cluster_state *cluster, struct urds_addr *address)
{
    struct name_addresses own, other;
    name_look_up_local(cluster->hosts.names[cluster->rank], &own);
    for (size_t rank = 0; own.count == 2 && rank < cluster->hosts.count; rank++) {
        name_look_up(cluster->hosts.names[rank], &other);
        if (other.count == 1) {
            *address = *name_in_family(&own, &other.of[0]);
            return;
        }
    }
}

bool identity_resolve(const struct cluster_state *cluster, size_t rank, const struct urds_addr *own,
                      struct urds_addr *address)
{
    struct name_addresses found;
    if (name_look_up(cluster->hosts.names[rank], &found))
        return false;
    *address =
        address_with_port(name_in_family(&found, own) ?: &found.of[0], cluster->options->plan.port);
    return true;
}

static bool is_loopback(const struct urds_addr *address)
{
    return urds_addr_is_ipv4(address) ? address->ip.s6_addr[ADDRESS_IPV4_AT] == IN_LOOPBACKNET
                                      : IN6_IS_ADDR_LOOPBACK(&address->ip);
}

/* Debian gives a host's own name the address 127.0.1.1, where no other host could reach it. */
static void leave_loopback(const struct cluster_state *cluster, struct urds_addr *address)
{
    struct urds_addr other;
    for (size_t rank = 0; is_loopback(address) && rank < cluster->hosts.count; rank++) {
        if (rank == cluster->rank || !identity_resolve(cluster, rank, address, &other))
            continue;
        if (is_loopback(&other) || urds_addr_source_for(address, &other) == 0)
            return;
    }
}

bool identity_find(struct cluster_state *cluster, struct verdict *why)
{
    uint64_t given = cluster->options->cluster.rank;
    struct urds_addr address = {0};
    if (given != CLUSTER_NO_RANK
            ? !take_given_rank(cluster, given, &address, why)
            : !take_launcher_rank(cluster, &address) && !find_own_address(cluster, &address, why))
        return false;
    choose_family(cluster, &address);
    leave_loopback(cluster, &address);
    cluster->nodes[cluster->rank].address = address;
    return true;
}
