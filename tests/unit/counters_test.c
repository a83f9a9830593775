/* The table of port counters, and the loss that is read through it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/fabric/loss.h"
#include "common/fabric/ports.h"

#define HOUR_NS (3600 * NS_PER_S)

static char root[] = "/tmp/urds-counters-XXXXXX";

static void assert_kind(enum counter_source source, enum counter_kind kind, const char *names)
{
    char copy[1024], *rest = copy;

    snprintf(copy, sizeof(copy), "%s", names);
    for (const char *name; (name = strsep(&rest, " "));)
        if (counter_meaning_of(source, name)->kind != kind)
            fail_msg("%s is not of the kind %s", name, counter_kind_name(kind));
}

static void faults_are_errors_whatever_their_names(void **state)
{
    (void)state;
    assert_kind(COUNTER_DRIVER, COUNTER_ERROR,
                "req_transport_retries_exceeded req_rnr_retries_exceeded rx_icrc_encapsulated "
                "req_remote_invalid_request sq_num_tree sq_num_to rq_num_oos num_cqovf rq_num_lpe "
                "max_retry_exceeded missing_resp dup_req res_length_mismatch res_rx_invalid_rkey "
                "res_tx_no_perm res_irrq_oflow ip4InTruncatedPkts ip6OutNoRoutes RcResend "
                "RcvOverflow,32 CceCsrParityErr retry_exceeded_err rx_drops no_completion_cmds "
                "some_new_timeout");
    assert_kind(COUNTER_ETHTOOL, COUNTER_ERROR,
                "rx_crc_errors rx_crc_errors.nic port.rx_crc_errors rx_crc_errors_phy "
                "rx_fcs_err_frames link_down_events_phy tx_pause_storm_error_events");
}

static void routine_events_and_congestion_are_not_errors(void **state)
{
    (void)state;
    assert_kind(COUNTER_DRIVER, COUNTER_OTHER,
                "ack_deferred req_cqe_flush_error resp_cqe_flush_error resp_cqe_error sq_num_wrfe "
                "rx_write_requests active_qps watermark_pds interrupts transferred_bytes");
    assert_kind(COUNTER_ETHTOOL, COUNTER_OTHER, "rx_packets rx0_csum_errors tx_queue_dropped");
    assert_kind(COUNTER_DRIVER, COUNTER_CONGESTION,
                "np_cnp_sent rp_cnp_handled rx_ecn_marked_pkts cnpSent RxECNMrkd TxWait");
    assert_kind(COUNTER_ETHTOOL, COUNTER_CONGESTION,
                "rx_prio3_pause tx_pfc_frames link_xoff_rx.nic rx_prio3_buf_discard");
}

/* Rows are matched by name alone, so an earlier table must not hide a row of a later one. */
static void a_name_means_the_same_in_every_table(void **state)
{
    (void)state;
    for (const struct counter_table *table = counter_tables; table->rows; table++) {
        for (const struct counter_row *row = table->rows; row->name; row++) {
            if (!strpbrk(row->name, "*?[") &&
                counter_meaning_of(table->source, row->name) != row->meaning)
                fail_msg("%s of %s is hidden by another row", row->name, table->driver);
            if (row->meaning->limit != LIMIT_NONE)
                assert_int_equal(row->meaning->kind, COUNTER_ERROR);
            if (row->meaning->kind != COUNTER_OTHER)
                assert_int_not_equal(row->meaning->cause, CAUSE_UNKNOWN);
        }
    }
}

static uint64_t allowance(const char *name, int64_t length_ns)
{
    return counter_allowance(counter_meaning_of(COUNTER_STANDARD, name), length_ns, 3);
}

static void the_allowance_grows_with_the_length_of_a_run(void **state)
{
    (void)state;
    assert_int_equal(allowance("symbol_error", NS_PER_S), 10);
    assert_int_equal(allowance("symbol_error", 48 * HOUR_NS), 490);
    assert_int_equal(allowance("port_rcv_errors", NS_PER_S), 1);
    assert_int_equal(allowance("port_rcv_errors", 48 * HOUR_NS), 49);
    assert_int_equal(allowance("link_error_recovery", 8 * HOUR_NS), 0);
    assert_int_equal(allowance("link_error_recovery", 48 * HOUR_NS), 2);
    assert_int_equal(allowance("local_link_integrity_errors", 48 * HOUR_NS), 0);
    assert_int_equal(allowance("link_downed", 48 * HOUR_NS), 3);
    assert_int_equal(allowance("port_xmit_discards", NS_PER_S), UINT64_MAX);
}

static void write_counter(const char *device, const char *file, unsigned value)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/class/infiniband/%s/ports/1/%s", root, device, file);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *stream = fopen(path, "w");
    assert_non_null(stream);
    fprintf(stream, "%u\n", value);
    fclose(stream);
}

static void each_driver_gives_loss_by_direction(void **state)
{
    /* The device, its packets sent, and then its counters in the order of struct port_loss. */
    static const char *const drivers[][6] = {
        {"mlx5_0", "counters/port_xmit_packets", "packet_seq_err", "out_of_sequence",
         "local_ack_timeout_err", "duplicate_request"},
        {"mlx4_0", "counters/port_xmit_packets", "sq_num_oos", "rq_num_oos", "sq_num_to",
         "rq_num_dup"},
        {"bnxt_re0", "hw_counters/tx_pkts", "seq_err_naks_rcvd", "oos_drop_count", "to_retransmits",
         "dup_req"},
        {"hfi1_0", "hw_counters/TxPkt", "SeqNak", "RcSeqNak", "RcTimeOut", "RcDupRew"},
        {"rxe0", "hw_counters/sent_pkts", "rcvd_seq_err", "out_of_seq_request",
         "completer_retry_err", "duplicate_request"},
    };
    struct port_loss loss;
    char file[64];

    (void)state;
    for (size_t i = 0; i < sizeof(drivers) / sizeof(drivers[0]); i++) {
        write_counter(drivers[i][0], drivers[i][1], 1000);
        assert_false(port_loss_read(drivers[i][0], 1, &loss));
        for (unsigned column = 2; column < 6; column++) {
            snprintf(file, sizeof(file), "hw_counters/%s", drivers[i][column]);
            write_counter(drivers[i][0], file, column);
        }
        assert_true(port_loss_read(drivers[i][0], 1, &loss));
        assert_memory_equal(&loss, (&(struct port_loss){1000, 0, 2, 3, 4, 5}), sizeof(loss));
    }
    assert_false(port_loss_read("absent_0", 1, &loss));
}

static void a_count_that_was_cleared_starts_again(void **state)
{
    (void)state;
    struct port_loss rise = port_loss_since(&(struct port_loss){.lost_inbound = 9, .resends = 1},
                                            &(struct port_loss){.lost_inbound = 2, .resends = 5});
    assert_int_equal(rise.lost_inbound, 2);
    assert_int_equal(rise.resends, 4);
}

static void a_reading_of_traffic_leaves_the_other_counters_alone(void **state)
{
    struct port port;

    (void)state;
    write_counter("test_0", "counters/port_xmit_data", 10);
    write_counter("test_0", "counters/symbol_error", 1);
    assert_int_equal(port_read(&port, "test_0", 1, PORT_TRAFFIC), 0);
    assert_int_equal(port.counter_count, 1);
    port_free(&port);
    assert_int_equal(port_read(&port, "test_0", 1, PORT_LINK), 0);
    assert_int_equal(port.counter_count, 0);
    port_free(&port);
}

static void a_reading_of_faults_leaves_the_other_counters_alone(void **state)
{
    struct port port;

    (void)state;
    write_counter("test_1", "counters/port_xmit_data", 10);
    write_counter("test_1", "counters/symbol_error", 1);
    write_counter("test_1", "hw_counters/np_cnp_sent", 1);
    write_counter("test_1", "hw_counters/rx_write_requests", 1);
    assert_int_equal(port_read(&port, "test_1", 1, PORT_FAULTS), 0);
    assert_int_equal(port.counter_count, 2);
    assert_string_equal(port.counters[0].name, "symbol_error");
    assert_string_equal(port.counters[1].name, "np_cnp_sent");
    port_free(&port);
    assert_int_equal(port_read(&port, "test_1", 1, PORT_FAULTS | PORT_TRAFFIC), 0);
    assert_int_equal(port.counter_count, 3);
    port_free(&port);
}

static int make_root(void **state)
{
    (void)state;
    return mkdtemp(root) ? setenv("SYSFS_PATH", root, 1) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk)
{
    (void)about, (void)type, (void)walk;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_errors_whatever_their_names),
        cmocka_unit_test(routine_events_and_congestion_are_not_errors),
        cmocka_unit_test(a_name_means_the_same_in_every_table),
        cmocka_unit_test(the_allowance_grows_with_the_length_of_a_run),
        cmocka_unit_test(each_driver_gives_loss_by_direction),
        cmocka_unit_test(a_count_that_was_cleared_starts_again),
        cmocka_unit_test(a_reading_of_faults_leaves_the_other_counters_alone),
        cmocka_unit_test(a_reading_of_traffic_leaves_the_other_counters_alone),
    };

    return cmocka_run_group_tests(tests, make_root, remove_root);
}
