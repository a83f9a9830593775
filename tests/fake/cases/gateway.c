/* The gateway's RC code on the fake provider. Two gateways talk to each other, each taking the
 * other for a kernel. Every case runs on FAKE_PROFILE. */
#include <urds_gateway.h>

#include "tests/conformance/cases/transfers.h"
#include "tests/fake/fake.h"

#define NEAR "127.0.1.1"
#define FAR "127.0.1.2"
#define SIZE 100000

static struct fake_device *near_device, *far_device;
static struct urds_endpoint *near, *far;

static struct fake_device *add_device(const char *name, const char *address)
{
    struct fake_device *device = fake_add_device(&(struct fake_settings){.name = name});

    fake_set_gid(device, 1, 0, address, IBV_GID_TYPE_ROCE_V2);
    return device;
}

/* Each endpoint finds no gateway for its address, and so starts one in this process. */
static struct urds_endpoint *open_on(const char *address)
{
    target.address = address;
    return open_with((struct urds_attr){.flags = URDS_OPEN_KERNEL_PEERS, .linger_ms = 1});
}

static void pass_message(uint64_t number, size_t length)
{
    send_message(near, urds_local(far), number, length);
    expect_message(far, number, length);
    assert_ok(urds_flush(near, NULL, PATIENCE));
}

static int connect_two_gateways(void **state)
{
    case_begin(state);
    fake_reset();
    near_device = add_device("near0", NEAR);
    far_device = add_device("far0", FAR);
    near = open_on(NEAR);
    far = open_on(FAR);
    pass_message(0, 1);
    return 0;
}

static void expect_link_down(enum urds_reason reason, const char *words)
{
    struct urds_event event = await_event(near, URDS_EVENT_LINK_DOWN);

    if (event.reason != reason || !strstr(event.detail, words))
        fail_msg("the link ended with '%s': %s", urds_reason_name(event.reason), event.detail);
}

static void messages_of_every_kind_of_size_pass_both_ways(void **state)
{
    static const size_t lengths[] = {0, 1, 4095, 4096, 4097, 65536, 1 << 20};

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        pass_message(i, lengths[i]);
        send_message(far, urds_local(near), i, lengths[i]);
        expect_message(near, i, lengths[i]);
    }
    assert_string_equal(link_to(near, urds_local(far)).path.device, "near0");
    assert_int_equal(link_to(near, urds_local(far)).path.mtu, 4096);
}

/* The first region keeps the second from lying at the start of the gateway's memory. */
static void a_region_is_read_and_written_through_its_cookie(void **state)
{
    (void)state;
    make_area(far, 1, READ_WRITE, 0);
    struct area theirs = make_area(far, SIZE, READ_WRITE, 1), ours = make_area(near, SIZE, 0, 2);
    uint64_t cookie = offer(&theirs, near);

    assert_int_equal(cookie, cookie_of(&theirs));
    start_transfer(&ours, urds_local(far), URDS_TRANSFER_READ, cookie, 1);
    expect_notice(near, 1, URDS_STATUS_DONE);
    expect_message(far, 1, NOTE_LENGTH);
    assert_true(is_message(ours.bytes, 1, SIZE));
    fill_message(ours.bytes, 3, SIZE);
    start_transfer(&ours, urds_local(far), URDS_TRANSFER_WRITE, cookie, 2);
    expect_message(far, 2, NOTE_LENGTH);
    assert_true(is_message(theirs.bytes, 3, SIZE));
}

static void the_own_address_takes_messages_past_the_device_and_refuses_transfers(void **state)
{
    (void)state;
    struct urds_endpoint *neighbour = open_on(NEAR);
    struct area theirs = make_area(neighbour, SIZE, READ_WRITE, 1),
                ours = make_area(near, SIZE, 0, 2);
    struct urds_buffer whole = part_of(&ours, 0, SIZE);
    const struct urds_request request = {.transfer = URDS_TRANSFER_READ,
                                         .buffer_count = 1,
                                         .buffers = &whole,
                                         .cookie = offer(&theirs, near)};

    assert_int_equal(try_request(near, urds_local(neighbour), request), -EOPNOTSUPP);
    send_message(near, urds_local(neighbour), 1, 1 << 20);
    expect_message(neighbour, 1, 1 << 20);
    assert_int_equal(link_to(near, urds_local(neighbour)).path.transport, URDS_TRANSPORT_SHM);
}

static void a_port_that_goes_down_ends_the_link_which_disconnects_only_once_it_is_up(void **state)
{
    (void)state;
    fake_set_port(near_device, 1, false);
    expect_link_down(URDS_REASON_PORT_DOWN, "near0 port 1 went down");
    eventually(fake_count(near_device).qps == 0);
    fake_set_port(near_device, 1, true);
    pass_message(1, 100);
    assert_int_equal(fake_count(near_device).unsendable, 0);
}

static void data_before_the_end_of_the_handshake_is_passed_on_to_rdma_cm(void **state)
{
    (void)state;
    fake_raise_qp_event(far_device, IBV_EVENT_COMM_EST);
    eventually(fake_count(far_device).comm_est_notices == 1);
    pass_message(1, 100);
    assert_no_event(near, URDS_EVENT_LINK_DOWN);
}

static void a_queue_pair_or_device_that_fails_is_replaced(void **state)
{
    (void)state;
    fake_raise_qp_event(near_device, IBV_EVENT_QP_FATAL);
    expect_link_down(URDS_REASON_TRANSFER, "the queue pair failed");
    pass_message(1, 100);
    while (urds_next_event(near, &(struct urds_event){.size = sizeof(struct urds_event)}) == 0)
        continue;
    fake_raise_fatal(near_device);
    expect_link_down(URDS_REASON_DEVICE_GONE, "near0 failed");
    pass_message(2, 100);
}

static void a_removed_device_is_released_and_used_again_on_return(void **state)
{
    (void)state;
    make_area(near, SIZE, READ_WRITE, 1);
    fake_remove_device(near_device);
    eventually(fake_device_is_released(near_device));
    expect_link_down(URDS_REASON_DEVICE_GONE, "near0 was removed");
    add_device("near0", NEAR);
    pass_message(1, 100);
}

static void a_gateway_that_only_listens_does_not_hold_up_a_removal(void **state)
{
    struct urds_gateway_attr attr = {.size = sizeof attr, .transport = URDS_TRANSPORT_VERBS};
    struct fake_device *device = add_device("idle0", "127.0.1.3");
    struct urds_gateway *gateway;

    (void)state;
    assert_ok(urds_addr_resolve(&attr.local, "127.0.1.3", 0));
    assert_ok(urds_gateway_open(&gateway, &attr));
    fake_remove_device(device);
    eventually(fake_device_is_released(device));
    urds_gateway_close(gateway);
}

static void a_gateway_on_an_iwarp_address_says_that_it_cannot_use_it(void **state)
{
    struct urds_gateway_attr attr = {.size = sizeof attr, .transport = URDS_TRANSPORT_VERBS};
    struct urds_gateway *gateway;

    (void)state;
    fake_set_gid(fake_add_device(&(struct fake_settings){.name = "iw0", .profile = "iwarp"}), 1, 0,
                 "127.0.1.3", IBV_GID_TYPE_ROCE_V2);
    assert_ok(urds_addr_resolve(&attr.local, "127.0.1.3", 0));
    assert_int_equal(urds_gateway_open(&gateway, &attr), -ENODEV);
    assert_non_null(strstr(urds_last_error(), "iw0 is an iWARP device"));
}

#define GATEWAY_CASE(name)                                                                         \
    cmocka_unit_test_setup_teardown(name, connect_two_gateways, transfer_case_end)

int main(void)
{
    const struct CMUnitTest cases[] = {
        GATEWAY_CASE(messages_of_every_kind_of_size_pass_both_ways),
        GATEWAY_CASE(a_region_is_read_and_written_through_its_cookie),
        GATEWAY_CASE(the_own_address_takes_messages_past_the_device_and_refuses_transfers),
        GATEWAY_CASE(a_port_that_goes_down_ends_the_link_which_disconnects_only_once_it_is_up),
        GATEWAY_CASE(data_before_the_end_of_the_handshake_is_passed_on_to_rdma_cm),
        GATEWAY_CASE(a_queue_pair_or_device_that_fails_is_replaced),
        GATEWAY_CASE(a_removed_device_is_released_and_used_again_on_return),
        GATEWAY_CASE(a_gateway_that_only_listens_does_not_hold_up_a_removal),
        GATEWAY_CASE(a_gateway_on_an_iwarp_address_says_that_it_cannot_use_it),
    };

    target.transport = URDS_TRANSPORT_VERBS;
    return cmocka_run_group_tests(cases, NULL, NULL);
}
