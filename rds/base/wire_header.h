/* The 48-byte RDS header. Its layout is the Linux kernel's, and our own protocol uses it too. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <urds.h>

/* Integers are big-endian. */
struct wire_header {
    uint64_t sequence; /* 0 marks a control frame, which carries no message */
    uint64_t ack;
    uint32_t length; /* of the whole message, not of this fragment */
    uint16_t source_port, destination_port;
    uint8_t flags;
    uint8_t credits_granted;
    uint8_t credits_returned; /* the kernel treats this byte as padding */
    uint8_t padding[3];
    uint16_t checksum; /* 0 means that none was computed */
    uint8_t extensions[16];
};

#define HEADER_SIZE 48U
_Static_assert(HEADER_SIZE == URDS_FRAME_HEADER, "urds.h states the header's size");
_Static_assert(sizeof(struct wire_header) == HEADER_SIZE, "the header has no hidden padding");

/* The flags that mean the same in both protocols. */
#define WIRE_ACK_REQUIRED 0x02
#define WIRE_RETRANSMITTED 0x04
