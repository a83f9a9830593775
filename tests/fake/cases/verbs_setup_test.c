/* Opening and dialling: which path is taken, and what each failure says. */
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fake/cases/rig.h"

static void assert_gid(const struct in6_addr *gid, const char *expected)
{
    char text[INET6_ADDRSTRLEN];

    assert_string_equal(inet_ntop(AF_INET6, gid, text, sizeof text), expected);
}

static void a_dial_carries_both_hellos_and_the_tuning(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});
    struct rig_peer *out = rig_dial(scene.near, FAR, 106);
    struct fake_counts counts = fake_count(scene.far_device);
    char text[URDS_ADDR_TEXT];

    assert_string_equal(out->hello.bytes, "yes");
    assert_string_equal(out->far_end->hello.bytes, "hello");
    assert_string_equal(urds_addr_host(&out->far_end->remote, text), NEAR);
    assert_string_equal(urds_addr_host(&out->far_end->local, text), FAR);
    assert_int_equal(rig_path(out).peer_qp_number, rig_path(out->far_end).qp_number);
    assert_int_equal(counts.tos, 106);
    assert_int_equal(counts.rnr_timer, 12);
    assert_int_equal(counts.ack_timeout, 16);
}

static void the_port_and_gid_follow_the_source_address(UNUSED_STATE)
{
    struct fake_device *device =
        rig_device("198.51.100.1", (struct fake_settings){.name = "mlx5_0", .ports = 2});

    fake_set_port(device, 1, false);
    fake_set_gid(device, 2, 0, "fe80::1", IBV_GID_TYPE_ROCE_V1);
    fake_set_gid(device, 2, 1, "fe80::1", IBV_GID_TYPE_ROCE_V2);
    fake_set_gid(device, 2, 2, NEAR, IBV_GID_TYPE_ROCE_V1);
    fake_set_gid(device, 2, 3, NEAR, IBV_GID_TYPE_ROCE_V2);
    rig_device(FAR, (struct fake_settings){.name = "far0"});
    rig_open(FAR);

    struct urds_path path = rig_path(rig_connect(rig_open(NEAR), FAR));
    assert_string_equal(path.device, "mlx5_0");
    assert_int_equal(path.port, 2);
    assert_gid(&path.gid, "::ffff:" NEAR);
    assert_gid(&path.peer_gid, "::ffff:" FAR);
    assert_int_equal(fake_count(device).gid_index, 3);
    rig_expect_failure(rig_dial(rig_open("198.51.100.1"), FAR, 0), URDS_REASON_PORT_DOWN,
                       "mlx5_0 port 1 is down");
}

static void a_named_device_is_checked(UNUSED_STATE)
{
    struct rig_host *host;

    rig_device(NEAR, (struct fake_settings){.name = "mlx5_0", .ports = 2});
    rig_device(FAR, (struct fake_settings){.name = "mlx5_1"});
    assert_open_fails(NEAR, "mlx5_1", -ENXIO, NEAR " belongs to mlx5_0:1, not to mlx5_1");
    assert_open_fails(NEAR, "mlx5_0:2", -ENXIO, "not to mlx5_0:2");
    assert_open_fails(NEAR, "mlx5_9", -ENXIO, "this host has mlx5_0, mlx5_1");
    assert_open_fails(NEAR, "mlx5_0:0", -EINVAL, "DEV:PORT");
    assert_open_fails(NEAR, "mlx5_0:1x", -EINVAL, "DEV:PORT");
    assert_open_fails("192.0.2.9", "mlx5_0", -ENXIO, "does not belong to an RDMA device");
    assert_int_equal(rig_try_open(&host, NEAR, "mlx5_0:1"), 0);
}

static void only_an_address_without_rdma_looks_like_no_device(UNUSED_STATE)
{
    assert_open_fails("127.0.0.1", NULL, -ENODEV, "no usable RDMA device");
    rig_device(NEAR, (struct fake_settings){.name = "near0"});
    assert_open_fails("127.0.0.1", NULL, -ENODEV, "does not belong to an RDMA device");
    rig_device("fe80::1", (struct fake_settings){.name = "x0", .interface = "lo"});
    rig_write_sysfs();
    assert_open_fails("127.0.0.1", NULL, -ENETDOWN, "is down, or has no GID");
}

static void a_taken_port_is_named(UNUSED_STATE)
{
    rig_device(NEAR, (struct fake_settings){.name = "near0"});
    rig_open(NEAR);
    assert_open_fails(NEAR, NULL, -EADDRINUSE, NEAR ":4000 is in use");
    assert_open_fails("::", NULL, -EADDRINUSE, "is in use");
}

static void failed_dials_are_told_apart(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_set_gid(scene.far_device, 1, 1, "192.0.2.3", IBV_GID_TYPE_ROCE_V2);
    rig_expect_failure(rig_dial(scene.near, "192.0.2.9", 0), URDS_REASON_NO_ROUTE,
                       "RDMA_CM_EVENT_ADDR_ERROR, status -110");
    rig_expect_failure(rig_dial(scene.near, "192.0.2.3", 0), URDS_REASON_NO_LISTENER,
                       "RDMA_CM_EVENT_REJECTED, status 8");
    scene.far->refuses = true;
    struct rig_peer *refused = rig_dial(scene.near, FAR, 0);
    assert_true(refused->rejected);
    assert_string_equal(refused->hello.bytes, "no");
}

static void one_queue_pair_too_many_names_the_maximum_at_both_ends(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){.max_qp = 2});

    rig_device("192.0.2.3", (struct fake_settings){.name = "third0"});
    rig_connect(scene.near, FAR);
    rig_expect_failure(rig_dial(scene.near, FAR, 0), URDS_REASON_RESOURCES,
                       "queue pairs on near0: its maximum is 2");
    struct rig_peer *third = rig_dial(rig_open("192.0.2.3"), FAR, 0);
    rig_expect_failure(third, URDS_REASON_REJECTED, "queue pairs on far0: its maximum is 2");
    rig_expect_failure(third->far_end, URDS_REASON_RESOURCES, "its maximum is 2");
    assert_int_equal(rig_send(scene.out, 1, 64), 0);
    rig_expect(scene.in, 1, 64);
}

/* The figure includes the adapter's own queues, and is just enough. */
static void too_little_locked_memory_states_the_need_the_limit_and_the_remedy(UNUSED_STATE)
{
    struct rig_host *host;

    rig_device(NEAR, (struct fake_settings){.profile = "mlx5"});
    fake_limit_locked_memory(1 << 20);
    assert_open_fails(NEAR, NULL, -ENOMEM,
                      "needs 3411968 bytes of locked memory and the limit is 1048576 bytes: "
                      "raise `ulimit -l`");
    fake_limit_locked_memory(3411968 - 1);
    assert_open_fails(NEAR, NULL, -ENOMEM, "needs 3411968 bytes");
    fake_limit_locked_memory(3411968);
    assert_int_equal(rig_try_open(&host, NEAR, NULL), 0);
}

static void small_queues_are_named(UNUSED_STATE)
{
    rig_device(NEAR, (struct fake_settings){.name = "near0", .max_cqe = 64});
    assert_open_fails(NEAR, NULL, -ENOSPC, "max_cqe is 64");
}

static void unequal_mtus_use_the_smaller_whoever_dials(UNUSED_STATE)
{
    rig_device(NEAR, (struct fake_settings){.name = "near0", .mtu = IBV_MTU_4096});
    rig_device(FAR, (struct fake_settings){.name = "far0", .mtu = IBV_MTU_1024});
    struct rig_host *near = rig_open(NEAR), *far = rig_open(FAR);
    struct rig_peer *ends[] = {rig_connect(near, FAR), rig_connect(far, NEAR)};

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_int_equal(rig_path(ends[i]).mtu, 1024);
        assert_int_equal(rig_path(ends[i]->far_end).mtu, 1024);
        assert_int_equal(rig_send(ends[i], 7, FRAME_MAX), 0);
        rig_expect(ends[i]->far_end, 7, FRAME_MAX);
    }
}

static void a_link_local_peer_keeps_its_scope(UNUSED_STATE)
{
    rig_device("fe80::1", (struct fake_settings){.name = "near0"});
    rig_device("fe80::2", (struct fake_settings){.name = "far0"});
    rig_open("fe80::2%lo");

    struct rig_peer *in = rig_connect(rig_open("fe80::1%lo"), "fe80::2%lo")->far_end;
    assert_int_equal(in->remote.scope_id, if_nametoindex("lo"));
    assert_int_equal(in->local.scope_id, if_nametoindex("lo"));
}

static void a_forked_child_opens_a_context_of_its_own(UNUSED_STATE)
{
    struct fake_device *device = rig_device(NEAR, (struct fake_settings){.name = "near0"});
    int status;

    rig_open_port(NEAR, RIG_PORT);
    rig_open_port(NEAR, RIG_PORT + 1);
    assert_int_equal(fake_count(device).contexts, 1);
    pid_t child = fork();
    if (child == 0) {
        rig_open_port(NEAR, RIG_PORT + 2);
        _exit((int)fake_count(device).contexts);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), 2);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        RIG_CASE(a_dial_carries_both_hellos_and_the_tuning),
        RIG_CASE(the_port_and_gid_follow_the_source_address),
        RIG_CASE(a_named_device_is_checked),
        RIG_CASE(only_an_address_without_rdma_looks_like_no_device),
        RIG_CASE(a_taken_port_is_named),
        RIG_CASE(failed_dials_are_told_apart),
        RIG_CASE(one_queue_pair_too_many_names_the_maximum_at_both_ends),
        RIG_CASE(too_little_locked_memory_states_the_need_the_limit_and_the_remedy),
        RIG_CASE(small_queues_are_named),
        RIG_CASE(unequal_mtus_use_the_smaller_whoever_dials),
        RIG_CASE(a_link_local_peer_keeps_its_scope),
        RIG_CASE(a_forked_child_opens_a_context_of_its_own),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
