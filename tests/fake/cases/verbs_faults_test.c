/* Links, ports, addresses and devices that fail, and their return. */
#include <errno.h>
#include <string.h>

#include "tests/fake/cases/rig.h"

static void assert_carries_frames(struct rig_peer *out)
{
    assert_int_equal(rig_send(out, 5, 500), 0);
    rig_expect(out->far_end, 5, 500);
    assert_int_equal(rig_send(out->far_end, 6, 64), 0);
    rig_expect(out, 6, 64);
}

static void exhausted_retries_give_the_status_and_what_to_check(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_fail_next_send(scene.near_device, IBV_WC_RETRY_EXC_ERR);
    rig_send(scene.out, 1, 64);
    rig_send(scene.out, 2, 64);
    rig_drain(scene.near);
    rig_expect_failure(scene.out, URDS_REASON_TRANSFER,
                       "send ended with status 12 (transport retry counter exceeded)");
    assert_contains(scene.out->text,
                    "MTU along the path, PFC, both GIDs and firewalls on UDP 4791");
    assert_int_equal(rig_send(scene.out, 3, 64), -EAGAIN);
}

static void a_last_frame_outlives_the_disconnect(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    rig_send(scene.out, 4, 48);
    rig_close(scene.out);
    rig_settle();
    rig_expect_failure(scene.in, URDS_REASON_DISCONNECTED, "RDMA_CM_EVENT_DISCONNECTED");
    rig_expect(scene.in, 4, 48);
}

/* The fake gives each new queue pair the number of the one just destroyed. */
static void check_stale_completions(const char *profile)
{
    struct scene scene = rig_scene((struct fake_settings){.profile = profile});
    struct rig_peer *out = rig_connect(scene.near, FAR);

    for (int round = 0; round < 50; round++) {
        uint32_t number = rig_path(out).qp_number;
        for (int i = 0; i < 10; i++)
            assert_int_equal(rig_send(out->far_end, 1, 64), 0);
        assert_int_equal(rig_send(scene.in, round, 64), 0);
        fake_stall(scene.far_device, 1, true);
        for (int i = 0; i < 10; i++)
            assert_int_equal(rig_send(out, 2, 1000), 0);
        rig_close(out);
        rig_close(out->far_end);
        fake_stall(scene.far_device, 1, false);
        rig_settle();

        out = rig_connect(scene.near, FAR);
        assert_int_equal(rig_path(out).qp_number, number);
        rig_expect(scene.out, round, 64);
        assert_int_equal(rig_drain(scene.near) + rig_drain(scene.far), 0);
        assert_int_equal(out->reason, URDS_REASON_NONE);
        assert_true(fake_count(scene.near_device).receives_posted >
                    scene.near->transport->credit_pool);
    }
    assert_carries_frames(out);
}

static void completions_left_by_an_old_queue_pair_reach_no_link(UNUSED_STATE)
{
    check_stale_completions("rxe");
}

static void completions_purged_with_a_queue_pair_lose_no_buffer(UNUSED_STATE)
{
    check_stale_completions("mlx5");
}

/* Without the event, the link waits for a timeout. Either way, closing polls only to drain. */
static void closing_a_link_to_a_dead_peer_does_not_wait_for_the_device(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){.no_last_wqe_event = true});

    fake_stall(scene.far_device, 1, true);
    assert_int_equal(rig_send(scene.out, 1, 64), 0);

    unsigned long polls = fake_count(scene.near_device).polls;

    rig_close(scene.out);
    assert_int_equal(fake_count(scene.near_device).polls - polls, 1);
    assert_true(rig_tick(scene.near));
    assert_int_equal(fake_count(scene.near_device).qps, 1);
    assert_false(rig_tick(scene.near));
    assert_int_equal(fake_count(scene.near_device).qps, 0);
}

static void a_queue_pair_event_fails_the_link_or_completes_its_handshake(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_raise_qp_event(scene.far_device, IBV_EVENT_COMM_EST);
    rig_settle();
    assert_int_equal(fake_count(scene.far_device).comm_est_notices, 1);
    assert_carries_frames(scene.out);
    fake_raise_qp_event(scene.far_device, IBV_EVENT_QP_FATAL);
    rig_settle();
    rig_expect_failure(scene.in, URDS_REASON_TRANSFER,
                       "the queue pair failed (asynchronous event 1");
}

static void a_dial_that_gets_no_answer_can_be_closed(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_stall(scene.far_device, 1, true);
    struct rig_peer *out = rig_dial(scene.near, FAR, 0);
    assert_false(out->accepted || out->reason);
    rig_close(out);
    assert_int_equal(fake_count(scene.near_device).qps, 1);
}

static void a_port_that_goes_down_fails_its_links_until_it_is_up(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){.ports = 2});

    fake_set_port(scene.near_device, 2, false);
    rig_settle();
    assert_carries_frames(scene.out);
    fake_set_port(scene.near_device, 1, false);
    rig_settle();
    rig_expect_failure(scene.out, URDS_REASON_PORT_DOWN,
                       "near0 port 1 went down (asynchronous event 10, port error)");
    rig_expect_failure(rig_dial(scene.near, FAR, 0), URDS_REASON_PORT_DOWN, "port 1 is down");
    fake_set_port(scene.near_device, 1, true);
    assert_carries_frames(rig_connect(scene.near, FAR));
}

static void a_link_closed_in_an_outage_disconnects_when_the_path_is_back(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_set_port(scene.near_device, 1, false);
    rig_close(scene.out);
    rig_settle();
    assert_int_equal(fake_count(scene.near_device).qps, 0);
    assert_true(rig_tick(scene.near));
    fake_set_gid(scene.near_device, 1, 0, NULL, 0);
    fake_set_port(scene.near_device, 1, true);
    assert_true(rig_tick(scene.near));
    fake_set_gid(scene.near_device, 1, 3, NEAR, IBV_GID_TYPE_ROCE_V2);
    rig_settle();
    assert_false(rig_tick(scene.near));
    rig_settle();
    assert_int_equal(fake_count(scene.near_device).unsendable, 0);
    rig_expect_failure(scene.in, URDS_REASON_DISCONNECTED, "the peer disconnected");
}

static void a_gid_that_changes_index_is_followed(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_set_gid(scene.near_device, 1, 5, "192.0.2.77", IBV_GID_TYPE_ROCE_V2);
    rig_settle();
    assert_carries_frames(scene.out);
    fake_set_gid(scene.near_device, 1, 0, NULL, 0);
    rig_settle();
    rig_expect_failure(scene.out, URDS_REASON_PORT_DOWN, "lost the GID at index 0");
    rig_expect_failure(rig_dial(scene.near, FAR, 0), URDS_REASON_PORT_DOWN, "lost the address");
    fake_set_gid(scene.near_device, 1, 4, NEAR, IBV_GID_TYPE_ROCE_V2);
    assert_carries_frames(rig_connect(scene.near, FAR));
    assert_int_equal(fake_count(scene.near_device).gid_index, 4);
}

static void a_bind_that_lacks_memory_is_not_a_lost_address(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_fail_binds(scene.near_device, ENOMEM);
    fake_set_gid(scene.near_device, 1, 5, "192.0.2.77", IBV_GID_TYPE_ROCE_V2);
    rig_settle();
    rig_expect_failure(rig_dial(scene.near, FAR, 0), URDS_REASON_RESOURCES, strerror(ENOMEM));
    fake_fail_binds(scene.near_device, 0);
    assert_carries_frames(rig_connect(scene.near, FAR));
}

static void the_listener_follows_its_address_to_another_device(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_set_gid(scene.far_device, 1, 0, NULL, 0);
    rig_settle();
    assert_true(rig_tick(scene.far));
    rig_device(FAR, (struct fake_settings){.name = "far1"});
    links_close_failed(scene.far->transport);
    assert_false(rig_tick(scene.far));
    struct rig_peer *out = rig_connect(scene.near, FAR);
    assert_string_equal(rig_path(out->far_end).device, "far1");
    assert_carries_frames(out);
    assert_int_equal(fake_count(scene.far_device).locked_bytes, 0);
}

static void a_removed_device_is_released_at_once_and_used_again_on_return(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});
    const struct transport_ops *ops = scene.far->transport->ops;

    rig_send(scene.out, 8, 4000);
    struct frame frame = rig_expect(scene.in, 8, 4000);
    ops->pin(scene.far->transport, &frame);
    fake_remove_device(scene.far_device);
    rig_settle();
    assert_true(fake_device_is_released(scene.far_device));
    rig_expect_failure(scene.in, URDS_REASON_DEVICE_GONE, "far0 was removed");
    rig_expect_failure(rig_dial(scene.far, NEAR, 0), URDS_REASON_DEVICE_GONE, "far0 is gone");
    assert_true(rig_tick(scene.far));

    rig_device(FAR, (struct fake_settings){.name = "far0"});
    assert_false(rig_tick(scene.far));
    assert_carries_frames(rig_connect(scene.near, FAR));
    assert_int_equal(frame.data[3999], 8);
    ops->unpin(scene.far->transport);
}

static void a_fatal_device_error_rebuilds_the_queues(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    fake_raise_fatal(scene.far_device);
    rig_settle();
    rig_expect_failure(scene.in, URDS_REASON_DEVICE_GONE, "asynchronous event 8");
    assert_int_equal(fake_count(scene.far_device).locked_bytes, 0);
    assert_false(rig_tick(scene.far));
    assert_carries_frames(rig_connect(scene.near, FAR));
}

static void a_wildcard_serves_devices_and_families_as_they_come_and_go(UNUSED_STATE)
{
    struct rig_host *wildcard = rig_open("::");

    assert_true(rig_tick(wildcard));
    struct fake_device *first = rig_device(FAR, (struct fake_settings){.name = "far0"});
    assert_false(rig_tick(wildcard));
    struct fake_device *second = rig_device("2001:db8::2", (struct fake_settings){.name = "far1"});
    assert_int_equal(fake_count(first).locked_bytes + fake_count(second).locked_bytes, 0);

    fake_set_gid(rig_device(NEAR, (struct fake_settings){.name = "near0"}), 1, 1, "2001:db8::1",
                 IBV_GID_TYPE_ROCE_V2);
    struct rig_peer *four = rig_connect(rig_open_port(NEAR, RIG_PORT + 1), FAR);
    struct rig_peer *six = rig_connect(rig_open_port("2001:db8::1", RIG_PORT + 1), "2001:db8::2");
    for (int i = 0; i < 4; i++) {
        rig_send(four, 4, 64);
        rig_send(six, 6, 64);
    }
    for (int i = 0; i < 4; i++) {
        rig_expect(six->far_end, 6, 64);
        rig_expect(four->far_end, 4, 64);
    }
    fake_remove_device(first);
    rig_settle();
    assert_true(fake_device_is_released(first));
    assert_carries_frames(six);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        RIG_CASE(exhausted_retries_give_the_status_and_what_to_check),
        RIG_CASE(a_last_frame_outlives_the_disconnect),
        RIG_CASE(completions_left_by_an_old_queue_pair_reach_no_link),
        RIG_CASE(completions_purged_with_a_queue_pair_lose_no_buffer),
        RIG_CASE(closing_a_link_to_a_dead_peer_does_not_wait_for_the_device),
        RIG_CASE(a_queue_pair_event_fails_the_link_or_completes_its_handshake),
        RIG_CASE(a_dial_that_gets_no_answer_can_be_closed),
        RIG_CASE(a_port_that_goes_down_fails_its_links_until_it_is_up),
        RIG_CASE(a_link_closed_in_an_outage_disconnects_when_the_path_is_back),
        RIG_CASE(a_gid_that_changes_index_is_followed),
        RIG_CASE(a_bind_that_lacks_memory_is_not_a_lost_address),
        RIG_CASE(the_listener_follows_its_address_to_another_device),
        RIG_CASE(a_removed_device_is_released_at_once_and_used_again_on_return),
        RIG_CASE(a_fatal_device_error_rebuilds_the_queues),
        RIG_CASE(a_wildcard_serves_devices_and_families_as_they_come_and_go),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
