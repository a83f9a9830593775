#include "run/program.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits on the first line of a script, and on scripts that interpret scripts. */
#define FIRST_LINE 256
#define MOST_INTERPRETERS 5

extern const ElfW(Ehdr) __ehdr_start; /* this program's own header, which the linker provides */

static bool is_program(const char *path)
{
    struct stat status;

    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

bool program_find(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && !access(path, F_OK);
    for (const char *folder = getenv("PATH") ?: "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");

        if (snprintf(path, PATH_MAX, "%.*s/%s", length ?: 1, length ? folder : ".", name) <
                PATH_MAX &&
            is_program(path))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

static bool gains_privileges(const char *path)
{
    struct statvfs mount;
    struct stat status;

    if (stat(path, &status) || (!statvfs(path, &mount) && mount.f_flag & ST_NOSUID) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid()) ||
           (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool names_a_loader(int fd, const ElfW(Ehdr) * header)
{
    ElfW(Phdr) segment;

    for (size_t i = 0; i < header->e_phnum; i++) {
        if (pread(fd, &segment, sizeof(segment), (off_t)(header->e_phoff + i * sizeof(segment))) !=
            sizeof(segment))
            return false;
        if (segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

static const char *binary_obstacle(int fd)
{
    ElfW(Ehdr) header;

    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header.e_machine != __ehdr_start.e_machine)
        return "is for another architecture or word size than urds; build it for the same one";
    if (!names_a_loader(fd, &header))
        return "is statically linked; link it dynamically, or port it to liburds";
    return NULL;
}

/* Returns false if the file is not a script. */
static bool read_interpreter(int fd, char path[PATH_MAX])
{
    char line[FIRST_LINE + 1] = "";

    if (pread(fd, line, FIRST_LINE, 0) < 2 || strncmp(line, "#!", 2) != 0)
        return false;

    const char *name = line + 2 + strspn(line + 2, " \t");

    snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, " \t\n"), name);
    return true;
}

/* What cannot be read is left for exec to judge. */
const char *program_obstacle(char path[PATH_MAX])
{
    const char *obstacle = NULL;
    bool is_script = true;

    for (int i = 0; is_script && i <= MOST_INTERPRETERS && is_program(path); i++) {
        int fd = open(path, O_RDONLY | O_CLOEXEC);

        is_script = fd >= 0 && read_interpreter(fd, path);
        if (!is_script && gains_privileges(path))
            obstacle = "is set-user-ID or set-group-ID or has capabilities, so the loader would "
                       "ignore the library; run it as its owner, or use a plain copy";
        else if (!is_script && fd >= 0)
            obstacle = binary_obstacle(fd);
        if (fd >= 0)
            close(fd);
    }
    return obstacle;
}
