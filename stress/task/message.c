#include "stress/task/message.h"

#include "stress/address.h"

enum marker_offset {
    MARKER_RUN = 0,
    MARKER_SEQUENCE = 8,
    MARKER_KIND = 12,
    MARKER_SEAL = 14,
};

void header_form_init(struct header_form *form, const struct urds_addr *from,
                      const struct urds_addr *to)
{
    bool ipv6 = !urds_addr_is_ipv4(from);
    *form = (struct header_form){.size = (uint32_t)message_header_size(ipv6)};
    if (ipv6) {
        memcpy(form->bytes + HEADER_IPV6, &from->ip, sizeof(from->ip));
        memcpy(form->bytes + HEADER_IPV6 + sizeof(from->ip), &to->ip, sizeof(to->ip));
    } else {
        memcpy(form->bytes + HEADER_IPV4, from->ip.s6_addr + ADDRESS_IPV4_AT, 4);
        memcpy(form->bytes + HEADER_IPV4 + 4, to->ip.s6_addr + ADDRESS_IPV4_AT, 4);
    }
    bytes_put(form->bytes + HEADER_PORTS, 2, from->port);
    bytes_put(form->bytes + HEADER_PORTS + 2, 2, to->port);
}

void marker_write(uint8_t message[MARKER_SIZE], enum marker marker, uint64_t run_id,
                  uint32_t next_sequence)
{
    struct header sealed = {.sequence = next_sequence, .slot = (uint16_t)marker};
    bytes_put(message + MARKER_RUN, 8, run_id);
    bytes_put(message + MARKER_SEQUENCE, 4, next_sequence);
    bytes_put(message + MARKER_KIND, 2, marker);
    bytes_put(message + MARKER_SEAL, 2, header_seal(sealed));
}

enum marker marker_read(const uint8_t *message, size_t length, uint64_t run_id,
                        uint32_t *next_sequence)
{
    uint8_t expected[MARKER_SIZE];
    if (length != MARKER_SIZE || bytes_get(message + MARKER_KIND, 2) > MARKER_LAST_ACK)
        return MARKER_NONE;
    enum marker marker = (enum marker)bytes_get(message + MARKER_KIND, 2);
    *next_sequence = (uint32_t)bytes_get(message + MARKER_SEQUENCE, 4);
    marker_write(expected, marker, run_id, *next_sequence);
    return memcmp(message, expected, MARKER_SIZE) == 0 ? marker : MARKER_NONE;
}
