/* The stock options block, with which the active side opens the control connection. */
#pragma once

#include <urds.h>

#include "stress/plan/plan.h"

#define BLOCK_STOCK_VERSION "2.0.7" /* what every stock release calls itself on the wire */
#define BLOCK_MAX_SIZE 113U
#define BLOCK_VERSION_SIZE 16U
#define BLOCK_MARK_STOCK 0xffU
#define BLOCK_MARK_OURS 0x55U
#define BLOCK_GO 0x00U
#define BLOCK_GO_JSON 0x61U /* the answer that starts the stock JSON exchange, and its go byte */
/* Our passive side sends this where a stock one echoes the go byte. */
#define BLOCK_ANSWER_OURS 0x75U

struct stock_block {
    struct plan plan;                 /* only the members that the block carries */
    struct urds_addr passive, active; /* port 0 */
    uint8_t mark;
    bool json; /* the active side has options that only the stock JSON exchange can carry */
    char version[BLOCK_VERSION_SIZE + 1]; /* only when decoded; empty in the 59-byte form */
};

/* A member of the plan in the block, with its key in the stock JSON document. */
struct block_field {
    const char *key; /* NULL ends the table */
    size_t at, width, member;
};

extern const struct block_field block_fields[];

/* Writes the shortest form that will do, and returns its size. */
size_t block_encode(uint8_t bytes[BLOCK_MAX_SIZE], const struct stock_block *block);
/* Returns the block's size, or 0 if more bytes must come first. It checks no value. */
size_t block_decode(struct stock_block *block, const uint8_t *bytes, size_t length, bool ipv6);
