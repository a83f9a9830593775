/* Finding the RDMA port of an address, with made-up interfaces and a made-up sysfs. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "rds/base/util.h"
#include "rds/rdma/lookup.h"

static char sysfs[] = "/tmp/urds-lookup-XXXXXX";

PRINTF_LIKE(1) static void shell(const char *format, ...)
{
    char command[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c): the commands are our own
}

static void write_class_file(const char *name, const char *text)
{
    shell("f=%s/class/%s; mkdir -p ${f%%/*} && echo '%s' >$f", sysfs, name, text);
}

static void add_interface(const char *name, const char *address)
{
    shell("PATH=$PATH:/usr/sbin:/sbin; ip link add %s type veth && ip address add %s/24 dev %s",
          name, address, name);
}

static struct urds_path expect_kind(const char *address, enum address_kind kind)
{
    struct urds_path path = {0};
    struct urds_addr addr;

    assert_int_equal(urds_addr_resolve(&addr, address, 0), 0);
    assert_int_equal(address_find_port(&addr, &path), kind);
    return path;
}

static void an_ipoib_bond_belongs_to_the_port_in_its_hardware_address(void **state)
{
    (void)state;
    add_interface("bond0", "192.0.2.1");
    write_class_file("net/bond0/address",
                     "80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:0a:0b:02");
    write_class_file("infiniband/mlx4_0/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:000a:0b01");
    write_class_file("infiniband/mlx4_0/ports/2/gids/0", "fe80:0000:0000:0000:0002:c903:000a:0b02");

    struct urds_path path = expect_kind("192.0.2.1", ADDRESS_RDMA);

    assert_string_equal(path.device, "mlx4_0");
    assert_int_equal(path.port, 2);
    assert_int_equal(path.gid.s6_addr[15], 2);
}

static void an_ethernet_address_is_roce_iwarp_or_plain(void **state)
{
    (void)state;
    add_interface("eth0.7", "198.51.100.1");
    add_interface("eth0", "203.0.113.1");
    write_class_file("infiniband/irdma0/ports/1/gid_attrs/ndevs/3", "eth0.7");
    write_class_file("infiniband/irdma0/node_type", "1: CA");
    assert_string_equal(expect_kind("198.51.100.1", ADDRESS_RDMA).device, "irdma0");
    expect_kind("203.0.113.1", ADDRESS_PLAIN);
    expect_kind("198.51.100.2", ADDRESS_PLAIN);
    write_class_file("infiniband/irdma0/node_type", "4: RNIC");
    expect_kind("198.51.100.1", ADDRESS_IWARP);
}

/* The interfaces go in a network namespace of this process's own, where it must be root. */
static int isolate(void **state)
{
    (void)state;
    return unshare(CLONE_NEWNET) != 0 || !mkdtemp(sysfs) || setenv("SYSFS_PATH", sysfs, 1) != 0;
}

static int remove_sysfs(void **state)
{
    (void)state;
    shell("rm -rf %s", sysfs);
    return 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ipoib_bond_belongs_to_the_port_in_its_hardware_address),
        cmocka_unit_test(an_ethernet_address_is_roce_iwarp_or_plain),
    };

    if (argc > 0 && geteuid() != 0)
        return execlp("unshare", "unshare", "-Ur", argv[0], NULL);
    return cmocka_run_group_tests(tests, isolate, remove_sysfs);
}
