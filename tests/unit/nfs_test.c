#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "common/metrics/nfs.h"

#define MOUNT(device, point, type, options)                                                        \
    "36 25 " device " / " point " rw shared:1 - " type " server:/ rw," options "\n"
#define STATISTICS(point, write_bytes)                                                             \
    "device server:/ mounted on " point " with fstype nfs4 statvers=1.1\n"                         \
    "\tbytes:\t9 9 9 9 9 9 9 9 \n"                                                                 \
    "\txprt:\trdma 0 0 1 0 0 9 9 0 9 0\n"                                                          \
    "\tper-op statistics\n"                                                                        \
    "\t        READ: 2 3 0 100 8000 0 1 1 0\n"                                                     \
    "\t       WRITE: 5 5 0 " write_bytes " 200 0 1 1\n\n"
#define RDMA "proto=rdma,port=20049,clientaddr=192.0.2.1,addr=192.0.2.2"

static struct nfs_mounts parse(const char *info, const char *statistics)
{
    struct nfs_mounts mounts;
    FILE *first = fmemopen((char *)info, strlen(info), "r");
    FILE *second = fmemopen((char *)statistics, strlen(statistics), "r");
    assert_int_equal(nfs_parse(&mounts, first, second), 0);
    fclose(first);
    fclose(second);
    return mounts;
}

static void operations_add_up_and_the_server_is_known(void **state)
{
    (void)state;
    char host[URDS_ADDR_TEXT];
    struct nfs_mounts mounts = parse(MOUNT("0:52", "/my\\040data", "nfs4", RDMA),
                                     STATISTICS("/my\\040data", "5000000000"));
    const uint64_t expected[FLOWS] = {8, 5000000100, 7, 8200};
    assert_int_equal(mounts.count, 1);
    assert_memory_equal(mounts.list[0].counts, expected, sizeof(expected));
    assert_string_equal(urds_addr_host(&mounts.list[0].server, host), "192.0.2.2");
    nfs_free(&mounts);
}

static void a_file_system_counts_once_and_only_over_rdma(void **state)
{
    (void)state;
    const char *info = MOUNT("0:40", "/a", "autofs", "fd=5")       //
        MOUNT("0:53", "/a", "nfs4", "proto=tcp,addr=192.0.2.2")    //
        MOUNT("0:54", "/a", "nfs", "proto=rdma6,addr=2001:db8::2") //
        MOUNT("0:52", "/b", "nfs4", RDMA) MOUNT("0:52", "/c", "nfs4", RDMA);
    const char *statistics = "device systemd-1 mounted on /a with fstype autofs\n" //
        STATISTICS("/a", "1") STATISTICS("/a", "2") STATISTICS("/new", "9")        //
        STATISTICS("/b", "3") STATISTICS("/c", "3") "no device mounted on /d\n\tshort\n";
    struct nfs_mounts mounts = parse(info, statistics);
    assert_int_equal(mounts.count, 2);
    assert_int_equal(nfs_find(&mounts, 54)->counts[FLOW_SENT_BYTES], 102);
    assert_int_equal(nfs_find(&mounts, 52)->counts[FLOW_SENT_BYTES], 103);
    assert_null(nfs_find(&mounts, 53));
    nfs_free(&mounts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_add_up_and_the_server_is_known),
        cmocka_unit_test(a_file_system_counts_once_and_only_over_rdma),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
