#include <time.h>
#include <unistd.h>

#include "tests/conformance/cases/cases.h"

#define FIRST_PORT 22000
#define PORTS 500      /* for each address family, whose runs would meet at a wildcard endpoint */
#define WATCHDOG_S 180 /* ends the program if a call that must not block does */

struct conformance_target target;
unsigned cases_begun;

static struct urds_endpoint *opened[32];

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

void pause_ms(int milliseconds)
{
    usleep((useconds_t)milliseconds * 1000);
}

void check_ok(long result, const char *call, const char *file, int line)
{
    if (result >= 0)
        return;
    print_error("%s: %s (%s)\n", call, strerror((int)-result), urds_last_error());
    _fail(file, line);
}

int case_begin(void **state)
{
    (void)state;
    cases_begun++;
    alarm(WATCHDOG_S);
    return 0;
}

int case_end(void **state)
{
    (void)state;
    peer_process_kill();
    for (size_t i = 0; i < LENGTH_OF(opened); i++)
        if (opened[i])
            close_endpoint(opened[i]);
    alarm(0);
    return 0;
}

struct urds_attr attr_at(struct urds_attr attr, const struct urds_addr *local)
{
    attr.size = sizeof(attr);
    attr.transport = target.transport;
    attr.flags |= target.kernel_peers ? URDS_OPEN_KERNEL_PEERS : 0;
    attr.local = *local;
    return attr;
}

struct urds_attr attr_for(struct urds_attr attr, uint16_t port)
{
    static unsigned used;
    struct urds_addr local;
    assert_ok(urds_addr_resolve(&local, target.address, port));
    if (target.kernel_peers)
        local.ip.s6_addr32[3] = htonl(ntohl(local.ip.s6_addr32[3]) + used++ % GATEWAY_ADDRESSES);
    return attr_at(attr, &local);
}

static struct urds_endpoint **slot_of(const struct urds_endpoint *endpoint)
{
    size_t i = 0;
    while (i < LENGTH_OF(opened) - 1 && opened[i] != endpoint)
        i++;
    assert_ptr_equal(opened[i], endpoint);
    return &opened[i];
}

/* No port is used twice in a run, so that no case meets the redials of another. */
static struct urds_endpoint *open_on_free_port(struct urds_attr attr)
{
    static unsigned used;
    struct urds_endpoint **slot = slot_of(NULL);
    unsigned first = strchr(target.address, ':') ? FIRST_PORT + PORTS : FIRST_PORT;
    int result = -EADDRINUSE;
    for (int tries = 0; result == -EADDRINUSE && tries < PORTS; tries++) {
        attr.local.port = (uint16_t)(first + ((unsigned)getpid() * 211 + used++) % PORTS);
        result = urds_open(slot, &attr);
    }
    assert_ok(result);
    return *slot;
}

struct urds_endpoint *open_with(struct urds_attr attr)
{
    if (attr.local.port == 0)
        return open_on_free_port(attr_for(attr, 0));
    attr = attr_at(attr, &attr.local);
    struct urds_endpoint **slot = slot_of(NULL);
    assert_ok(urds_open(slot, &attr));
    return *slot;
}

struct urds_endpoint *open_default(void)
{
    return open_with((struct urds_attr){0});
}

struct urds_endpoint *open_wildcard(void)
{
    return open_on_free_port(
        (struct urds_attr){.size = sizeof(struct urds_attr), .transport = target.transport});
}

int close_endpoint(struct urds_endpoint *endpoint)
{
    *slot_of(endpoint) = NULL;
    return urds_close(endpoint);
}

struct urds_addr vacant_address(void)
{
    struct urds_endpoint *endpoint = open_default();
    struct urds_addr address = *urds_local(endpoint);
    assert_ok(close_endpoint(endpoint));
    return address;
}

struct urds_addr unreachable_address(void)
{
    struct urds_addr address = vacant_address();
    if (target.transport != URDS_TRANSPORT_KERNEL)
        return address;
    if (!target.unreachable) {
        print_message("on the kernel transport, this case needs --unreachable\n");
        skip();
    }
    assert_ok(urds_addr_resolve(&address, target.unreachable, address.port));
    return address;
}
