#include "info/check/host.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/fabric/sysfs.h"

/* What an endpoint and each link lock on mlx5. These are used if no endpoint has opened. */
#define ENDPOINT_KIB 5632U
#define LINK_KIB 64U
#define AMPLE_LINKS 4096U                  /* one for each node of the largest cluster run */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU /* the kernel's PROC_USER_INIT_INO */
#define RAISE_LIMIT                                                                                \
    "Raise ulimit -l: '* - memlock unlimited' in /etc/security/limits.conf, "                      \
    "LimitMEMLOCK=infinity for services such as slurmd, PropagateResourceLimitsExcept=MEMLOCK in " \
    "slurm.conf, and --ulimit memlock=-1 for a container"

/* Being root is not enough. It takes CAP_IPC_LOCK outside any user namespace, and root in a
 * container usually lacks that. */
static bool is_exempt_from_limit(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    struct stat users;

    if (stat("/proc/self/ns/user", &users) == 0 && users.st_ino != INITIAL_USER_NAMESPACE)
        return false;
    return syscall(SYS_capget, &header, sets) == 0 && sets[0].effective & 1U << CAP_IPC_LOCK;
}

/* Like every program of urds, this one has already raised its soft limit to the hard one. */
void check_locked_memory(struct checklist *list)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    uint64_t kib = limit.rlim_cur >> 10;
    uint64_t estimate = kib > ENDPOINT_KIB ? (kib - ENDPOINT_KIB) / LINK_KIB : 0;
    uint64_t links = list->has_measured_links ? list->links_that_fit : estimate;
    bool is_ample = list->uses_kernel ||
                    (list->has_measured_links ? !list->memory_limits_links : links >= AMPLE_LINKS);
    bool exempt = is_exempt_from_limit();
    const char *note = exempt              ? "; this user is exempt, but others are not"
                       : list->uses_kernel ? "; kernel RDS does not count against the limit"
                                           : "";

    if (limit.rlim_cur == RLIM_INFINITY)
        checklist_add(list, GRADE_OK, "memlock", NULL, "locked memory is unlimited");
    else if (links)
        checklist_add(list, is_ample ? GRADE_OK : GRADE_WARNING, "memlock",
                      is_ample ? NULL : RAISE_LIMIT,
                      "locked memory is limited to %" PRIu64
                      " KiB, in which an endpoint and about %" PRIu64 " links fit%s",
                      kib, links, note);
    else
        checklist_add(list, exempt || list->uses_kernel ? GRADE_WARNING : GRADE_PROBLEM, "memlock",
                      RAISE_LIMIT,
                      "locked memory is limited to %" PRIu64
                      " KiB, and an endpoint with one link needs %u KiB%s",
                      kib, ENDPOINT_KIB + LINK_KIB, note);
}

static bool is_loaded(const char *module)
{
    return sysfs_exists("module/%s", module);
}

static int chosen_transport(void)
{
    const char *name = getenv("RDS_TRANSPORT");

    return urds_transport_parse(name && *name ? name : "auto");
}

/* The library is asked, since the module serves only the initial network namespace. */
bool host_uses_kernel(const struct local_addresses *addresses)
{
    if (chosen_transport() > URDS_TRANSPORT_AUTO)
        return chosen_transport() == URDS_TRANSPORT_KERNEL;
    for (size_t i = 0; i < addresses->count; i++) {
        const struct urds_addr *address = &addresses->list[i].address;

        if (addresses->list[i].port &&
            urds_transport_for(address, address) == URDS_TRANSPORT_KERNEL)
            return true;
    }
    return false;
}

void check_kernel(struct checklist *list)
{
    if (chosen_transport() < 0)
        checklist_add(list, GRADE_PROBLEM, "kernel", "Correct RDS_TRANSPORT, or unset it",
                      "the tools will not start, because RDS_TRANSPORT has an %s",
                      urds_last_error());
    else if (list->uses_kernel && is_loaded("rds_rdma"))
        checklist_add(list, GRADE_OK, "kernel", NULL,
                      "rds_rdma is loaded, so the tools use kernel RDS and the kernel answers "
                      "pings; a host that runs only rdsd is reached with --transport verbs");
    else if (list->uses_kernel)
        checklist_add(list, GRADE_PROBLEM, "kernel",
                      "Load it (modprobe rds_rdma), or set RDS_TRANSPORT=verbs",
                      "RDS_TRANSPORT picks kernel, but rds_rdma is not loaded");
    else if (is_loaded("rds_rdma") && chosen_transport() > URDS_TRANSPORT_AUTO)
        checklist_add(list, GRADE_OK, "kernel", NULL,
                      "rds_rdma is loaded, and RDS_TRANSPORT picks %s",
                      urds_transport_name((enum urds_transport)chosen_transport()));
    else if (is_loaded("rds_rdma"))
        checklist_add(list, GRADE_WARNING, "kernel",
                      "Set RDS_TRANSPORT=verbs to confirm that; or, if nothing uses the module, "
                      "modprobe -r rds_rdma",
                      "rds_rdma is loaded, but serves no address in this network namespace, so "
                      "the tools use verbs; it also holds the port of rdsd --gateway");
    else if (is_loaded("rds_tcp"))
        checklist_add(list, GRADE_WARNING, "kernel", "If nothing uses it, modprobe -r rds_tcp",
                      "rds_tcp is loaded: the tools pick it for addresses with no RDMA device, "
                      "and it holds the TCP port of rdsd --gateway");
    else
        checklist_add(list, GRADE_OK, "kernel", NULL, "kernel RDS has no transport loaded");
}
