#include "stress/output/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/number.h"

#define ERASE_LINE "\033[K"
/* Turns line wrapping off around the text, because a wrapped line could not be erased. */
#define UNWRAPPED(text) "\033[?7l" text "\033[?7h"

bool progress_is_possible(void)
{
    return isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

static const char *seconds_text(int64_t ns, char text[NUMBER_TEXT])
{
    int64_t seconds = (ns + NS_PER_S / 2) / NS_PER_S;
    return seconds > 0 ? number_duration_text(seconds * NS_PER_S, text) : "0 s";
}

/* The cursor stays at the start of the line, so that what a task prints replaces it. */
void progress_show(struct progress *progress, int64_t elapsed_ns, int64_t length_ns,
                   const char *note)
{
    char whole[NUMBER_TEXT], part[NUMBER_TEXT];
    if (!progress->wanted)
        return;
    if (length_ns)
        printf(ERASE_LINE UNWRAPPED("%d%% of %s, %s left; %s") "\r",
               (int)(100 * (double)MIN(elapsed_ns, length_ns) / (double)length_ns),
               number_duration_text(length_ns, whole), seconds_text(length_ns - elapsed_ns, part),
               note);
    else
        printf(ERASE_LINE UNWRAPPED("%s so far; %s") "\r", seconds_text(elapsed_ns, part), note);
    fflush(stdout);
    progress->shown = true;
}

void progress_show_text(struct progress *progress, const char *text)
{
    if (!progress->wanted)
        return;
    printf(ERASE_LINE UNWRAPPED("%s") "\r", text);
    fflush(stdout);
    progress->shown = true;
}

void progress_clear(struct progress *progress)
{
    if (!progress->shown)
        return;
    fputs(ERASE_LINE, stdout);
    fflush(stdout);
    progress->shown = false;
}
