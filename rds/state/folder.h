/* The locations and names of state files. A root directory holds one folder for each user. Every
 * user can write to the root, so we follow no link in it, block on no entry, and trust no name. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define STATE_ROOTS_MAX 2
#define STATE_NAME_SIZE 34
#define STATE_TOTALS_ID 0

/* A file is named for its network namespace and its endpoint, or STATE_TOTALS_ID. */
struct state_name {
    uint64_t network, id;
};

const char *state_name_text(struct state_name name, char text[STATE_NAME_SIZE]);
bool state_name_parse(const char *text, struct state_name *name);

/* Fills in the directories that hold users' folders, best first, and returns how many. */
unsigned state_roots(const char *roots[STATE_ROOTS_MAX]);
/* The same for a reader, which must not read one directory twice. */
unsigned state_distinct_roots(const char *roots[STATE_ROOTS_MAX]);
/* Opens an entry of a root if it is a state folder that only its owner can write to. */
int state_folder_open(int root, const char *entry, uid_t *owner);
/* Opens this user's folder, making it if need be. */
int state_folder_own(void);
/* Lists a folder from its start, leaving the descriptor alone. */
DIR *state_folder_list(int folder);
/* Opens a file for reading; -EINVAL unless it is a regular file of that owner. */
int state_file_open(int folder, struct state_name name, uid_t owner, struct stat *status);
/* Whether RLIMIT_FSIZE allows this size. Going past it would raise SIGXFSZ. */
bool state_size_allowed(uint64_t size);

uint64_t state_network_namespace(void);
uint64_t state_pid_namespace(void);
