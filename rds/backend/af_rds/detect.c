#include "rds/backend/af_rds/detect.h"

#include <arpa/inet.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds/backend/af_rds/socket.h"
#include "rds/base/interfaces.h"
#include "rds/base/util.h"

#define LINE 64

/* The first line without its newline; empty if there is none. */
PRINTF_LIKE(2) static const char *read_line(char line[LINE], const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);

    FILE *file = fopen(path, "re");

    if (!file || !fgets(line, LINE, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return line;
}

static int read_number(const char *name, int usual)
{
    char line[LINE];
    long number = strtol(read_line(line, "/proc/sys/net/rds/%s", name), NULL, 10);

    return number > 0 && number <= INT_MAX ? (int)number : usual;
}

int kernel_family(void)
{
    return read_number("pf_rds", AF_RDS);
}

int kernel_level(void)
{
    return read_number("sol_rds", SOL_RDS);
}

/* Takes the device and port from a path that has .../infiniband/DEVICE/ports/PORT/ in it. */
static void name_port(struct urds_path *path, const char *file)
{
    const char *device = strstr(file, "/infiniband/") + strlen("/infiniband/");
    size_t length = strcspn(device, "/");

    snprintf(path->device, sizeof(path->device), "%.*s", (int)length, device);
    path->port = (uint8_t)strtoul(device + length + strlen("/ports/"), NULL, 10);
}

/* A RoCE port has a GID for each address of its interfaces, which is that address. */
static bool find_roce_port(const char *interface, struct urds_path *path)
{
    char line[LINE];
    glob_t files = {0};
    bool found = false;

    glob("/sys/class/infiniband/*/ports/*/gid_attrs/ndevs/*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && !found; i++) {
        found = !strcmp(read_line(line, "%s", files.gl_pathv[i]), interface);
        if (found)
            name_port(path, files.gl_pathv[i]);
    }
    globfree(&files);
    return found;
}

/* A bond of IPoIB interfaces has no one port, and so stays unnamed. */
static void find_infiniband_port(const char *interface, struct urds_path *path)
{
    char line[LINE], pattern[PATH_MAX];
    glob_t files = {0};

    snprintf(pattern, sizeof(pattern), "/sys/class/net/%s/device/infiniband/*/ports/%lu/gids/0",
             interface,
             strtoul(read_line(line, "/sys/class/net/%s/dev_port", interface), NULL, 10) + 1);
    if (!glob(pattern, 0, NULL, &files)) {
        name_port(path, files.gl_pathv[0]);
        inet_pton(AF_INET6, read_line(line, "%s", files.gl_pathv[0]), &path->gid);
    }
    globfree(&files);
}

bool kernel_find_device(const struct urds_addr *local, struct urds_path *path)
{
    char interface[IF_NAMESIZE];
    bool is_infiniband;

    if (!if_indextoname(addr_find_interface(local, &is_infiniband), interface))
        return false;
    if (is_infiniband) {
        find_infiniband_port(interface, path);
        return true;
    }
    if (!find_roce_port(interface, path))
        return false;
    path->gid = local->ip;
    return true;
}
