/* The files that a program needs beside itself, such as a library to preload. They are in
 * ../lib/urds from the program's folder, in the build folder and when installed alike. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Gives the file's absolute path, even if it fails because the file is not there. */
bool private_file_find(const char *name, char path[PATH_MAX]);
/* Puts the library first in LD_PRELOAD, for the programs that this one starts. A failure is
 * reported on stderr. */
bool private_file_preload(const char *path);
