#include "tests/support/state.h"

#include <arpa/inet.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds/state/folder.h"

static char root[64];

struct urds_addr sample_addr(const char *host, uint16_t port)
{
    struct urds_addr addr = {.port = port};

    if (inet_pton(AF_INET6, host, &addr.ip) != 1)
        abort();
    return addr;
}

struct publisher *sample_publisher(uint32_t max_peers)
{
    return publisher_open(&(struct published_endpoint){
        .local = sample_addr("::ffff:192.0.2.1", 4000),
        .send_buffer = 4194304,
        .receive_buffer = 1048576,
        .max_peers = max_peers,
    });
}

struct urds_link_info sample_link(uint32_t host, uint64_t count)
{
    struct urds_link_info link = {
        .size = sizeof(link),
        .state = URDS_LINK_UP,
        .local = sample_addr("::ffff:192.0.2.1", 4000),
        .peer = sample_addr("::ffff:10.0.0.0", 5000),
        .path = {.transport = URDS_TRANSPORT_VERBS,
                 .mtu = 4096,
                 .device = "mlx5_0",
                 .port = 1,
                 .qp_number = 17,
                 .peer_qp_number = 18},
        .sent = count,
        .sent_bytes = count * 1024,
        .received = count,
        .received_bytes = count * 512,
    };

    link.peer.ip.s6_addr32[3] |= htonl(host);
    link.path.gid = link.local.ip;
    link.path.peer_gid = link.peer.ip;
    return link;
}

struct urds_event sample_event(const struct urds_link_info *link, enum urds_event_type type,
                               enum urds_reason reason, uint64_t time_ns)
{
    return (struct urds_event){
        .size = sizeof(struct urds_event),
        .type = type,
        .reason = reason,
        .time_ns = time_ns,
        .local = link->local,
        .peer = link->peer,
        .path = link->path,
        .was_up = type == URDS_EVENT_LINK_DOWN,
    };
}

void sample_publish(struct publisher *publisher, uint32_t *slot, uint32_t host, uint64_t count)
{
    struct urds_link_info link = sample_link(host, count);
    uint64_t values[URDS_COUNTERS];

    for (int i = 0; i < URDS_COUNTERS; i++)
        values[i] = count;
    publisher_link(publisher, slot, &link);
    publisher_counters(publisher, values, 0);
}

const char *sample_root_make(void)
{
    snprintf(root, sizeof(root), "/dev/shm/state-test-XXXXXX");
    if (!mkdtemp(root) || chmod(root, 01777) != 0 || setenv("RDS_STATE_DIR", root, 1) != 0)
        abort();
    return root;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void sample_root_remove(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *sample_path(const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/urds-%u%s%s", root, geteuid(), name ? "/" : "", name ?: "");
    return path;
}

const char *sample_file_path(uint64_t id, char path[PATH_MAX])
{
    char name[STATE_NAME_SIZE];

    return sample_path(state_name_text((struct state_name){state_network_namespace(), id}, name),
                       path);
}
