/* An address moves to another device. The program runs in a network namespace of its own, because
 * on InfiniBand the only sign of a move is a change to the host's addresses. */
#include "tests/fake/cases/rig.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool has_own_network;

static void add_an_address_to_the_host(void)
{
    static uint32_t count;
    struct ifreq request = {.ifr_name = "lo:1"};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);

    *(struct sockaddr_in *)&request.ifr_addr =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(0xc6336401 + count++)};
    assert_int_equal(ioctl(fd, SIOCSIFADDR, &request), 0);
    close(fd);
}

static void move_far_address(const struct scene *scene, const char *profile)
{
    fake_set_gid(scene->far_device, 1, 0, NULL, 0);
    rig_device(FAR, (struct fake_settings){.name = "far1", .profile = profile});
    rig_settle();
}

/* The limit then has room for a few more links, but not for another device's buffers. */
static void limit_locked_memory(void)
{
    fake_limit_locked_memory(fake_locked_memory() + (512U << 10));
}

static void assert_served_by_the_new_device(const struct scene *scene)
{
    struct rig_peer *out = rig_connect(scene->near, FAR);

    assert_string_equal(rig_path(out->far_end).device, "far1");
    assert_int_equal(rig_send(out, 7, 1000), 0);
    rig_expect(out->far_end, 7, 1000);
    assert_int_equal(fake_count(scene->far_device).locked_bytes, 0);
}

static void a_move_needs_locked_memory_for_only_one_device(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){.profile = "rxe"});

    limit_locked_memory();
    move_far_address(&scene, "rxe");
    links_close_failed(scene.far->transport);
    rig_tick(scene.far);
    assert_served_by_the_new_device(&scene);
}

static void a_wildcard_endpoint_gives_up_an_idle_device_for_a_new_one(UNUSED_STATE)
{
    struct scene scene = {
        .near_device = rig_device(NEAR, (struct fake_settings){.profile = "rxe"}),
        .far_device = rig_device(FAR, (struct fake_settings){.name = "far0", .profile = "rxe"})};

    scene.near = rig_open_port(NEAR, RIG_PORT + 1);
    scene.far = rig_open("::");
    rig_connect(scene.near, FAR);
    limit_locked_memory();
    move_far_address(&scene, "rxe");
    links_close_failed(scene.far->transport);
    assert_served_by_the_new_device(&scene);
}

static void on_infiniband_the_hosts_addresses_show_the_move(UNUSED_STATE)
{
    if (!has_own_network) {
        print_message("this needs a network namespace of its own\n");
        skip();
    }

    struct scene scene = rig_scene((struct fake_settings){.profile = "mlx4"});

    add_an_address_to_the_host();
    rig_settle();
    assert_int_equal(scene.in->reason, URDS_REASON_NONE);

    limit_locked_memory();
    move_far_address(&scene, "mlx4");
    assert_int_equal(scene.in->reason, URDS_REASON_NONE);
    add_an_address_to_the_host();
    rig_settle();
    rig_expect_failure(scene.in, URDS_REASON_PORT_DOWN, FAR " has moved to far1 port 1");
    assert_served_by_the_new_device(&scene);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        RIG_CASE(a_move_needs_locked_memory_for_only_one_device),
        RIG_CASE(a_wildcard_endpoint_gives_up_an_idle_device_for_a_new_one),
        RIG_CASE(on_infiniband_the_hosts_addresses_show_the_move),
    };

    has_own_network = unshare(geteuid() ? CLONE_NEWUSER | CLONE_NEWNET : CLONE_NEWNET) == 0;
    return cmocka_run_group_tests(cases, NULL, NULL);
}
