/* The ways in which real adapters and fabrics differ from Soft-RoCE, each on its own profile. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fake/cases/rig.h"

#define DEFAULT_FRAMES 384
#define USUAL_LIMIT (8U << 20)

static struct scene scene_on(const char *profile)
{
    return rig_scene((struct fake_settings){.profile = profile});
}

static void pass_frames(struct scene *scene, struct rig_peer *out, int count, uint32_t length)
{
    for (int i = 0; i < count; i++) {
        assert_int_equal(rig_send(out, i, length), 0);
        rig_expect(out->far_end, i, length);
        rig_drain(scene->near);
    }
}

/* ---- Inline data ---- */

static void each_adapter_gets_all_the_inline_data_that_it_takes(UNUSED_STATE)
{
    static const struct {
        const char *profile;
        unsigned bytes;
    } adapters[] = {{"mlx5", 220}, {"mlx4", 220}, {"bnxt_re", 96}, {"irdma", 101}, {"hfi1", 0}};

    for (size_t i = 0; i < COUNT_OF(adapters); i++) {
        struct scene scene = scene_on(adapters[i].profile);

        assert_int_equal(fake_count(scene.near_device).max_inline, adapters[i].bytes);
        for (uint32_t length = FRAME_MIN; length < 256; length++)
            pass_frames(&scene, scene.out, 1, length);
        assert_int_equal(fake_count(scene.near_device).inline_sends,
                         adapters[i].bytes ? adapters[i].bytes - FRAME_MIN + 1 : 0);
        rig_reset(NULL);
    }
}

/* On mlx5 a queue with less inline data is smaller, and might just have fitted. */
static void a_lack_of_locked_memory_does_not_lower_the_inline_size(UNUSED_STATE)
{
    struct scene scene = scene_on("mlx5");

    fake_limit_locked_memory(fake_locked_memory() + 4096);
    rig_expect_failure(rig_dial(scene.near, FAR, 0), URDS_REASON_RESOURCES, "`ulimit -l` is");
    fake_limit_locked_memory(0);
    rig_connect(scene.near, FAR);
    assert_int_equal(fake_count(scene.near_device).max_inline, 220);
}

/* ---- Locked memory ---- */

static void a_full_queue_pair_is_not_rounded_up_to_twice_its_size(UNUSED_STATE)
{
    static const char *const profiles[] = {"mlx5", "mlx4", "bnxt_re"};

    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        struct scene scene = scene_on(profiles[i]);
        size_t before = fake_count(scene.near_device).locked_bytes;

        rig_connect(scene.near, FAR);
        assert_in_range(fake_count(scene.near_device).locked_bytes - before, 1, 64 << 10);
        rig_reset(NULL);
    }
}

/* Opens a default endpoint under the limit. The far end's own queues lock nothing. */
static struct scene scene_with_limit(const char *profile, size_t limit)
{
    struct scene scene = {.far_device = rig_device(FAR, (struct fake_settings){.profile = "rxe"})};

    rig_use_frames(DEFAULT_FRAMES, FRAME_MAX);
    scene.far = rig_open(FAR);
    fake_limit_locked_memory(fake_locked_memory() + limit);
    scene.near_device = rig_device(NEAR, (struct fake_settings){.profile = profile});
    scene.near = rig_open(NEAR);
    return scene;
}

/* Also checks that the last link, whose queues are short, still works. */
static unsigned connect_until_full(struct scene *scene)
{
    struct rig_peer *link, *last = NULL;
    unsigned count = 0;

    for (; (link = rig_dial(scene->near, FAR, 0))->accepted; count++)
        last = link;
    rig_expect_failure(link, URDS_REASON_RESOURCES, "ulimit -l");
    rig_close(link);
    assert_non_null(last);
    pass_frames(scene, last, 100, 64);
    return count;
}

static void the_usual_limit_on_locked_memory_holds_two_hundred_links_on_mlx5(UNUSED_STATE)
{
    struct scene scene = scene_with_limit("mlx5", USUAL_LIMIT);

    assert_in_range(connect_until_full(&scene), 200, 300);
}

static void the_number_of_links_that_is_promised_is_the_number_that_fit(UNUSED_STATE)
{
    static const char *const profiles[] = {"mlx5", "mlx4", "bnxt_re", "irdma"};

    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        struct scene scene = scene_with_limit(profiles[i], USUAL_LIMIT);
        struct transport *transport = scene.near->transport;
        size_t limit = fake_count(scene.far_device).locked_bytes + USUAL_LIMIT;
        int promised = transport->ops->link_capacity(transport, limit);

        assert_int_equal(connect_until_full(&scene), promised);
        assert_int_equal(transport->ops->link_capacity(transport, limit), 0);
        rig_reset(NULL);
    }
}

static void our_buffers_stay_out_of_a_child_where_a_fork_would_spoil_them(UNUSED_STATE)
{
    unsigned char resident;
    int status;

    fake_set_fork_status(IBV_FORK_DISABLED);
    struct scene scene = scene_on("mlx5");
    pid_t child = fork();

    if (child == 0)
        _exit(mincore(scene.near->arena, 1, &resident) == 0 ? 0 : errno);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), ENOMEM);
}

/* ---- Closing ---- */

static void a_link_that_closes_in_the_middle_of_a_frame_loses_no_buffer(UNUSED_STATE)
{
    struct scene scene = scene_on("mlx5");

    for (int i = 0; i < 2 * RIG_FRAMES; i++) {
        struct rig_peer *out = rig_connect(scene.near, FAR);

        /* Every other queue pair fails by itself, and raises its event before it is closed. */
        if (i % 2) {
            fake_fail_next_send(scene.near_device, IBV_WC_RETRY_EXC_ERR);
            rig_send(out, 1, 64);
            rig_settle();
        }
        rig_close(out);
        rig_close(out->far_end);
        rig_settle();
        assert_int_equal(fake_count(scene.near_device).qps, 1);
        rig_drain(scene.near);
        rig_drain(scene.far);
    }
    assert_int_equal(fake_count(scene.near_device).receives_lost, 0);
    pass_frames(&scene, scene.in, 10, 64);
}

/* ---- Adapters without a shared receive queue ---- */

static void a_link_with_its_own_receives_is_never_sent_more_than_they_hold(UNUSED_STATE)
{
    rig_use_frames(DEFAULT_FRAMES, FRAME_MAX);
    struct scene scene = scene_on("irdma");
    uint32_t window = scene.in->link->max_window;
    struct frame frames[32];

    assert_int_equal(window, 14);
    /* The engine grants the window again while it still holds the frames of the last. */
    for (int round = 0; round < 20; round++) {
        for (uint32_t i = 0; i < window + 2; i++)
            assert_int_equal(rig_send(scene.out, round, 500), 0);
        assert_int_equal(rig_poll(scene.far, frames, COUNT_OF(frames)), window + 2);
        rig_drain(scene.near);
    }
    assert_int_equal(fake_count(scene.near_device).not_ready, 0);
}

static void the_completion_queue_grows_with_the_links_own_receives(UNUSED_STATE)
{
    struct rig_peer *links[200];

    rig_use_frames(DEFAULT_FRAMES, FRAME_MAX);
    struct scene scene = scene_on("irdma");

    for (size_t i = 0; i < COUNT_OF(links); i++)
        links[i] = rig_connect(scene.near, FAR);
    /* Every send and every receive is now flushed, with no poll in between. */
    fake_stall(scene.far_device, 1, true);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        while (rig_send(links[i], 1, 64) == 0)
            continue;
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        fake_fail_next_send(scene.near_device, IBV_WC_RETRY_EXC_ERR);
        fake_stall(scene.far_device, 1, true);
    }
    assert_int_equal(rig_drain(scene.near), 0);
    rig_expect_failure(links[0], URDS_REASON_TRANSFER, "status 12");
}

static void a_pinned_frame_outlives_the_link_that_owned_its_buffer(UNUSED_STATE)
{
    struct scene scene = scene_on("irdma");
    const struct transport_ops *ops = scene.far->transport->ops;
    struct rig_peer *other = rig_connect(scene.near, FAR);
    size_t locked = fake_count(scene.far_device).locked_bytes;

    rig_send(scene.out, 7, 4000);
    struct frame frame = rig_expect(scene.in, 7, 4000);

    ops->pin(scene.far->transport, &frame);
    rig_send(scene.out, 8, 64);
    rig_send(other, 9, 64);
    rig_close(scene.in);
    assert_true(fake_count(scene.far_device).locked_bytes < locked);
    rig_expect(other->far_end, 9, 64);
    pass_frames(&scene, other, 50, 64);
    assert_int_equal(frame.data[3999], 7);
    ops->unpin(scene.far->transport);
}

/* ---- Devices that we cannot use ---- */

static void iwarp_and_efa_are_named_and_count_as_no_device(UNUSED_STATE)
{
    rig_device(FAR, (struct fake_settings){.profile = "efa"});
    assert_open_fails(FAR, NULL, -ENODEV, "efa_0 is a device without RC queue pairs, such as EFA");
    assert_open_fails(FAR, "efa_0", -ENXIO, "such as EFA, which urds cannot use");
    rig_device(NEAR, (struct fake_settings){.profile = "iwarp"});
    assert_open_fails(NEAR, NULL, -ENODEV, "cxgb4_0 is an iWARP device, which urds cannot use");
}

static void a_wildcard_endpoint_serves_the_good_port_beside_them(UNUSED_STATE)
{
    rig_device("198.51.100.1", (struct fake_settings){.profile = "iwarp"});
    rig_device("198.51.100.2", (struct fake_settings){.profile = "efa"});
    rig_device(NEAR, (struct fake_settings){.profile = "irdma"});
    rig_device(FAR, (struct fake_settings){.profile = "bnxt_re"});
    rig_open("::");

    struct rig_peer *out = rig_connect(rig_open_port(NEAR, RIG_PORT + 1), FAR);

    assert_int_equal(rig_send(out, 1, 64), 0);
    rig_expect(out->far_end, 1, 64);
}

/* ---- Connecting ---- */

static void links_to_different_peers_share_source_ports(UNUSED_STATE)
{
    static const char *const peers[] = {"192.0.2.3", "192.0.2.4", "192.0.2.5"};

    rig_device("127.0.0.1", (struct fake_settings){.source_ports = 6});
    struct rig_host *near = rig_open("127.0.0.1");

    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        rig_device(peers[i], (struct fake_settings){0});
        rig_open(peers[i]);
        for (int link = 0; link < 5; link++) /* the endpoint's hold on the device has the sixth */
            rig_connect(near, peers[i]);
    }
    rig_expect_failure(rig_dial(near, peers[0], 0), URDS_REASON_RESOURCES,
                       "no free source port on 127.0.0.1: widen net.ipv4.ip_local_port_range");
}

static void two_mlx5_adapters_agree_on_their_options(UNUSED_STATE)
{
    struct scene scene = scene_on("mlx5");

    assert_int_not_equal(fake_count(scene.near_device).ece_options, 0);
    assert_int_not_equal(fake_count(scene.far_device).ece_options, 0);

    rig_device("192.0.2.3", (struct fake_settings){.profile = "mlx4"});
    struct rig_host *older = rig_open("192.0.2.3");

    rig_connect(scene.near, "192.0.2.3");
    rig_connect(older, FAR);
    assert_int_equal(fake_count(scene.near_device).ece_options, 0);
    assert_int_equal(fake_count(scene.far_device).ece_options, 0);
}

static void exhausted_retries_on_infiniband_do_not_send_the_user_to_pfc(UNUSED_STATE)
{
    struct scene scene = scene_on("mlx5");

    fake_fail_next_send(scene.near_device, IBV_WC_RETRY_EXC_ERR);
    rig_send(scene.out, 1, 64);
    rig_drain(scene.near);
    rig_expect_failure(scene.out, URDS_REASON_TRANSFER, "that both are in the partition");
}

/* ---- The subnet manager ---- */

static struct scene start_dials(struct rig_peer **dials, size_t count)
{
    struct scene scene = scene_on("mlx5");

    fake_hold_path_queries(scene.near_device, true);
    for (size_t i = 0; i < count; i++)
        dials[i] = rig_dial(scene.near, FAR, 0);
    return scene;
}

static void few_path_queries_are_open_at_once_and_all_dials_get_their_turn(UNUSED_STATE)
{
    struct rig_peer *dials[40];
    struct scene scene = start_dials(dials, COUNT_OF(dials));

    for (size_t done = 0; done < COUNT_OF(dials); done += 4) {
        assert_int_equal(fake_count(scene.near_device).path_queries_open, 4);
        assert_false(dials[done]->accepted);
        fake_answer_path_queries(scene.near_device, 0);
        rig_settle();
        assert_true(dials[done]->accepted && dials[done + 3]->accepted);
    }
    assert_true(scene.near->transport->dials_are_costly);
}

static void giving_up_a_dial_and_redialling_does_not_add_a_query(UNUSED_STATE)
{
    struct rig_peer *dials[6];
    struct scene scene = start_dials(dials, COUNT_OF(dials));

    for (size_t i = 0; i < 10 * COUNT_OF(dials); i++) {
        rig_close(dials[i % COUNT_OF(dials)]);
        dials[i % COUNT_OF(dials)] = rig_dial(scene.near, FAR, 0);
        rig_tick(scene.near);
    }
    assert_int_equal(fake_count(scene.near_device).path_queries_open, 4);
    fake_hold_path_queries(scene.near_device, false);
    fake_answer_path_queries(scene.near_device, 0);
    rig_settle();
    for (size_t i = 0; i < COUNT_OF(dials); i++)
        assert_true(dials[i]->accepted);
}

static void a_silent_subnet_manager_is_blamed_and_then_asked_one_query_at_a_time(UNUSED_STATE)
{
    struct rig_peer *dials[10];
    struct scene scene = start_dials(dials, COUNT_OF(dials));

    fake_answer_path_queries(scene.near_device, -ETIMEDOUT);
    rig_settle();
    for (size_t i = 0; i < COUNT_OF(dials); i++) {
        rig_expect_failure(dials[i], URDS_REASON_NO_ROUTE, "the subnet manager did not answer");
        rig_dial(scene.near, FAR, 0);
    }
    assert_int_equal(fake_count(scene.near_device).path_queries_open, 1);
    fake_answer_path_queries(scene.near_device, 0);
    rig_settle();
    assert_int_equal(fake_count(scene.near_device).path_queries_open, 4);
}

static void dials_that_await_a_path_do_not_hold_up_a_removal(UNUSED_STATE)
{
    struct rig_peer *dials[10];
    struct scene scene = start_dials(dials, COUNT_OF(dials));

    fake_remove_device(scene.near_device);
    rig_settle();
    assert_true(fake_device_is_released(scene.near_device));
    rig_device(NEAR, (struct fake_settings){.profile = "mlx5"});
    rig_connect(scene.near, FAR);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        RIG_CASE(each_adapter_gets_all_the_inline_data_that_it_takes),
        RIG_CASE(a_lack_of_locked_memory_does_not_lower_the_inline_size),
        RIG_CASE(a_full_queue_pair_is_not_rounded_up_to_twice_its_size),
        RIG_CASE(the_usual_limit_on_locked_memory_holds_two_hundred_links_on_mlx5),
        RIG_CASE(the_number_of_links_that_is_promised_is_the_number_that_fit),
        RIG_CASE(our_buffers_stay_out_of_a_child_where_a_fork_would_spoil_them),
        RIG_CASE(a_link_that_closes_in_the_middle_of_a_frame_loses_no_buffer),
        RIG_CASE(a_link_with_its_own_receives_is_never_sent_more_than_they_hold),
        RIG_CASE(the_completion_queue_grows_with_the_links_own_receives),
        RIG_CASE(a_pinned_frame_outlives_the_link_that_owned_its_buffer),
        RIG_CASE(iwarp_and_efa_are_named_and_count_as_no_device),
        RIG_CASE(a_wildcard_endpoint_serves_the_good_port_beside_them),
        RIG_CASE(links_to_different_peers_share_source_ports),
        RIG_CASE(two_mlx5_adapters_agree_on_their_options),
        RIG_CASE(exhausted_retries_on_infiniband_do_not_send_the_user_to_pfc),
        RIG_CASE(few_path_queries_are_open_at_once_and_all_dials_get_their_turn),
        RIG_CASE(giving_up_a_dial_and_redialling_does_not_add_a_query),
        RIG_CASE(a_silent_subnet_manager_is_blamed_and_then_asked_one_query_at_a_time),
        RIG_CASE(dials_that_await_a_path_do_not_hold_up_a_removal),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
