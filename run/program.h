/* Finds the file that a command names, and tells whether the loader would preload into it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Searches PATH as the shell does. Returns false if there is no such program. */
bool program_find(const char *name, char path[PATH_MAX]);
/* Returns NULL, or the end of a sentence that begins with the path. For a script, path becomes that
 * of its interpreter. */
const char *program_obstacle(char path[PATH_MAX]);
