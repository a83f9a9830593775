/* A forked child that has closed our descriptors may have opened files of its own under their
 * numbers. So a descriptor that children inherit is kept with the identity of its file. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_id {
    dev_t device;
    ino_t inode;
};

/* The result is all zeros if the descriptor is not open. */
static inline struct file_id file_id_of(int fd)
{
    struct stat status;

    return fstat(fd, &status) ? (struct file_id){0}
                              : (struct file_id){status.st_dev, status.st_ino};
}

static inline bool file_is(int fd, struct file_id id)
{
    struct file_id now = file_id_of(fd);

    return now.device == id.device && now.inode == id.inode;
}

static inline void file_close_if_is(int fd, struct file_id id)
{
    if (file_is(fd, id))
        close(fd);
}
