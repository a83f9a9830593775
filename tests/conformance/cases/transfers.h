/* Regions and transfers for the cases. */
#pragma once

#include "tests/conformance/cases/cases.h"

#define READ_WRITE (URDS_REGION_READ | URDS_REGION_WRITE)
#define NOTE_LENGTH 24 /* of the message that follows a transfer; its number is the token */

/* Registered memory, which starts off a page boundary and is freed when the case ends. */
struct area {
    struct urds_endpoint *endpoint;
    struct urds_region *region;
    uint8_t *bytes;
    size_t length;
};

#define TRANSFER_CASE(function)                                                                    \
    cmocka_unit_test_setup_teardown(function, case_begin, transfer_case_end)
int transfer_case_end(void **state);

/* It holds the message of that number. */
struct area make_area(struct urds_endpoint *endpoint, size_t length, unsigned flags,
                      uint64_t number);
uint64_t cookie_of(const struct area *area);
struct urds_buffer part_of(const struct area *area, size_t offset, size_t length);
/* Offers it with an empty message, and returns the cookie that the other endpoint received. */
uint64_t offer(const struct area *area, struct urds_endpoint *to);

/* Fills in the size, the peer and, unless it is silent or has one, the note. */
int try_request(struct urds_endpoint *from, const struct urds_addr *to,
                struct urds_request request);
/* Starts a transfer between all of local and the start of the remote region. */
void start_transfer(const struct area *local, const struct urds_addr *to, enum urds_transfer kind,
                    uint64_t cookie, uint64_t token);
/* The next notice must be this one. */
void expect_notice(struct urds_endpoint *endpoint, uint64_t token, enum urds_status status);
void expect_no_notice(struct urds_endpoint *endpoint);
