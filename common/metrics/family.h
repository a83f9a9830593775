/* Writes Prometheus's text format. A family is a metric's heading and its samples, which must
 * follow it with no other between them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define METRIC_NAME_TEXT 96

struct metric_family {
    FILE *to;
    char name[METRIC_NAME_TEXT];
    const char *suffix; /* of the next sample's name, such as a histogram's "_bucket" */
    bool has_label;     /* the sample that is being printed has one */
};

/* The name gets "urds_" before it. One that ends in "_total" is a counter, and any other a gauge.
 */
struct metric_family metric_begin(FILE *to, const char *name, const char *help);
struct metric_family metric_begin_histogram(FILE *to, const char *name, const char *help);

/* A sample is any number of labels, and then its value. A label's value may be any bytes. */
void metric_label(struct metric_family *family, const char *name, const char *value);
void metric_label_number(struct metric_family *family, const char *name, uint64_t value);
void metric_sample(struct metric_family *family, uint64_t value);
void metric_sample_seconds(struct metric_family *family, uint64_t ns);

/* A family that has one sample and no label. */
void metric_print(FILE *to, const char *name, const char *help, uint64_t value);
