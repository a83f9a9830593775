/* The gateway's TCP carrier on loopback. The test plays a kernel that has the lower address. */
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include "rds/backend/af_rds/detect.h"
#include "tests/support/gateway_rig.h"

#include <cmocka.h>

#define THEIRS 1
#define OURS 2
#define TURNS 2000

static struct gateway_rig rig;

/* The port is fixed, so each process has addresses of its own. */
static struct urds_addr loopback(uint8_t host, uint16_t port)
{
    unsigned pid = (unsigned)getpid();

    return (struct urds_addr){
        .ip.s6_addr = {[10] = 0xff, 0xff, 127, (uint8_t)(pid >> 8 | 0x80), (uint8_t)pid, host},
        .port = port};
}

static int dial(void)
{
    const struct urds_addr from = loopback(THEIRS, 0), to = loopback(OURS, GW_PORT);
    struct sockaddr_storage address;
    struct sockaddr *name = (struct sockaddr *)&address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    assert_int_equal(bind(fd, name, urds_addr_to_sockaddr(&from, &address)), 0);
    assert_int_equal(connect(fd, name, urds_addr_to_sockaddr(&to, &address)), 0);
    return fd;
}

static void ping(int fd, uint64_t sequence)
{
    uint8_t bytes[HEADER_SIZE];

    gw_header_encode(&(struct gw_header){.sequence = sequence, .source_port = 4000}, bytes);
    assert_int_equal(send(fd, bytes, sizeof(bytes), MSG_NOSIGNAL), sizeof(bytes));
}

static void await_pings(uint64_t count)
{
    for (int i = 0; i < TURNS && rig.gateway.counters[URDS_RECV_PING] < count; i++) {
        loop_sleep(&rig.gateway.loop, MILLISECOND);
        if (rig.gateway.loop.control_ready)
            loop_run_control(&rig.gateway.loop);
        gateway_rig_run(&rig, MILLISECOND);
    }
    assert_int_equal(rig.gateway.counters[URDS_RECV_PING], count);
}

static void a_redial_that_overtakes_the_old_sockets_end_loses_nothing(void **state)
{
    (void)state;
    if (kernel_has_tcp()) {
        print_message("this host's kernel RDS has the port\n");
        skip();
    }
    gateway_rig_open(&rig, true);
    rig.gateway.attr.local = loopback(OURS, 0);
    assert_int_equal(gw_listen(&rig.gateway, &gw_tcp), 0);

    int first = dial();

    ping(first, 1);
    await_pings(1);
    ping(first, 2);
    shutdown(first, SHUT_WR);

    int second = dial();

    ping(second, 3);
    await_pings(3);
    close(first);
    close(second);
    gateway_rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_redial_that_overtakes_the_old_sockets_end_loses_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
