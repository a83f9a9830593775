/* A file of the user's, read whole as text. It may be a pipe. */
#pragma once

#include <stddef.h>

/* Gives the text, which the caller frees, without a byte order mark and with a NUL after it.
 * Returns 0, or -errno with the cause in error: -EFBIG for a file past the limit, -EILSEQ for one
 * with a NUL, and -EINTR if a signal asks to stop while a pipe has nothing to read. */
int text_file_read(const char *path, size_t limit, char **text, char *error, size_t size);
/* Cuts the next line from the text, and drops the space around it. Returns NULL at the end. */
char *text_next_line(char **rest);
