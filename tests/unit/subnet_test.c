/* What the simulator cannot show: real timeouts, redirection, a device that may not be opened, and
 * the newest speeds. The calls of libibumad that reach the device are replaced here. */
#include <errno.h>
#include <infiniband/umad.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "common/subnet/device.h"
#include "common/subnet/name_map.h"
#include "common/subnet/port_info.h"
#include "common/subnet/sweep.h"
#include "stress/cluster/switch_counters.h"

#define PACKET_BYTES (sizeof(struct ib_user_mad) + IB_MAD_SIZE)
#define MOST_IN_FLIGHT 64
#define QUERIES_A_JOB 40U
#define REDIRECTED_QP 77U

/* A device on virtual time. The modifier of a query is the number of its job. */
static struct {
    int open_result, open_errno, register_result;
    const char *link_layer; /* NULL if the host has no port */
    uint32_t silent_jobs;   /* the first so many never answer */
    bool redirects, hangs;
    struct {
        _Alignas(8) uint8_t packet[PACKET_BYTES];
        long due_ms;
    } flight[MOST_IN_FLIGHT];
    unsigned in_flight, most_in_flight, answers, timeouts, skips;
    long now_ms;
} device;

int umad_get_port(const char *name, int number, umad_port_t *port)
{
    (void)name, (void)number;
    if (!device.link_layer)
        return -ENODEV;
    *port = (umad_port_t){.ca_name = "mlx5_0", .portnum = 1, .phys_state = PHYSICAL_LINK_UP};
    snprintf(port->link_layer, sizeof(port->link_layer), "%s", device.link_layer);
    return 0;
}

int umad_open_port(const char *name, int number)
{
    (void)name, (void)number;
    errno = device.open_errno;
    return device.open_result;
}

int umad_close_port(int fd)
{
    return fd;
}

int umad_register(int fd, int class, int version, uint8_t rmpp, long methods[16 / sizeof(long)])
{
    (void)fd, (void)class, (void)version, (void)rmpp, (void)methods;
    return device.register_result;
}

int umad_send(int fd, int agent, void *packet, int length, int timeout_ms, int retries)
{
    (void)fd, (void)agent, (void)length;
    assert_true(device.in_flight < MOST_IN_FLIGHT);
    struct ib_user_mad *reply =
        memcpy(device.flight[device.in_flight].packet, packet, PACKET_BYTES);
    uint8_t *mad = umad_get_mad(reply);
    bool is_silent = mad_get_field(mad, 0, IB_MAD_ATTRMOD_F) < device.silent_jobs;

    assert_int_equal(mad_get_field(mad, 0, IB_MAD_METHOD_F), IB_MAD_METHOD_GET);
    reply->status = is_silent ? ETIMEDOUT : 0;
    if (device.redirects && ntohl(reply->addr.qpn) != REDIRECTED_QP) {
        mad_set_field(mad, 0, IB_MAD_STATUS_F, IB_MAD_STS_REDIRECT);
        mad_set_field(mad, IB_PC_DATA_OFFS, IB_CPI_REDIRECT_QP_F, REDIRECTED_QP);
    }
    device.flight[device.in_flight++].due_ms =
        device.now_ms + (is_silent ? timeout_ms * (retries + 1) : 0);
    if (device.in_flight > device.most_in_flight)
        device.most_in_flight = device.in_flight;
    return 0;
}

int umad_recv(int fd, void *packet, int *length, int timeout_ms)
{
    unsigned first = 0;

    (void)fd, (void)length;
    assert_true(device.in_flight > 0 && timeout_ms > 0);
    if (device.hangs) {
        device.now_ms += timeout_ms;
        device.in_flight = 0;
        return -ETIMEDOUT;
    }
    for (unsigned i = 1; i < device.in_flight; i++)
        if (device.flight[i].due_ms < device.flight[first].due_ms)
            first = i;
    memcpy(packet, device.flight[first].packet, PACKET_BYTES);
    device.now_ms = device.flight[first].due_ms;
    device.flight[first] = device.flight[--device.in_flight];
    return 0;
}

static bool ask(void *context, uint32_t job, uint32_t step, struct sweep_query *query)
{
    (void)context;
    query->modifier = job;
    return step < QUERIES_A_JOB;
}

static void take(void *context, uint32_t job, const struct sweep_query *query, uint8_t *data)
{
    (void)context, (void)data;
    assert_int_equal(query->modifier, job);
    device.answers++;
}

static void time_out(void *context, uint32_t job)
{
    (void)context;
    assert_true(job < device.silent_jobs);
    device.timeouts++;
}

static void skip_job(void *context, uint32_t job)
{
    (void)context, (void)job;
    device.skips++;
}

static void run_sweep(int class, uint32_t jobs, uint32_t silent_jobs, bool redirects)
{
    struct mad_sweep sweep = {class, jobs, NULL, ask, take, time_out, skip_job};
    char error[INVENTORY_ERROR_TEXT];

    memset(&device, 0, sizeof(device));
    device.silent_jobs = silent_jobs;
    device.redirects = redirects;
    assert_int_equal(mad_sweep_run(&sweep, &(struct inventory){0}, error), 0);
}

static void a_silent_switch_costs_one_timeout_and_holds_up_no_other(void **state)
{
    (void)state;
    run_sweep(IB_SMI_DIRECT_CLASS, 100, 3, false);
    assert_int_equal(device.now_ms, 800);
    assert_int_equal(device.timeouts, 3);
    assert_int_equal(device.skips, 0);
    assert_int_equal(device.answers, 97 * QUERIES_A_JOB);
    assert_int_equal(device.most_in_flight, MAD_SMPS_AT_ONCE);
}

static void any_number_of_silent_nodes_costs_about_twenty_seconds(void **state)
{
    (void)state;
    run_sweep(IB_SMI_DIRECT_CLASS, 5000, 5000, false);
    assert_true(device.now_ms >= 20000 && device.now_ms <= 21000);
    assert_int_equal(device.timeouts + device.skips, 5000);
    run_sweep(IB_PERFORMANCE_CLASS, 50000, 50000, false);
    assert_true(device.now_ms >= 20000 && device.now_ms <= 21000);
}

static void a_device_that_reports_nothing_is_given_up(void **state)
{
    struct mad_sweep sweep = {IB_SMI_DIRECT_CLASS, 5000, NULL, ask, take, NULL, skip_job};
    char error[INVENTORY_ERROR_TEXT];

    (void)state;
    memset(&device, 0, sizeof(device));
    device.hangs = true;
    assert_int_equal(mad_sweep_run(&sweep, &(struct inventory){0}, error), 0);
    assert_true(device.now_ms >= 20000 && device.now_ms <= 30000);
}

static void an_agent_that_redirects_is_asked_where_it_says(void **state)
{
    (void)state;
    run_sweep(IB_PERFORMANCE_CLASS, 5, 0, true);
    assert_int_equal(device.answers, 5 * QUERIES_A_JOB);
}

static void assert_refused(int expected, const char *words)
{
    char error[INVENTORY_ERROR_TEXT];
    struct inventory inventory;

    assert_int_equal(subnet_scan(&(struct subnet_access){0}, &inventory, error), expected);
    if (!strstr(error, words))
        fail_msg("'%s' is not in: %s", words, error);
}

static void each_lack_of_access_has_its_remedy(void **state)
{
    (void)state;
    memset(&device, 0, sizeof(device));
    assert_refused(-ENODEV, "no InfiniBand port");
    device.link_layer = "Ethernet";
    assert_refused(-ENODEV, "RoCE has no such device");
    device.link_layer = "InfiniBand";
    device.register_result = -EPERM;
    assert_refused(-EACCES, "virtual function");
    device.open_result = -EOPNOTSUPP;
    assert_refused(-EACCES, "modprobe ib_umad");
    device.open_result = -EIO;
    device.open_errno = EACCES;
    assert_refused(-EACCES, "mlx5_0:1: Permission denied. Run this as root");
}

static void speeds_count_only_where_the_port_has_the_capability(void **state)
{
    ibnd_node_t node = {.type = IB_NODE_CA};
    ibnd_port_t port = {.node = &node};

    (void)state;
    mad_set_field(port.info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, 16);
    mad_set_field(port.info, 0, IB_PORT_LINK_SPEED_ACTIVE_F, 4);
    mad_set_field(port.info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 8);
    mad_set_field(port.info, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30);
    port.info[56] = 0x20;
    assert_int_equal(port_info_decode(&port).rate.lanes, 2);
    assert_int_equal(port_info_decode(&port).rate.speed, SPEED_QDR);
    mad_set_field(port.ext_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, 1);
    assert_int_equal(port_info_decode(&port).rate.speed, SPEED_FDR10);
    mad_set_field(port.info, 0, IB_PORT_CAPMASK_F, 0xc000);
    assert_int_equal(port_info_decode(&port).rate.speed, SPEED_NDR);
    assert_int_equal(port_info_decode(&port).enabled.speeds, 0);
    mad_set_field(port.info, 0, IB_PORT_CAPMASK2_F, 0x800);
    assert_int_equal(port_info_decode(&port).rate.speed, SPEED_XDR);
}

static void a_name_map_reads_as_infiniband_diags_reads_it(void **state)
{
    static const char *const bad[] = {"0x1",       "0x1 \"open", "0002c9 \"a\"",
                                      "0x1,\"a\"", "-1 a",       "0x10000000000000000 a"};
    char error[INVENTORY_ERROR_TEXT];
    struct name_map map;

    (void)state;
    assert_int_equal(
        name_map_parse("# racks\r\n\r\n 0X2F\t\"leaf 1\" # top\r0x2f \"later\"\n16 bare", &map,
                       error, sizeof(error)),
        0);
    assert_string_equal(name_map_find(&map, 0x2f), "leaf 1");
    assert_string_equal(name_map_find(&map, 0x10), "bare");
    assert_null(name_map_find(&map, 0x11));
    name_map_free(&map);
    for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
        assert_int_equal(name_map_parse(bad[i], &map, error, sizeof(error)), -EINVAL);
}

/* Each switch lacks a table, so the way to it is not known to be bad, and it is asked. */
static void make_switches(struct inventory *inventory, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct topology_node node = {.name = "leaf", .guid = i + 1, .lid = (uint16_t)(i + 1)};
        inventory_add_node(inventory, &node, &(struct inventory_node){.role = ROLE_SWITCH});
        inventory_add_port(inventory, &(struct topology_port){.node = i, .number = 1},
                           &(struct inventory_port){0});
    }
    assert_true(inventory_index(inventory));
}

static void a_run_fails_if_switches_were_skipped(void **state)
{
    static struct cluster_state cluster = {.switches.is_live = true};
    static struct link_counters counters[1000];
    struct inventory *inventory = &cluster.switches.inventory;
    char error[INVENTORY_ERROR_TEXT];

    (void)state;
    make_switches(inventory, 1000);
    for (int is_silent = 0; is_silent < 2; is_silent++) {
        memset(&device, 0, sizeof(device));
        device.silent_jobs = is_silent;
        assert_int_equal(subnet_read_counters(inventory, counters, error), 0);
        switch_counters_judge(&cluster);
        assert_int_equal(cluster.verdict.count, is_silent);
    }
    assert_int_equal(cluster.findings.of->fault, FAULT_UNTESTED);
    assert_true(!inventory->nodes[0].skipped && inventory->nodes[999].skipped);
    findings_free(&cluster.findings);
    inventory_free(inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_switch_costs_one_timeout_and_holds_up_no_other),
        cmocka_unit_test(any_number_of_silent_nodes_costs_about_twenty_seconds),
        cmocka_unit_test(a_device_that_reports_nothing_is_given_up),
        cmocka_unit_test(an_agent_that_redirects_is_asked_where_it_says),
        cmocka_unit_test(each_lack_of_access_has_its_remedy),
        cmocka_unit_test(speeds_count_only_where_the_port_has_the_capability),
        cmocka_unit_test(a_name_map_reads_as_infiniband_diags_reads_it),
        cmocka_unit_test(a_run_fails_if_switches_were_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
