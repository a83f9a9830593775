/* Devices, their contexts, and their ports and GID tables. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/fake/model.h"

#undef ibv_query_port

#define MOST_DEVICES 16

static enum ibv_transport_type transport_of(enum ibv_node_type node_type)
{
    if (node_type == IBV_NODE_CA)
        return IBV_TRANSPORT_IB;
    return node_type == IBV_NODE_RNIC ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_UNSPECIFIED;
}

static void name_device(struct fake_device *device, const char *name)
{
    const struct fake_device *other;
    unsigned same_profile = 0;

    cds_list_for_each_entry(other, &fake->devices, node) {
        same_profile += other->profile == device->profile;
        device->number++;
    }
    if (name)
        snprintf(device->device.name, sizeof device->device.name, "%s", name);
    else
        snprintf(device->device.name, sizeof device->device.name, "%s%u",
                 fake_profile_of(device)->device_prefix, same_profile);
}

struct fake_device *fake_add_device(const struct fake_settings *given)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_allocate(sizeof *device);

    REQUIRE(given->ports <= FAKE_PORTS && given->source_ports <= 64, "cannot make that device");
    device->profile = fake_find_profile(given->profile ?: getenv("FAKE_PROFILE") ?: "rxe");

    const struct fake_profile *profile = fake_profile_of(device);

    device->settings = (struct fake_settings){
        .ports = given->ports ?: 1,
        .max_qp = given->max_qp ?: profile->max_qp,
        .max_cqe = given->max_cqe ?: profile->max_cqe,
        .max_inline = given->max_inline ?: profile->max_inline,
        .gbps = given->gbps ?: 100,
        .mtu = given->mtu ?: IBV_MTU_4096,
        .source_ports = given->source_ports,
        .no_last_wqe_event = given->no_last_wqe_event,
        .clock_error = given->clock_error,
    };
    name_device(device, given->name);
    snprintf(device->interface, sizeof device->interface, "%s", given->interface ?: "");
    device->device.node_type = profile->node_type;
    device->device.transport_type = transport_of(profile->node_type);
    CDS_INIT_LIST_HEAD(&device->contexts);
    cds_list_add_tail(&device->node, &fake->devices);
    return device;
}

/* ---- Contexts ---- */

static struct fake_context *open_context(struct fake_device *device)
{
    struct fake_context *context = fake_allocate(sizeof *context);

    context->device = device;
    context->context = (struct ibv_context){
        .device = &device->device,
        .ops = {.poll_cq = fake_poll_cq,
                .req_notify_cq = fake_arm_cq,
                .post_send = fake_post_send,
                .post_recv = fake_post_recv,
                .post_srq_recv = fake_post_srq_recv},
        .cmd_fd = fake_signal_open(&(struct fake_signal){0}),
        .async_fd = fake_signal_open(&context->signal),
        .num_comp_vectors = 4,
    };
    if (fake_profile_of(device)->clock_khz)
        fake_offer_timestamps(context);
    if (fake_profile_of(device)->has_thread_domains)
        fake_offer_thread_domains(context);
    CDS_INIT_LIST_HEAD(&context->events);
    cds_list_add_tail(&context->node, &device->contexts);
    return context;
}

static void close_context(struct fake_context *context)
{
    fake_drop_events(context, NULL);
    close(context->context.cmd_fd);
    close(context->context.async_fd);
    cds_list_del(&context->node);
    fake_free(context);
}

struct ibv_context *fake_cm_context(struct fake_device *device)
{
    struct fake_context *context;

    cds_list_for_each_entry(context, &device->contexts, node)
        if (context->is_librdmacms && context->signal.owner == fake_self())
            return &context->context;
    context = open_context(device);
    context->is_librdmacms = true;
    return &context->context;
}

struct ibv_context *ibv_open_device(struct ibv_device *base)
{
    FAKE_LOCKED;
    struct fake_device *device = container_of(base, struct fake_device, device);
    struct fake_context *context = open_context(device);

    if (context->context.async_fd < 0) {
        close_context(context);
        errno = EMFILE;
        return NULL;
    }
    device->counts.contexts++;
    fake->objects++;
    return &context->context;
}

int ibv_close_device(struct ibv_context *context)
{
    FAKE_LOCKED;

    REQUIRE(!fake_context_of(context)->is_librdmacms, "librdmacm's context is not ours to close");
    fake_device_of(context)->counts.contexts--;
    fake->objects--;
    close_context(fake_context_of(context));
    return 0;
}

void fake_free_device(struct fake_device *device)
{
    while (!cds_list_empty(&device->contexts))
        close_context(cds_list_first_entry(&device->contexts, struct fake_context, node));
    cds_list_del(&device->node);
    fake_free(device);
}

static bool is_dev_null(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode);
}

bool fake_device_is_released(struct fake_device *device)
{
    FAKE_LOCKED;
    const struct fake_context *context;

    cds_list_for_each_entry(context, &device->contexts, node)
        if (!is_dev_null(context->context.cmd_fd) || !is_dev_null(context->context.async_fd))
            return false;
    return device->objects == 0;
}

/* ---- What tests control ---- */

void fake_remove_device(struct fake_device *device)
{
    FAKE_LOCKED;

    device->removed = true;
    fake_cm_announce_removal(device);
}

struct fake_counts fake_count(struct fake_device *device)
{
    FAKE_LOCKED;

    return device->counts;
}

void fake_set_gid(struct fake_device *device, int port, int index, const char *address,
                  enum ibv_gid_type type)
{
    FAKE_LOCKED;
    struct ibv_gid_entry *entry = &device->ports[port].gids[index];
    char text[INET6_ADDRSTRLEN];

    *entry = (struct ibv_gid_entry){0};
    if (address) {
        snprintf(text, sizeof text, "%s%s", strchr(address, ':') ? "" : "::ffff:", address);
        REQUIRE(inet_pton(AF_INET6, text, &entry->gid) == 1, "%s is no address", address);
        entry->gid_index = index;
        entry->port_num = port;
        entry->gid_type = type;
    }
    if (!fake_profile_of(device)->infiniband)
        fake_raise_on_device(device, IBV_EVENT_GID_CHANGE, port);
}

void fake_set_port(struct fake_device *device, int port, bool up)
{
    FAKE_LOCKED;

    device->ports[port].down = !up;
    fake_raise_on_device(device, up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR, port);
    fake_run_wire();
}

void fake_stall(struct fake_device *device, int port, bool stalled)
{
    FAKE_LOCKED;

    device->ports[port].stalled = stalled;
    fake_run_wire();
}

void fake_fail_next_send(struct fake_device *device, enum ibv_wc_status status)
{
    FAKE_LOCKED;

    device->next_send_status = status;
}

void fake_fail_next_read(struct fake_device *device, enum ibv_wc_status status)
{
    FAKE_LOCKED;

    device->next_read_status = status;
}

/* ---- Addresses and queries ---- */

bool fake_locate(const union ibv_gid *address, struct fake_place *place)
{
    struct fake_device *device;

    cds_list_for_each_entry(device, &fake->devices, node) {
        if (device->removed || device->device.node_type == IBV_NODE_UNSPECIFIED)
            continue;
        for (int port = 1; port <= device->settings.ports; port++) {
            for (int index = 0; index < FAKE_GIDS; index++) {
                const struct ibv_gid_entry *entry = &device->ports[port].gids[index];

                if (entry->gid_type != IBV_GID_TYPE_ROCE_V2 ||
                    memcmp(entry->gid.raw, address->raw, sizeof address->raw) != 0)
                    continue;
                *place = (struct fake_place){device, port, index};
                return true;
            }
        }
    }
    return false;
}

union ibv_gid fake_gid_at(const struct fake_place *place)
{
    if (!fake_profile_of(place->device)->infiniband)
        return place->device->ports[place->port].gids[place->gid_index].gid;
    return (union ibv_gid){.raw = {0xFE, 0x80, [9] = 0x02, [14] = (uint8_t)place->device->number,
                                   (uint8_t)place->port}};
}

struct ibv_device **ibv_get_device_list(int *count)
{
    FAKE_LOCKED;
    struct ibv_device **list = fake_new(NULL, sizeof(void * [MOST_DEVICES + 1]));
    struct fake_device *device;
    int found = 0;

    cds_list_for_each_entry(device, &fake->devices, node)
        if (!device->removed && found < MOST_DEVICES)
            list[found++] = &device->device;
    if (count)
        *count = found;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    FAKE_LOCKED;

    fake_delete(NULL, list);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
    const struct fake_device *device = fake_device_of(context);
    const struct fake_profile *profile = fake_profile_of(device);

    *attr = (struct ibv_device_attr){.vendor_id = profile->vendor_id,
                                     .vendor_part_id = profile->part_id,
                                     .max_qp = device->settings.max_qp,
                                     .max_cqe = device->settings.max_cqe,
                                     .max_srq_wr = profile->max_srq_wr,
                                     .max_qp_rd_atom = profile->max_read_depth,
                                     .max_qp_init_rd_atom = profile->max_read_depth,
                                     .phys_port_cnt = device->settings.ports};
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out)
{
    FAKE_LOCKED;
    const struct fake_device *device = fake_device_of(context);
    struct ibv_port_attr *attr = (struct ibv_port_attr *)out;

    if (device->removed || port < 1 || port > device->settings.ports)
        return EINVAL;
    attr->state = device->ports[port].down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE;
    attr->active_mtu = attr->max_mtu = device->settings.mtu;
    attr->active_width = 2;                                           /* four lanes */
    attr->active_speed = (uint8_t)(32 * device->settings.gbps / 100); /* 32 is EDR */
    attr->gid_tbl_len = FAKE_GIDS;
    attr->link_layer =
        fake_profile_of(device)->infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(context);

    REQUIRE(port <= FAKE_PORTS && index < FAKE_GIDS && !flags && size == sizeof *entry,
            "no GID entry %u on port %u", index, port);
    *entry = device->ports[port].gids[index];
    entry->gid = fake_gid_at(&(struct fake_place){device, (int)port, (int)index});
    if (fake_profile_of(device)->infiniband)
        entry->gid_type = IBV_GID_TYPE_IB;
    return entry->port_num ? 0 : ENODATA;
}
