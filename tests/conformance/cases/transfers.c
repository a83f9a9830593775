#include "tests/conformance/cases/transfers.h"

#define MISALIGNMENT 13

static void *allocations[16];
static size_t allocation_count;

int transfer_case_end(void **state)
{
    int result = case_end(state);
    while (allocation_count)
        free(allocations[--allocation_count]);
    return result;
}

struct area make_area(struct urds_endpoint *endpoint, size_t length, unsigned flags,
                      uint64_t number)
{
    assert_true(allocation_count < LENGTH_OF(allocations));
    uint8_t *memory = allocations[allocation_count++] = malloc(length + MISALIGNMENT);
    assert_non_null(memory);
    struct area area = {.endpoint = endpoint, .bytes = memory + MISALIGNMENT, .length = length};
    fill_message(area.bytes, number, length);
    assert_ok(urds_region_register(endpoint, area.bytes, length, flags, &area.region));
    return area;
}

uint64_t cookie_of(const struct area *area)
{
    return urds_region_cookie(area->endpoint, area->region);
}

struct urds_buffer part_of(const struct area *area, size_t offset, size_t length)
{
    return (struct urds_buffer){area->region, area->bytes + offset, length};
}

uint64_t offer(const struct area *area, struct urds_endpoint *to)
{
    const struct urds_request request = {
        .size = sizeof(request), .peer = *urds_local(to), .offer = area->region};
    assert_ok(urds_send_request(area->endpoint, &request));
    expect_message(to, 0, 0);
    assert_int_not_equal(urds_recv_cookie(to), 0);
    return urds_recv_cookie(to);
}

int try_request(struct urds_endpoint *from, const struct urds_addr *to, struct urds_request request)
{
    uint8_t note[NOTE_LENGTH];
    request.size = sizeof(request);
    request.peer = *to;
    if (!request.data && !(request.flags & URDS_SILENT)) {
        fill_message(note, request.token, sizeof(note));
        request.data = note;
        request.length = sizeof(note);
    }
    return urds_send_request(from, &request);
}

void start_transfer(const struct area *local, const struct urds_addr *to, enum urds_transfer kind,
                    uint64_t cookie, uint64_t token)
{
    struct urds_buffer whole = part_of(local, 0, local->length);
    assert_ok(try_request(local->endpoint, to,
                          (struct urds_request){.flags = URDS_FENCE,
                                                .token = token,
                                                .transfer = kind,
                                                .buffer_count = 1,
                                                .buffers = &whole,
                                                .cookie = cookie}));
}

void expect_notice(struct urds_endpoint *endpoint, uint64_t token, enum urds_status status)
{
    struct urds_notice notice;
    assert_int_equal(urds_wait(endpoint, URDS_NOTICE, PATIENCE), URDS_NOTICE);
    assert_int_equal(urds_next_notices(endpoint, &notice, 1), 1);
    assert_int_equal(notice.token, token);
    assert_string_equal(urds_status_text(notice.status), urds_status_text(status));
}

void expect_no_notice(struct urds_endpoint *endpoint)
{
    assert_int_equal(urds_wait(endpoint, URDS_NOTICE, 10 * MS), 0);
    assert_int_equal(urds_next_notices(endpoint, &(struct urds_notice){0}, 1), -EAGAIN);
}
