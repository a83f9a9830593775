/* Reads a state file, which may be changing, damaged or hostile. */
#pragma once

#include "rds/state/contents.h"
#include "rds/state/folder.h"

/* Whether the endpoint that made this file is still open. */
bool state_file_is_alive(int fd);

/* Subtracts the bytes that it reads from *allowance. On failure there is nothing to free. It
 * returns -ENODATA if the file is still being created, -EPROTO if it is damaged, -EFBIG if it is
 * past a limit, -EBUSY if it changes too fast to read, -EINVAL if it is not a regular file of that
 * owner, or the system's error. */
int state_load(int folder, struct state_name name, uid_t owner, uint64_t *allowance,
               struct contents *contents);

/* Whether an error is this process's own, and says nothing of the file. */
bool state_error_is_ours(int error);
