#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "stress/output/rates.h"
#include "stress/task/sequence.h"

#define WRAP (UINT64_C(1) << 32)
#define SPAN 200

static void the_ledger_agrees_with_a_table_of_all_that_came(void **state)
{
    (void)state;
    srand48(1);
    for (int round = 0; round < 500; round++) {
        struct sequence_tracker sequences = {.next = WRAP - SPAN / 2};
        bool seen[SPAN] = {0};
        long end = 0, distinct = 0;
        for (long step = 0; step < SPAN; step++) {
            long at = lrand48() % 4 ? step : lrand48() % SPAN;
            uint64_t sequence = sequence_widen(&sequences, (uint32_t)(WRAP - SPAN / 2 + at));
            enum arrival due = seen[at] ? ARRIVAL_DUPLICATE : at < end ? ARRIVAL_LATE : ARRIVAL_NEW;
            assert_int_equal(sequence_record(&sequences, sequence), due);
            distinct += !seen[at];
            seen[at] = true;
            end = at < end ? end : at + 1;
            assert_int_equal(sequence_lost(&sequences), end - distinct);
        }
        sequence_free(&sequences);
    }
}

static void more_gaps_than_the_ledger_holds_are_still_lost(void **state)
{
    (void)state;
    struct sequence_tracker sequences = {0};
    for (uint64_t i = 0; i < 4 * SEQUENCE_MAX_GAPS; i++)
        sequence_record(&sequences, 2 * i + 1);
    assert_int_equal(sequence_lost(&sequences), 4 * SEQUENCE_MAX_GAPS);
    sequence_free(&sequences);
}

static void rates_stay_right_and_columns_apart_as_counts_pass_32_bits(void **state)
{
    (void)state;
    char text[RATES_TEXT];
    struct plan plan = {.tasks = 1, .request_size = 1024, .ack_size = 1024};
    struct sample from = {.time_ns = NS_PER_S, .spare_ns = -1};
    for (enum count count = 0; count < COUNTS; count++)
        from.counts.of[count] = WRAP - 5;
    struct sample to = from;
    to.time_ns += 2 * NS_PER_S;
    for (enum count count = COUNT_REQUESTS_SENT; count <= COUNT_ACKS_RECEIVED; count++)
        to.counts.of[count] += 20000000;
    to.counts.of[COUNT_RTT_NS] += UINT64_C(20000000) * 2500;
    struct row_rates rates = rates_between(&plan, &from, &to);
    assert_string_equal(
        rates_row_text(&plan, &rates, text),
        "   1 10000000 10000000 40000000.00       0.00       0.00    0.00     2.50 -1.00");
}

static void assert_judged(const struct run_side *sides, const char *reason)
{
    static struct verdict verdict;
    verdict.count = 0;
    judge_run(&verdict, &(struct limits){0}, sides, 2);
    assert_int_equal(verdict.count, reason != NULL);
    assert_true(!reason || strstr(verdict.reasons[0], reason));
}

static void a_run_passes_only_if_something_moved_and_all_adds_up(void **state)
{
    (void)state;
    struct run_side sides[2] = {{.totals.drained = 1}, {.totals.drained = 1}};
    assert_judged(sides, "nothing moved");
    sides[0].totals.counts = sides[1].totals.counts = (struct counts){{9, 9, 9, 9}};
    assert_judged(sides, NULL);
    for (enum count count = COUNT_REQUESTS_SENT; count <= COUNT_ACKS_RECEIVED; count++) {
        sides[1].totals.counts.of[count]--;
        assert_judged(sides, "totals disagree");
        sides[1].totals.counts.of[count]++;
    }
    sides[1].totals.counts.of[COUNT_TRANSFERS_OUT] = 1;
    assert_judged(sides, "1 RDMA transfers left and 0 arrived");
    sides[0].totals.counts.of[COUNT_TRANSFERS_IN] = 1;
    sides[1].totals.drained = 0;
    assert_judged(sides, "did not account");

    sides[0] =
        (struct run_side){.requests = true, .totals = {.counts = {{9, 0, 0, 9}}, .drained = 1}};
    sides[1] =
        (struct run_side){.requests = true, .totals = {.counts = {{0, 9, 9, 0}}, .drained = 1}};
    assert_judged(sides, "it sent no request");
}

static void a_reset_excuses_one_break_at_each_end_and_no_more(void **state)
{
    (void)state;
    struct run_side sides[2] = {
        {.totals.counts.of = {[COUNT_BREAKS] = 3, [COUNT_RESET_BREAKS] = 3, [COUNT_RESETS] = 3}},
        {.totals.counts.of = {[COUNT_BREAKS] = 3, [COUNT_RESET_BREAKS] = 1}},
    };
    assert_int_equal(judge_reconnects(sides, 2).unrequested, 0);
    sides[1].totals.counts.of[COUNT_BREAKS]++;
    assert_int_equal(judge_reconnects(sides, 2).unrequested, 1);
    assert_int_equal(judge_reconnects(sides, 2).all, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ledger_agrees_with_a_table_of_all_that_came),
        cmocka_unit_test(more_gaps_than_the_ledger_holds_are_still_lost),
        cmocka_unit_test(rates_stay_right_and_columns_apart_as_counts_pass_32_bits),
        cmocka_unit_test(a_run_passes_only_if_something_moved_and_all_adds_up),
        cmocka_unit_test(a_reset_excuses_one_break_at_each_end_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
