#include "stress/cluster/search.h"

#include <errno.h>
#include <stdlib.h>

#include "stress/cluster/contact.h"
#include "stress/cluster/identity.h"

/* The search dials one rank at a time while they answer promptly. Each rank that does not makes it
 * wider, so a rack that is switched off costs seconds rather than minutes. */
#define MAX_WIDTH 64U
#define WIDENING 3U
/* A long list of slow name lookups must not keep this rank from serving its own members. */
#define MAX_TURN_NS (200 * NS_PER_MS)

static struct channel *dial_of(const struct leader_search *search, size_t rank)
{
    return &search->dials[rank % MAX_WIDTH];
}

bool search_open(struct leader_search *search, const struct cluster_state *cluster)
{
    *search =
        (struct leader_search){.dials = calloc(MAX_WIDTH, sizeof(struct channel)),
                               .addresses = calloc(cluster->rank + 1, sizeof(struct urds_addr)),
                               .width = 1};
    return search->dials && search->addresses;
}

static void abandon_dials(struct leader_search *search)
{
    while (search->end > search->first)
        channel_close(dial_of(search, --search->end), 0);
}

void search_close(struct leader_search *search)
{
    abandon_dials(search);
    free(search->dials);
    free(search->addresses);
}

void search_restart(struct leader_search *search)
{
    abandon_dials(search);
    search->first = search->end = 0;
    search->width = 1;
}

struct pollfd search_poll_fd(const struct leader_search *search)
{
    return search->first < search->end ? channel_poll_fd(dial_of(search, search->first))
                                       : (struct pollfd){.fd = -1};
}

static void begin_dial(struct leader_search *search, const struct cluster_state *cluster,
                       size_t rank)
{
    struct channel *dial = dial_of(search, rank);
    struct urds_addr *address = &search->addresses[rank];
    dial->fd = -1;
    dial->error = 0;
    if (!cluster_is_alive(cluster, rank))
        return;
    if (!address->port)
        identity_resolve(cluster, rank, &cluster->nodes[cluster->rank].address, address);
    if (address->port)
        channel_dial(dial, &cluster->nodes[cluster->rank].address, address);
}

static void pass_over(struct leader_search *search, struct cluster_state *cluster)
{
    struct channel *dial = dial_of(search, search->first);
    channel_close(dial, ETIMEDOUT);
    if (dial->error == ETIMEDOUT || dial->error == EHOSTUNREACH)
        search->width = MIN(search->width + WIDENING, MAX_WIDTH);
    /* Every rank listens until the run is over. */
    if (cluster->command.step && dial->error == ECONNREFUSED)
        cluster_lose(cluster, search->first, RANK_DIED, "its control port refuses connections");
    search->first++;
}

enum search_result search_advance(struct leader_search *search, struct cluster_state *cluster,
                                  struct channel *channel, size_t *rank)
{
    for (int64_t until_ns = clock_now_ns() + MAX_TURN_NS; clock_now_ns() < until_ns;) {
        struct channel *dial = dial_of(search, search->first);
        if (search->end < cluster->rank && search->end - search->first < search->width) {
            begin_dial(search, cluster, search->end++);
        } else if (search->first == search->end) {
            return SEARCH_EXHAUSTED;
        } else if (channel_connected(dial, 0)) {
            channel_move(channel, dial);
            *rank = search->first++;
            abandon_dials(search);
            return SEARCH_CONNECTED;
        } else if (dial->fd >= 0 && clock_now_ns() - dial->heard_ns <= CONTACT_DIAL_TIMEOUT_NS) {
            break;
        } else {
            pass_over(search, cluster);
        }
    }
    return SEARCH_WAITING;
}
