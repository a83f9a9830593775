/* Devices, their ports and GID tables, and their asynchronous events. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/fake/model.h"

#undef ibv_query_port

struct queued_event {
    struct cds_list_head node;
    struct ibv_async_event event;
};

CDS_LIST_HEAD(fake_devices);
static void *unacked_event;

#define DEFAULT(field, value) ((field) = (field) ? (field) : (value))

struct fake_device *fake_add_device(const struct fake_settings *settings)
{
    FAKE_LOCKED;
    struct fake_device *device = calloc(1, sizeof *device);

    REQUIRE(device && settings->ports <= FAKE_PORTS, "cannot make that device");
    device->settings = *settings;
    DEFAULT(device->settings.ports, 1);
    DEFAULT(device->settings.max_qp, 65536);
    DEFAULT(device->settings.max_cqe, 32767);
    DEFAULT(device->settings.max_inline, FAKE_INLINE_MAX);
    DEFAULT(device->settings.mtu, IBV_MTU_4096);
    snprintf(device->device.name, sizeof device->device.name, "%s", settings->name);
    device->context = (struct ibv_context){
        .device = &device->device,
        .ops = {.poll_cq = fake_poll_cq,
                .req_notify_cq = fake_arm_cq,
                .post_send = fake_post_send,
                .post_srq_recv = fake_post_srq_recv},
        .cmd_fd = fake_signal_open(),
        .async_fd = fake_signal_open(),
        .num_comp_vectors = 4,
    };
    CDS_INIT_LIST_HEAD(&device->events);
    cds_list_add_tail(&device->node, &fake_devices);
    return device;
}

void fake_free_device(struct fake_device *device)
{
    struct queued_event *queued, *next;

    cds_list_for_each_entry_safe(queued, next, &device->events, node)
        free(queued);
    close(device->context.cmd_fd);
    close(device->context.async_fd);
    cds_list_del(&device->node);
    free(device);
}

/* A device that nobody uses has no open context to tell. */
static void raise_event(struct fake_device *device, enum ibv_event_type type, int port)
{
    if (device->objects == 0)
        return;
    struct queued_event *queued = calloc(1, sizeof *queued);
    REQUIRE(queued, "out of memory");
    queued->event = (struct ibv_async_event){.element.port_num = port, .event_type = type};
    cds_list_add_tail(&queued->node, &device->events);
    fake_signal_raise(device->context.async_fd);
}

void fake_remove_device(struct fake_device *device)
{
    FAKE_LOCKED;

    device->removed = true;
    fake_cm_announce_removal(device);
}

bool fake_device_is_released(struct fake_device *device)
{
    FAKE_LOCKED;
    struct stat commands, events;

    return device->objects == 0 && device->counts.contexts == 0 &&
           fstat(device->context.cmd_fd, &commands) == 0 &&
           fstat(device->context.async_fd, &events) == 0 && S_ISCHR(commands.st_mode) &&
           S_ISCHR(events.st_mode);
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
        entry->ndev_ifindex = device->settings.interface;
    }
    raise_event(device, IBV_EVENT_GID_CHANGE, port);
}

void fake_set_port(struct fake_device *device, int port, bool up)
{
    FAKE_LOCKED;

    device->ports[port].down = !up;
    raise_event(device, up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR, port);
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

void fake_raise_fatal(struct fake_device *device)
{
    FAKE_LOCKED;

    raise_event(device, IBV_EVENT_DEVICE_FATAL, 0);
}

bool fake_locate(const union ibv_gid *gid, struct fake_place *place)
{
    struct fake_device *device;

    cds_list_for_each_entry(device, &fake_devices, node) {
        for (int port = 1; port <= device->settings.ports && !device->removed; port++) {
            for (int index = 0; index < FAKE_GIDS; index++) {
                const struct ibv_gid_entry *entry = &device->ports[port].gids[index];
                if (entry->gid_type != IBV_GID_TYPE_ROCE_V2 ||
                    memcmp(entry->gid.raw, gid->raw, sizeof gid->raw) != 0)
                    continue;
                *place = (struct fake_place){device, port, index};
                return true;
            }
        }
    }
    return false;
}

struct ibv_device **ibv_get_device_list(int *count)
{
    FAKE_LOCKED;
    enum {
        MOST = 16
    };
    struct ibv_device **list = fake_new(NULL, sizeof(void * [MOST + 1]));
    struct fake_device *device;
    int found = 0;

    cds_list_for_each_entry(device, &fake_devices, node)
        if (!device->removed && found < MOST)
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

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    FAKE_LOCKED;
    struct fake_device *opened = container_of(device, struct fake_device, device);

    opened->counts.contexts++;
    return &opened->context;
}

int ibv_close_device(struct ibv_context *context)
{
    FAKE_LOCKED;

    REQUIRE(fake_device_of(context)->counts.contexts--, "a context was closed twice");
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
    const struct fake_settings *settings = &fake_device_of(context)->settings;

    *attr = (struct ibv_device_attr){.max_qp = settings->max_qp,
                                     .max_cqe = settings->max_cqe,
                                     .max_srq_wr = 16384,
                                     .max_qp_rd_atom = 8,
                                     .max_qp_init_rd_atom = 8,
                                     .phys_port_cnt = settings->ports};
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
    attr->active_mtu = device->settings.mtu;
    attr->gid_tbl_len = FAKE_GIDS;
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
    FAKE_LOCKED;

    REQUIRE(port <= FAKE_PORTS && index < FAKE_GIDS && !flags && size == sizeof *entry,
            "no GID entry %u on port %u", index, port);
    *entry = fake_device_of(context)->ports[port].gids[index];
    return entry->port_num ? 0 : ENODATA;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(context);

    fake_require_nonblocking(context->async_fd);
    REQUIRE(!unacked_event, "an asynchronous event was not acknowledged");
    if (cds_list_empty(&device->events)) {
        errno = EAGAIN;
        return -1;
    }
    struct queued_event *queued = cds_list_first_entry(&device->events, struct queued_event, node);
    *event = queued->event;
    cds_list_del(&queued->node);
    free(queued);
    fake_signal_lower(context->async_fd);
    unacked_event = fake_new(NULL, 1);
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    FAKE_LOCKED;

    REQUIRE(unacked_event, "event %d was acknowledged twice", event->event_type);
    fake_delete(NULL, unacked_event);
    unacked_event = NULL;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}
