/* What the readers of ibnetdiscover's output and of Slurm's topology.conf share. */
#pragma once

#include "common/topology/topology.h"

#define TOPOLOGY_MAX_LINE (1U << 20) /* bytes */

/* To begin, set the first four members and zero the rest. */
struct text_reader {
    const char *text; /* it ends with a NUL */
    struct topology *topology;
    char *error;
    size_t error_size;

    const char *rest; /* after the current line */
    size_t number;    /* of that line */
    char *line;       /* a copy of it, without its end or the blanks before it */
    void *names;      /* a tree of tsearch */
    bool has_failed;
};

/* Moves to the next line. Returns false at the end of the text, or after a failure. */
bool reader_next_line(struct text_reader *reader);
/* Goes back to before the first line. */
void reader_rewind(struct text_reader *reader);
/* Frees what the reader holds. Returns 0, or -EINVAL if it has failed. */
int reader_finish(struct text_reader *reader);
/* Writes the first failure to error, after the line's number unless that is 0. Returns false. */
bool reader_fail(struct text_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The node that was added under this key, or TOPOLOGY_NONE. A key is one character, by which a
 * reader can keep kinds of name apart, and then the name. */
uint32_t reader_find(const struct text_reader *reader, const char *key);
/* These two fail the reader, and return TOPOLOGY_NONE, past a limit or without memory. */
uint32_t reader_add_node(struct text_reader *reader, const char *key,
                         const struct topology_node *node);
uint32_t reader_add_port(struct text_reader *reader, const struct topology_port *port);

/* The readers. Each leaves the graph indexed unless it fails. */
void read_ibnetdiscover(struct text_reader *reader);
void read_slurm_topology(struct text_reader *reader);
