/* Text from a peer, a file or a user, made fit to print. */
#pragma once

#include <stddef.h>

/* Copies text, up to its NUL or to length bytes, as one line of printable UTF-8: each control
 * character and each byte of invalid UTF-8 becomes '?'. The result is never longer than the text,
 * and is cut between characters to fit room, which is at least 1. Returns safe. */
const char *text_safe(char *safe, size_t room, const char *text, size_t length);
