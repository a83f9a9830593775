/* The line at the bottom of a terminal that says how far a run has come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool wanted, shown;
};

/* Whether stdout is a terminal that can rewrite a line. */
bool progress_is_possible(void);
/* length_ns is 0 if the end is not known here. */
void progress_show(struct progress *progress, int64_t elapsed_ns, int64_t length_ns,
                   const char *note);
/* The same line, with any text. */
void progress_show_text(struct progress *progress, const char *text);
/* Call before anything else is printed. */
void progress_clear(struct progress *progress);
