/* Describes a run in sentences, for both the terminal and the page. */
#pragma once

#include "stress/logreport/logs.h"
#include "stress/logreport/units.h"

#define SENTENCE_TEXT 2048

/* Where sentences go. print is given one line of printable UTF-8. */
struct printer {
    void (*print)(FILE *to, const char *label, const char *text);
    FILE *to;
};

struct sentence {
    char text[SENTENCE_TEXT];
};

/* Adds to the text, as far as there is room. */
void sentence_add(struct sentence *sentence, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Prints the sentence unless it is empty, and then empties it. */
void sentence_print(struct sentence *sentence, const char *label, const struct printer *printer);
/* The strings of an array, with the separator between them. */
void sentence_add_list(struct sentence *sentence, struct json_object *array, const char *separator);
/* "ACTIVE at 100 Gb/s (4X EDR)", from the before or after of a port line. */
void sentence_add_link(struct sentence *sentence, struct json_object *reading);
/* What a run must share with another for their figures to be comparable. */
void sentence_add_load(struct sentence *sentence, const struct record *record);

void describe_run(const struct run *run, const struct printer *printer);
/* compare.c */
/* "2 us before, 3 us now (+50.0%)" */
void sentence_add_change(struct sentence *sentence, struct short_text (*units)(double),
                         double before, double now);
void describe_regressions(const struct run *run, const struct printer *printer);
void describe_change(const struct run *baseline, const struct run *run,
                     const struct printer *printer);
