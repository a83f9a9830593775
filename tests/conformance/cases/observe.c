#include "tests/conformance/cases/cases.h"

uint64_t counter(struct urds_endpoint *endpoint, enum urds_counter which)
{
    uint64_t values[URDS_COUNTERS];
    assert_int_equal(urds_counters(endpoint, values, URDS_COUNTERS), URDS_COUNTERS);
    return values[which];
}

struct urds_link_info link_to(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    struct urds_link_info info = {.size = sizeof(info)};
    assert_ok(urds_link(endpoint, peer, &info));
    return info;
}

struct urds_event await_event(struct urds_endpoint *endpoint, enum urds_event_type type)
{
    int64_t give_up = now_ns() + PATIENCE;
    struct urds_event event = {.size = sizeof(event)};
    while (urds_next_event(endpoint, &event) < 0 || event.type != type) {
        if (now_ns() > give_up)
            fail_msg("no event of type %d came", type);
        assert_int_equal(urds_wait(endpoint, URDS_EVENT, PATIENCE), URDS_EVENT);
    }
    return event;
}

void assert_no_event(struct urds_endpoint *endpoint, enum urds_event_type type)
{
    char text[URDS_EVENT_TEXT];
    struct urds_event event = {.size = sizeof(event)};
    while (urds_next_event(endpoint, &event) == 0)
        if (event.type == type)
            fail_msg("unexpected event: %s", urds_event_text(&event, text));
}

void assert_same_address(const struct urds_addr *a, const struct urds_addr *b)
{
    char a_text[URDS_ADDR_TEXT], b_text[URDS_ADDR_TEXT];
    assert_string_equal(urds_addr_text(a, a_text), urds_addr_text(b, b_text));
}
