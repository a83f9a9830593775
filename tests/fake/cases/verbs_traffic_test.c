/* The fast path: what is posted, and how scarce buffers and queue entries are shared. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fake/cases/rig.h"

static unsigned send_until_refused(struct rig_peer *peer, uint32_t length)
{
    unsigned count = 0;

    while (rig_send(peer, (uint8_t)count, length) == 0)
        assert_true(++count < 1000);
    return count;
}

static void small_sends_are_inline_and_seldom_signalled(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    for (int i = 0; i < 320; i++) {
        assert_int_equal(rig_send(scene.out, i, 112), 0);
        rig_expect(scene.in, i, 112);
        rig_drain(scene.near);
    }
    struct fake_counts counts = fake_count(scene.near_device);
    assert_int_equal(counts.inline_sends, 320);
    assert_int_equal(counts.signalled_sends, 10);
    assert_int_equal(counts.not_ready, 0);
}

static void every_size_arrives_whatever_the_inline_limit(UNUSED_STATE)
{
    static const unsigned limits[] = {1, 60, 512};

    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct scene scene = rig_scene((struct fake_settings){.max_inline = limits[i]});
        for (uint32_t length = FRAME_MIN; length <= FRAME_MAX; length += length < 256 ? 1 : 64) {
            assert_int_equal(rig_send(scene.out, length, length), 0);
            rig_expect(scene.in, length, length);
            rig_drain(scene.near);
        }
        rig_reset(NULL);
    }
}

static void batched_frames_share_a_doorbell_and_are_copied(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});
    const struct transport_ops *ops = scene.near->transport->ops;
    uint8_t bytes[1000];

    for (int i = 0; i < 20; i++) {
        memset(bytes, i, sizeof bytes);
        assert_int_equal(ops->batch_add(scene.out->link, bytes, 48, bytes, i * 50), 0);
    }
    ops->batch_send(scene.out->link);
    assert_int_equal(fake_count(scene.near_device).doorbells, 1);
    for (int i = 0; i < 20; i++)
        rig_expect(scene.in, i, 48 + i * 50);
}

static void frames_in_the_arena_need_no_bounce_slot(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});
    uint8_t *last = scene.near->arena + RIG_ARENA_SIZE - FRAME_MAX;

    memset(last, 9, FRAME_MAX);
    fake_stall(scene.far_device, 1, true);
    for (int i = 0; i < 64; i++)
        assert_int_equal(scene.near->transport->ops->send(scene.out->link, last, FRAME_MAX), 0);
    fake_stall(scene.far_device, 1, false);
    for (int i = 0; i < 64; i++)
        rig_expect(scene.in, 9, FRAME_MAX);
}

static void a_refused_sender_is_woken_when_there_is_room(UNUSED_STATE)
{
    static const uint32_t lengths[] = {64, FRAME_MAX};
    struct scene scene = rig_scene((struct fake_settings){0});

    for (unsigned i = 0; i < 2 * 70; i++) {
        fake_stall(scene.far_device, 1, true);
        unsigned sent = send_until_refused(scene.out, lengths[i % 2]);
        scene.near->transport->ops->arm(scene.near->transport);
        fake_stall(scene.far_device, 1, false);
        rig_settle();
        assert_int_equal(scene.near->cq_events, i + 1);
        assert_true(sent >= 32);
        for (unsigned n = 0; n < sent; n++)
            rig_expect(scene.in, n, lengths[i % 2]);
        rig_drain(scene.near);
    }
}

static void the_event_that_ends_a_sleep_is_read_only_when_the_next_begins(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    for (uint8_t i = 0; i < 100; i++) {
        scene.far->transport->ops->arm(scene.far->transport);
        rig_settle();
        assert_int_equal(rig_send(scene.out, i, 64), 0);
        rig_wake();
        rig_expect(scene.in, i, 64);
        rig_drain(scene.near);
    }
    assert_int_equal(scene.far->cq_events, 0);
}

static void stuck_links_leave_room_for_a_healthy_one(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){.max_cqe = 1024});
    struct fake_device *stuck = rig_device("192.0.2.3", (struct fake_settings){.name = "stuck0"});
    struct rig_peer *links[12];

    rig_open("192.0.2.3");
    for (size_t i = 0; i < COUNT_OF(links); i++)
        links[i] = rig_connect(scene.near, "192.0.2.3");
    fake_stall(stuck, 1, true);
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        send_until_refused(links[i], FRAME_MAX);
        send_until_refused(links[i], 64);
    }
    for (int i = 0; i < 100; i++) {
        assert_int_equal(rig_send(scene.out, i, FRAME_MAX), 0);
        rig_expect(scene.in, i, FRAME_MAX);
        rig_drain(scene.near);
    }
    for (size_t i = 0; i < COUNT_OF(links); i++)
        rig_close(links[i]);
    rig_settle();
    assert_int_equal(send_until_refused(scene.out, FRAME_MAX), 32);
}

static void a_link_has_as_many_bytes_in_flight_whatever_its_frames(UNUSED_STATE)
{
    static const uint32_t lengths[] = {FRAME_MAX, URDS_MAX_FRAME_SIZE, 2 * FRAME_MAX, FRAME_MAX};

    rig_use_frames(RIG_FRAMES, URDS_MAX_FRAME_SIZE);
    struct scene scene = rig_scene((struct fake_settings){0});
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        fake_stall(scene.far_device, 1, true);
        unsigned sent = send_until_refused(scene.out, lengths[i]);
        fake_stall(scene.far_device, 1, false);
        assert_int_equal(sent * lengths[i] / 1024, 256);
        for (unsigned n = 0; n < sent; n++)
            rig_expect(scene.in, n, lengths[i]);
        rig_drain(scene.near);
    }
}

static void frames_of_mixed_sizes_on_several_links_never_share_a_slot(UNUSED_STATE)
{
    enum {
        LINKS = 6,
        MOST = 200
    };
    struct rig_peer *links[LINKS], *senders[MOST];
    uint32_t lengths[MOST];
    unsigned seed = 1;

    rig_use_frames(RIG_FRAMES, URDS_MAX_FRAME_SIZE);
    struct scene scene = rig_scene((struct fake_settings){0});
    for (size_t i = 0; i < LINKS; i++)
        links[i] = rig_connect(scene.near, FAR);
    for (int round = 0; round < 30; round++) {
        unsigned sent = 0;
        fake_stall(scene.far_device, 1, true);
        for (unsigned n = 0; n < MOST; n++) {
            senders[sent] = links[n * LINKS / MOST];
            lengths[sent] = 300 + rand_r(&seed) % (URDS_MAX_FRAME_SIZE - 299);
            sent += rig_send(senders[sent], sent, lengths[sent]) == 0;
        }
        fake_stall(scene.far_device, 1, false);
        assert_true(sent >= 128 / 9);
        for (unsigned n = 0; n < sent; n++) {
            struct frame frame;
            assert_int_equal(rig_poll(scene.far, &frame, 1), 1);
            assert_int_equal(frame.length, lengths[frame.data[0]]);
            assert_memory_equal(frame.data, frame.data + 1, frame.length - 1);
        }
        rig_drain(scene.near);
    }
}

static void a_backlog_ends_overbooking_for_a_while_even_if_sends_complete_in_it(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});
    const bool *may_overcommit = &scene.near->transport->may_overcommit;
    struct frame frames[32];

    assert_int_equal(rig_send(scene.in, 1, 64), 0);
    assert_int_equal(rig_drain(scene.near), 1);
    assert_true(*may_overcommit);
    for (int i = 0; i < 20; i++) {
        assert_int_equal(rig_send(scene.in, 1, 64), 0);
        assert_int_equal(rig_send(scene.out, 1, FRAME_MAX), 0);
    }
    assert_in_range(rig_poll(scene.near, frames, COUNT_OF(frames)), 1, 20);
    assert_false(*may_overcommit);
    rig_drain(scene.near);
    for (int i = 0; i < RIG_FRAMES; i++) {
        if (i == RIG_FRAMES / 2)
            assert_false(*may_overcommit);
        assert_int_equal(rig_send(scene.in, 1, 64), 0);
        assert_int_equal(rig_drain(scene.near), 1);
        rig_drain(scene.far);
    }
    assert_true(*may_overcommit);
}

/* Each send fails, signalled or not, while every receive buffer has a completion waiting too. */
static void a_flood_of_flushes_cannot_overrun_the_completion_queue(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){.max_cqe = 512});
    struct rig_peer *links[200];

    for (size_t i = 0; i < COUNT_OF(links); i++)
        links[i] = rig_connect(scene.near, FAR);
    for (int i = 0; i < RIG_FRAMES; i++)
        assert_int_equal(rig_send(scene.in, 1, 64), 0);
    fake_stall(scene.far_device, 1, true);
    unsigned sent = 0;
    for (size_t i = 0; i < COUNT_OF(links); i++)
        sent += send_until_refused(links[i], 64);
    assert_true(sent > 400);
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        fake_fail_next_send(scene.near_device, IBV_WC_RETRY_EXC_ERR);
        fake_stall(scene.far_device, 1, true);
    }
    assert_int_equal(rig_drain(scene.near), RIG_FRAMES);
}

static void idle_links_do_not_use_up_the_send_budget(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){.max_cqe = 256});

    for (int i = 0; i < 300; i++) {
        struct rig_peer *link = rig_connect(scene.near, FAR);
        assert_int_equal(rig_send(link, i, 64), 0);
        rig_expect(link->far_end, i, 64);
        rig_drain(scene.near);
    }
}

static void credits_never_exceed_the_posted_buffers(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    for (unsigned burst = 1; burst < 40; burst++) {
        for (unsigned i = 0; i < burst; i++)
            assert_int_equal(rig_send(scene.out, 1, 64), 0);
        assert_int_equal(rig_drain(scene.far), burst);
        rig_drain(scene.near);
        assert_true(fake_count(scene.far_device).receives_posted >
                    scene.far->transport->credit_pool);
    }
}

static void a_pinned_frame_outlasts_later_polls(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});
    const struct transport_ops *ops = scene.far->transport->ops;

    rig_send(scene.out, 200, 64);
    struct frame frame = rig_expect(scene.in, 200, 64);
    ops->pin(scene.far->transport, &frame);
    for (int i = 0; i < 3 * RIG_FRAMES; i++) {
        assert_int_equal(rig_send(scene.out, 1, 64), 0);
        rig_expect(scene.in, 1, 64);
        rig_drain(scene.near);
    }
    assert_int_equal(frame.data[63], 200);
    ops->unpin(scene.far->transport);
}

static void a_frame_shorter_than_a_header_fails_its_link(UNUSED_STATE)
{
    struct scene scene = rig_scene((struct fake_settings){0});

    rig_send(scene.out, 1, FRAME_MIN - 1);
    assert_int_equal(rig_drain(scene.far), 0);
    rig_expect_failure(scene.in, URDS_REASON_PROTOCOL, "47 bytes");
    assert_int_equal(rig_send(scene.in, 1, 64), -EAGAIN);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        RIG_CASE(small_sends_are_inline_and_seldom_signalled),
        RIG_CASE(every_size_arrives_whatever_the_inline_limit),
        RIG_CASE(batched_frames_share_a_doorbell_and_are_copied),
        RIG_CASE(frames_in_the_arena_need_no_bounce_slot),
        RIG_CASE(a_refused_sender_is_woken_when_there_is_room),
        RIG_CASE(the_event_that_ends_a_sleep_is_read_only_when_the_next_begins),
        RIG_CASE(stuck_links_leave_room_for_a_healthy_one),
        RIG_CASE(a_link_has_as_many_bytes_in_flight_whatever_its_frames),
        RIG_CASE(frames_of_mixed_sizes_on_several_links_never_share_a_slot),
        RIG_CASE(a_backlog_ends_overbooking_for_a_while_even_if_sends_complete_in_it),
        RIG_CASE(a_flood_of_flushes_cannot_overrun_the_completion_queue),
        RIG_CASE(idle_links_do_not_use_up_the_send_budget),
        RIG_CASE(credits_never_exceed_the_posted_buffers),
        RIG_CASE(a_pinned_frame_outlasts_later_polls),
        RIG_CASE(a_frame_shorter_than_a_header_fails_its_link),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
