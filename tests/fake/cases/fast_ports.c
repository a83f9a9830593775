/* What the whole library asks of an adapter for the sake of speed. */
#include <stdlib.h>

#include "tests/conformance/cases/cases.h"
#include "tests/fake/fake.h"

#define MIB (1U << 20)

static struct fake_device *device;

static void use_device(const char *profile, unsigned gbps)
{
    if (device)
        fake_set_gid(device, 1, 0, NULL, IBV_GID_TYPE_ROCE_V2);
    device = fake_add_device(&(struct fake_settings){.profile = profile, .gbps = gbps});
    fake_set_gid(device, 1, 0, target.address, IBV_GID_TYPE_ROCE_V2);
}

static size_t mib_locked(unsigned gbps, size_t limit, struct urds_attr attr)
{
    use_device("rxe", gbps);
    fake_limit_locked_memory(limit);

    struct urds_endpoint *endpoint = open_with(attr);
    size_t locked = fake_locked_memory();

    fake_limit_locked_memory(0);
    assert_ok(close_endpoint(endpoint));
    return (locked + MIB / 2) / MIB;
}

static void buffers_follow_the_rate_and_the_locked_memory(void **state)
{
    (void)state;
    const struct urds_attr plain = {0};

    assert_int_equal(mib_locked(100, 0, plain), 5);
    assert_int_equal(mib_locked(200, 0, plain), 10);
    assert_int_equal(mib_locked(400, 0, plain), 20);
    assert_int_equal(mib_locked(400, 64 * (size_t)MIB, plain), 10);
    assert_int_equal(mib_locked(400, 8 * (size_t)MIB, plain), 5);
    assert_int_equal(mib_locked(400, 0, (struct urds_attr){.receive_frames = 128}), 9);
}

static void pass_every_size(struct urds_endpoint *from, struct urds_endpoint *to)
{
    const size_t lengths[] = {8144, 8145, 8192, 8208, 8209, 16416, 30000, 0, 32768, MIB};

    for (size_t i = 0; i < 30 * LENGTH_OF(lengths); i++) {
        send_message(from, urds_local(to), i, lengths[i % LENGTH_OF(lengths)]);
        expect_message(to, i, lengths[i % LENGTH_OF(lengths)]);
    }
}

static void ends_with_large_and_small_buffers_understand_each_other(void **state)
{
    (void)state;
    use_device("mlx5", 400);
    fake_limit_locked_memory(8 * (size_t)MIB);
    struct urds_endpoint *poor = open_default();
    fake_limit_locked_memory(0);
    struct urds_endpoint *rich = open_default(), *other = open_default();

    pass_every_size(poor, rich);
    pass_every_size(rich, poor);
    pass_every_size(rich, other);
}

static void queues_use_a_thread_domain_where_the_provider_has_one(void **state)
{
    (void)state;
    use_device("mlx5", 0);
    struct urds_endpoint *a = open_default(), *b = open_default();

    exchange(a, b);
    assert_int_equal(fake_count(device).lockless_queues, 4);
}

/* The fake mlx5 has doorbells for FAKE_THREAD_DOMAINS endpoints. */
static void an_endpoint_that_gets_no_thread_domain_works_as_usual(void **state)
{
    (void)state;
    struct urds_endpoint *first, *last = NULL;

    use_device("mlx5", 0);
    first = open_default();
    for (int i = 0; i < FAKE_THREAD_DOMAINS; i++)
        last = open_with((struct urds_attr){.receive_frames = 16});
    exchange(first, last);
    assert_int_equal(fake_count(device).lockless_queues, FAKE_THREAD_DOMAINS + 1);
}

/* Returns how many of the registrations of two endpoints, a large message and two regions were
 * relaxed. */
static unsigned relaxed_with(const char *setting)
{
    static char memory[64];
    struct urds_region *region;

    setenv("RDS_RELAXED_ORDERING", setting, 1);
    use_device("mlx5", 0);
    struct urds_endpoint *a = open_default(), *b = open_default();
    unsetenv("RDS_RELAXED_ORDERING");

    exchange(a, b);
    send_message(a, urds_local(b), 1, MIB);
    expect_message(b, 1, MIB);

    unsigned before = fake_count(device).relaxed_regions;

    assert_ok(urds_region_register(a, memory, sizeof memory, URDS_REGION_WRITE, &region));
    assert_int_equal(fake_count(device).relaxed_regions, before);
    assert_ok(urds_region_register(a, memory, sizeof memory, URDS_REGION_RELAXED, &region));
    assert_ok(close_endpoint(a));
    assert_ok(close_endpoint(b));
    return fake_count(device).relaxed_regions;
}

static void ordering_is_relaxed_unless_it_is_turned_off(void **state)
{
    (void)state;
    struct urds_attr attr = {.size = sizeof(attr), .transport = URDS_TRANSPORT_VERBS};
    struct urds_endpoint *endpoint;

    assert_int_equal(relaxed_with(""), 2 * 3 + 2 + 1);
    assert_int_equal(relaxed_with("0"), 0);
    assert_int_equal(relaxed_with("1"), 2 * 3 + 2 + 1);

    assert_ok(urds_addr_resolve(&attr.local, target.address, 0));
    setenv("RDS_RELAXED_ORDERING", "never", 1);
    int result = urds_open(&endpoint, &attr);
    unsetenv("RDS_RELAXED_ORDERING");
    assert_int_equal(result, -EINVAL);
    assert_non_null(strstr(urds_last_error(), "RDS_RELAXED_ORDERING"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(buffers_follow_the_rate_and_the_locked_memory),
        CASE(ends_with_large_and_small_buffers_understand_each_other),
        CASE(queues_use_a_thread_domain_where_the_provider_has_one),
        CASE(an_endpoint_that_gets_no_thread_domain_works_as_usual),
        CASE(ordering_is_relaxed_unless_it_is_turned_off),
    };

    target = (struct conformance_target){.transport = URDS_TRANSPORT_VERBS, .address = "127.0.0.1"};
    fake_reset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
