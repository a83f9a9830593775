/* Opening and closing a kernel endpoint, and when auto picks one. */
#include "rds/backend/af_rds/backend.h"

#include <limits.h>
#include <linux/sockios.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rds/backend/af_rds/detect.h"
#include "rds/backend/af_rds/endpoint.h"
#include "rds/base/device_pin.h"
#include "rds/base/loop.h"

static pthread_mutex_t endpoints_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(endpoints);

bool kernel_suits(const struct urds_addr *source)
{
    return kernel_has_rdma() && kernel_find_device(source, &(struct urds_path){0});
}

enum urds_transport urds_transport_for(const struct urds_addr *source,
                                       const struct urds_addr *destination)
{
    bool suits_tcp = kernel_has_tcp() && !urds_addr_is_local(destination) &&
                     !kernel_find_device(source, &(struct urds_path){0});

    return suits_tcp || kernel_suits(source) ? URDS_TRANSPORT_KERNEL : URDS_TRANSPORT_AUTO;
}

static void close_descriptors(const struct kernel_endpoint *kernel)
{
    const int fds[] = {kernel->socket.fd, kernel->prompter.fd, kernel->epoll, kernel->timer,
                       kernel->wakeup};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

static void lock_endpoints(void)
{
    pthread_mutex_lock(&endpoints_lock);
}

static void unlock_endpoints(void)
{
    pthread_mutex_unlock(&endpoints_lock);
}

/* A child must not keep its parent's ports bound. */
static void disown_endpoints(void)
{
    const struct kernel_endpoint *kernel;

    cds_list_for_each_entry(kernel, &endpoints, in_process)
        close_descriptors(kernel);
    CDS_INIT_LIST_HEAD(&endpoints);
    unlock_endpoints();
}

static void watch_forks(void)
{
    pthread_atfork(lock_endpoints, unlock_endpoints, disown_endpoints);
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

    urds_addr_host(&kernel->attr.local, host);
    if (result || device_pin_allows(&pin, path->device, path->port))
        return result;
    if (!path->device[0])
        return explain(-ENXIO,
                       "kernel RDS would use no RDMA device for %s, let alone %s: check the "
                       "address, and that rds_rdma is loaded",
                       host, device);
    return explain(-ENXIO,
                   "%s belongs to %s:%u, not to %s: name that device, or use another address", host,
                   path->device, path->port, device);
}

static int choose_carrier(struct kernel_endpoint *kernel)
{
    const struct urds_addr *local = &kernel->attr.local;
    char host[URDS_ADDR_TEXT];

    if (is_loopback(local)) {
        kernel->carrier = KERNEL_OVER_LOOPBACK;
    } else if (kernel_has_rdma() && kernel_find_device(local, &kernel->path)) {
        kernel->carrier = KERNEL_OVER_RDMA;
    } else if (kernel_has_tcp()) {
        kernel->carrier = KERNEL_OVER_TCP;
        kernel->path.peer_tcp_port = KERNEL_TCP_PORT;
    } else {
        return explain(-EPROTONOSUPPORT,
                       "kernel RDS has no transport for %s; `modprobe rds_rdma` for an RDMA "
                       "address, `modprobe rds_tcp` for any other",
                       urds_addr_host(local, host));
    }
    return 0;
}

/* The first option passes the sysctl's limit, for a process that may. Returns what was granted,
 * which the kernel reports doubled. */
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
    struct urds_attr *attr = &kernel->attr;
    const struct kernel_socket *socket = &kernel->socket;
    int result = kernel_socket_open(&kernel->socket);

    if (result || (result = choose_carrier(kernel)) ||
        (attr->device && (result = check_device(kernel, attr->device))))
        return result;
    /* The kernel refuses for good a message that is larger than the buffer. */
    kernel->send_limit =
        size_buffer(socket->fd, SO_SNDBUFFORCE, SO_SNDBUF,
                    max_u32(attr->send_buffer, min_u32(attr->max_message, KERNEL_MAX_MESSAGE)));
    size_buffer(socket->fd, SO_RCVBUFFORCE, SO_RCVBUF, attr->receive_buffer);
    if (setsockopt(socket->fd, socket->level, RDS_CONG_MONITOR, &(int){1}, sizeof(int)))
        return explain(-errno, "kernel RDS refuses to report congestion: %m");
    result = kernel_socket_bind(socket, kernel->carrier, &attr->local, (uint8_t)attr->tos);
    if (!result && attr->tos) /* over TCP, mainline takes any value for 0 */
        ioctl(socket->fd, SIOCRDSGETTOS, &kernel->path.tos);
    return result;
}

static void destroy(struct kernel_endpoint *kernel)
{
    close_descriptors(kernel);
    kernel_forget_peers(kernel);
    kernel_free_regions(kernel);
    free(kernel->table.records);
    free(kernel->outgoing);
    free(kernel->incoming);
    free(kernel);
}

static struct kernel_endpoint *create(const struct urds_attr *attr)
{
    struct kernel_endpoint *kernel = calloc(1, sizeof(*kernel));

    if (!kernel)
        return NULL;
    kernel->attr = *attr;
    kernel->path.transport = URDS_TRANSPORT_KERNEL;
    kernel->socket.fd = kernel->prompter.fd = kernel->epoll = kernel->timer = kernel->wakeup = -1;
    kernel->last_id = attr->first_id - 1;
    kernel->next_look = NEVER;
    CDS_INIT_LIST_HEAD(&kernel->peers);
    CDS_INIT_LIST_HEAD(&kernel->blocked);
    CDS_INIT_LIST_HEAD(&kernel->regions);
    CDS_INIT_LIST_HEAD(&kernel->errands);
    CDS_INIT_LIST_HEAD(&kernel->ended);
    kernel->outgoing = malloc(KERNEL_MAX_MESSAGE);
    kernel->incoming = malloc(KERNEL_MAX_MESSAGE);
    if (kernel->outgoing && kernel->incoming)
        return kernel;
    destroy(kernel);
    return NULL;
}

static int open_endpoint(void **state, struct urds_attr *attr)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (IN6_IS_ADDR_UNSPECIFIED(&attr->local.ip))
        return explain(-EINVAL, "a kernel RDS socket has one address, not all; give one");

    struct kernel_endpoint *kernel = create(attr);

    if (!kernel)
        return explain(-ENOMEM, "no memory for an endpoint");

    int result = set_up_socket(kernel) ?: kernel_open_waiting(kernel);

    if (result) {
        destroy(kernel);
        return result;
    }
    pthread_once(&once, watch_forks);
    lock_endpoints();
    cds_list_add(&kernel->in_process, &endpoints);
    unlock_endpoints();
    attr->local = kernel->attr.local;
    *state = kernel;
    return 0;
}

/* Closing the socket drops whatever the kernel still holds. */
static int close_endpoint(void *state)
{
    struct kernel_endpoint *kernel = state;
    int result = kernel->counters[URDS_SEND_QUEUED] ? kernel_linger(kernel, NULL, 0) : 0;

    lock_endpoints();
    cds_list_del(&kernel->in_process);
    unlock_endpoints();
    destroy(kernel);
    return result;
}

static uint64_t last_id(const void *state)
{
    return ((const struct kernel_endpoint *)state)->last_id;
}

/* A loan is a copy, which holds nothing up. */
static void end_loan(void *state)
{
    (void)state;
}

static uint64_t cookie(const void *state)
{
    return ((const struct kernel_endpoint *)state)->received_cookie;
}

static void interrupt(void *state)
{
    struct kernel_endpoint *kernel = state;

    atomic_store(&kernel->interrupted, true);
    eventfd_raise(kernel->wakeup);
}

static int descriptor(const void *state)
{
    return ((const struct kernel_endpoint *)state)->epoll;
}

static void counters(void *state, uint64_t values[URDS_COUNTERS])
{
    const struct kernel_endpoint *kernel = state;

    memcpy(values, kernel->counters, sizeof(kernel->counters));
}

const struct backend_ops kernel_backend = {
    .open = open_endpoint,
    .close = close_endpoint,
    .send = kernel_send,
    .reserve = kernel_reserve,
    .commit = kernel_commit,
    .last_id = last_id,
    .flush = kernel_flush,
    .cancel = kernel_cancel,
    .reset = kernel_reset,
    .recv = kernel_recv,
    .borrow = kernel_borrow,
    .release = end_loan,
    .cookie = cookie,
    .wait = kernel_wait,
    .interrupt = interrupt,
    .fd = descriptor,
    .arm = kernel_arm,
    .next_event = kernel_next_event,
    .counters = counters,
    .link = kernel_link,
    .region_register = kernel_register,
    .region_release = kernel_release,
    .region_cookie = kernel_region_cookie,
    .request = kernel_request,
    .next_notices = kernel_next_notices,
};
