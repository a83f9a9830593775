/* Opening and destroying an af_rds endpoint, and its table of operations. */
#include "rds/backend/af_rds/backend.h"

#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rds/backend/af_rds/detect.h"
#include "rds/backend/af_rds/endpoint.h"
#include "rds/base/addr.h"
#include "rds/base/device_pin.h"
#include "rds/socket/alarm.h"

bool af_rds_has_rdma_for(const struct urds_addr *source)
{
    return kernel_has_rdma() && kernel_find_device(source, &(struct urds_path){0});
}

bool af_rds_has_tcp_for(const struct urds_addr *source, const struct urds_addr *destination)
{
    return kernel_has_tcp() && !urds_addr_is_local(destination) &&
           !kernel_find_device(source, &(struct urds_path){0});
}

static bool is_loopback(const struct urds_addr *addr)
{
    return urds_addr_is_ipv4(addr)
               ? ntohl(addr->ip.s6_addr32[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&addr->ip);
}

static int check_device(const struct kernel_endpoint *kernel, const char *device)
{
    const struct urds_path *path = &kernel->path;
    struct device_pin pin = {0};
    char host[URDS_ADDR_TEXT];
    int result = device_pin_parse(&pin, device);

    urds_addr_host(&kernel->base.attr.local, host);
    if (result || device_pin_allows(&pin, path->device, path->port))
        return result;
    if (!path->device[0])
        return explain(-ENXIO,
                       "kernel RDS would use no RDMA device for %s, so it cannot use %s; check the "
                       "address, and that rds_rdma is loaded",
                       host, device);
    return explain(-ENXIO,
                   "%s belongs to %s:%u, not to %s: name that device, or use another address", host,
                   path->device, path->port, device);
}

static int choose_transport(struct kernel_endpoint *kernel)
{
    const struct urds_addr *local = &kernel->base.attr.local;
    char host[URDS_ADDR_TEXT];

    if (is_loopback(local)) {
        kernel->transport = KERNEL_OVER_LOOPBACK;
    } else if (kernel_has_rdma() && kernel_find_device(local, &kernel->path)) {
        kernel->transport = KERNEL_OVER_RDMA;
    } else if (kernel_has_tcp()) {
        kernel->transport = KERNEL_OVER_TCP;
        kernel->path.peer_tcp_port = KERNEL_TCP_PORT;
    } else {
        return explain(-EPROTONOSUPPORT,
                       "kernel RDS has no transport for %s; `modprobe rds_rdma` for an RDMA "
                       "address, `modprobe rds_tcp` for any other",
                       urds_addr_host(local, host));
    }
    return 0;
}

/* The forced option lets a privileged process go past the limit that sysctl sets. Returns the size
 * that was granted, which is half of what the kernel reports. */
static uint32_t size_buffer(int fd, int forced, int option, uint32_t bytes)
{
    int size = (int)min_u32(bytes, INT_MAX / 2);

    if (setsockopt(fd, SOL_SOCKET, forced, &size, sizeof(size)))
        setsockopt(fd, SOL_SOCKET, option, &size, sizeof(size));
    getsockopt(fd, SOL_SOCKET, option, &size, &(socklen_t){sizeof(size)});
    return (uint32_t)size / 2;
}

static int set_up_socket(struct kernel_endpoint *kernel)
{
    struct urds_attr *attr = &kernel->base.attr;
    const struct kernel_socket *socket = &kernel->socket;
    int result = kernel_socket_open(&kernel->socket);

    if (result || (result = kernel_watch_socket(kernel)) || (result = choose_transport(kernel)) ||
        (attr->device && (result = check_device(kernel, attr->device))))
        return result;
    /* The kernel never accepts a message that is larger than the send buffer. */
    kernel->send_limit =
        size_buffer(socket->fd, SO_SNDBUFFORCE, SO_SNDBUF,
                    max_u32(attr->send_buffer, min_u32(attr->max_message, KERNEL_MAX_MESSAGE)));
    size_buffer(socket->fd, SO_RCVBUFFORCE, SO_RCVBUF, attr->receive_buffer);
    if (setsockopt(socket->fd, socket->level, RDS_CONG_MONITOR, &(int){1}, sizeof(int)))
        return explain(-errno, "kernel RDS refuses to report congestion: %m");
    result = kernel_socket_bind(socket, kernel->transport, &attr->local, (uint8_t)attr->tos);
    if (!result && attr->tos) /* over TCP, a mainline kernel turns any value into 0 */
        ioctl(socket->fd, SIOCRDSGETTOS, &kernel->path.tos);
    return result;
}

static void close_socket(struct loop *loop, struct watch *watch, const struct kernel_socket *socket)
{
    loop_remove(loop, watch);
    if (socket->fd >= 0)
        close(socket->fd);
}

/* Closing the socket drops whatever the kernel still holds for it. */
static void destroy(struct urds_endpoint *endpoint)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);

    close_socket(&endpoint->loop, &kernel->socket_watch, &kernel->socket);
    close_socket(&endpoint->loop, &kernel->ping_watch, &kernel->ping_socket);
    alarm_close(&endpoint->loop, &kernel->timer);
    kernel_forget_peers(kernel);
    request_queue_destroy(&kernel->transfers);
    kernel_free_regions(kernel);
    event_queue_destroy(&kernel->events);
    free(kernel->table.records);
    free(kernel->outgoing);
    free(kernel->incoming);
}

static int init(struct kernel_endpoint *kernel)
{
    kernel->base.poll_fd = kernel->base.loop.sleep_epoll;
    kernel->path.transport = URDS_TRANSPORT_KERNEL;
    kernel->socket.fd = kernel->ping_socket.fd = -1;
    kernel->last_id = kernel->base.attr.first_id - 1;
    kernel->next_link_poll = NEVER;
    CDS_INIT_LIST_HEAD(&kernel->peers);
    CDS_INIT_LIST_HEAD(&kernel->blocked);
    CDS_INIT_LIST_HEAD(&kernel->regions);
    request_queue_init(&kernel->transfers);
    event_queue_init(&kernel->events);
    kernel->outgoing = malloc(KERNEL_MAX_MESSAGE);
    kernel->incoming = malloc(KERNEL_MAX_MESSAGE);
    return kernel->outgoing && kernel->incoming ? 0 : explain(-ENOMEM, "no memory for an endpoint");
}

static int open_endpoint(struct urds_endpoint *endpoint)
{
    char host[URDS_ADDR_TEXT];

    if (addr_is_wildcard(&endpoint->attr.local))
        return explain(-EINVAL, "kernel RDS cannot bind to %s; give one address of this host",
                       urds_addr_host(&endpoint->attr.local, host));

    int result = init(kernel_of(endpoint)) ?: set_up_socket(kernel_of(endpoint));

    if (result)
        destroy(endpoint);
    return result;
}

static bool linger(struct urds_endpoint *endpoint)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);

    return !kernel->counters[URDS_SEND_QUEUED] || kernel_linger(kernel, NULL, 0);
}

static uint64_t last_id(const struct urds_endpoint *endpoint)
{
    return kernel_of(endpoint)->last_id;
}

static uint64_t recv_cookie(const struct urds_endpoint *endpoint)
{
    return kernel_of(endpoint)->received_cookie;
}

static void counters(struct urds_endpoint *endpoint, uint64_t values[URDS_COUNTERS])
{
    const struct kernel_endpoint *kernel = kernel_of(endpoint);

    memcpy(values, kernel->counters, sizeof(kernel->counters));
}

const struct backend_ops af_rds_backend = {
    .endpoint_size = sizeof(struct kernel_endpoint),
    .max_message = KERNEL_MAX_MESSAGE,
    .open = open_endpoint,
    .linger = linger,
    .destroy = destroy,
    .send = kernel_send,
    .reserve = kernel_reserve,
    .commit = kernel_commit,
    .last_id = last_id,
    .flush = kernel_flush,
    .cancel = kernel_cancel,
    .reset = kernel_reset,
    .recv = kernel_recv,
    .borrow = kernel_borrow,
    .recv_cookie = recv_cookie,
    .wait = kernel_wait,
    .arm = kernel_arm,
    .next_event = kernel_next_event,
    .counters = counters,
    .link = kernel_link,
    .region_register = kernel_region_register,
    .region_release = kernel_region_release,
    .region_cookie = kernel_region_cookie,
    .send_request = kernel_send_request,
    .next_notices = kernel_next_notices,
};
