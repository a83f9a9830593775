/* What there is to say of a run in words, for the terminal and the page alike. */
#pragma once

#include "stress/logreport/logs.h"

#define FACT_TEXT 2048

/* The text is one line of printable UTF-8. */
struct teller {
    void (*tell)(FILE *to, const char *label, const char *text);
    FILE *to;
};

struct fact {
    char text[FACT_TEXT];
};

/* Adds to the text, as far as there is room. */
void fact_add(struct fact *fact, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Tells it unless it is empty, and empties it. */
void fact_tell(struct fact *fact, const char *label, const struct teller *teller);
/* The strings of an array, with the separator between them. */
void fact_add_list(struct fact *fact, struct json_object *array, const char *separator);
/* "ACTIVE at 100 Gb/s (4X EDR)", from the before or after of a port line. */
void fact_add_link(struct fact *fact, struct json_object *reading);
/* What a run must share with another for their figures to be comparable. */
void fact_add_load(struct fact *fact, const struct record *record);

void facts_of_run(const struct run *run, const struct teller *teller);
/* compare.c */
void facts_of_change(const struct run *baseline, const struct run *run,
                     const struct teller *teller);
