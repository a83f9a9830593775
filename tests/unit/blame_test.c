/* Blame, on observations that are written out by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/blame.h"

#define HOSTS 8U

static const char *const names[HOSTS] = {"a", "b", "c", "d", "e", "f", "g", "h"};
static char last_detail[VERDICT_REASON_TEXT];

/* A word is two hosts, then + for good, - for bad, > for bad in this direction only, or ^ for good
 * again. A | begins the next episode. Each word takes one second. */
static struct observations parse(const char *text, enum measure measure, const uint32_t *places)
{
    struct observations list = {0};
    uint32_t episode = 1;
    for (const char *at = text; *at; at += strspn(at, " ")) {
        if (*at == '|') {
            episode++, at++;
            continue;
        }
        bool bad = at[2] == '-' || at[2] == '>';
        double time_s = 1000.0 * episode + (double)list.count;
        observations_add(&list,
                         &(struct observation){.episode = episode,
                                               .from = places[at[0] - 'a'],
                                               .to = places[at[1] - 'a'],
                                               .measure = measure,
                                               .outcome = bad            ? OBSERVED_BAD
                                                          : at[2] == '+' ? OBSERVED_GOOD
                                                                         : OBSERVED_RECOVERY,
                                               .directed = at[2] == '>',
                                               .value = measure == MEASURE_CONTACT ? 1 : 4.001F,
                                               .reference = 2,
                                               .limit = 4,
                                               .first_s = time_s,
                                               .last_s = time_s + 1});
        at += 3;
    }
    return list;
}

/* Such as "node latency a; group latency (note) a b / c d". */
static void summarise(const struct findings *findings, char *text)
{
    static const char *const ways[] = {"", " send", " receive"};
    for (const struct finding *each = findings->of; each < findings->of + findings->count; each++) {
        text += sprintf(text, "%s%s %s%s%s", each == findings->of ? "" : "; ",
                        finding_kind_name(each->kind), fault_name(each->fault),
                        ways[each->direction], each->fails ? "" : " (note)");
        for (size_t i = 0; i < each->host_count; i++)
            text += sprintf(text, "%s %s",
                            i && each->groups && each->groups[i] != each->groups[i - 1] ? " /" : "",
                            each->hosts[i]);
    }
}

static void blame_once(struct observations *list, const char *const *hosts, size_t host_count,
                       char *summary, char *detail)
{
    struct findings findings = {0};
    blame(&(struct blame_input){list->of, list->count, hosts, .host_count = host_count}, &findings);
    summarise(&findings, summary);
    snprintf(detail, VERDICT_REASON_TEXT, "%s", findings.count ? findings.of[0].detail : "");
    findings_free(&findings);
    observations_free(list);
}

/* The result, to the letter, must be the same for every order of the hosts. */
static void assert_blame(enum measure measure, const char *text, const char *expected)
{
    uint32_t places[HOSTS] = {0, 1, 2, 3, 4, 5, 6, 7};
    unsigned seed = 1;
    for (unsigned order = 0; order < 40; order++) {
        const char *hosts[HOSTS];
        char summary[256] = "", detail[VERDICT_REASON_TEXT];
        for (size_t i = 0; i < HOSTS; i++)
            hosts[places[i]] = names[i];
        struct observations list = parse(text, measure, places);
        blame_once(&list, hosts, HOSTS, summary, detail);
        assert_string_equal(summary, expected);
        if (order)
            assert_string_equal(detail, last_detail);
        memcpy(last_detail, detail, sizeof(detail));
        uint32_t i = (uint32_t)rand_r(&seed) % HOSTS, moved = places[i];
        places[i] = places[order % HOSTS];
        places[order % HOSTS] = moved;
    }
}

static void a_host_that_is_good_with_nobody_is_blamed(void **state)
{
    (void)state;
    assert_blame(MEASURE_LOSS, "ab+ cd+", "");
    assert_blame(MEASURE_LOSS, "ab- ac- bc+", "node lossy a");
    assert_blame(MEASURE_LOSS, "ab- ac- ad- de+", "node lossy a");
    assert_blame(MEASURE_LOSS, "ab- ac- ad- bc- bd- cd+", "node lossy a; node lossy b");
    assert_blame(MEASURE_CONTACT, "ab- ac- ad- ae+",
                 "node unreachable b; node unreachable c; node unreachable d");
}

static void a_host_that_is_bad_with_most_is_blamed_and_one_that_is_bad_with_few_is_not(void **state)
{
    (void)state;
    assert_blame(MEASURE_LOSS, "ab- ac- ad+ bc+ cd+", "node lossy a");
    assert_blame(MEASURE_LOSS, "ab- ac- ad+ ae+ bc+ cd+", "pair lossy a b; pair lossy a c");
    assert_blame(MEASURE_BREAKS, "ab- ac- ad- ae+ af+ ag+ bc+ cd+ de+", "node reconnects a");
}

static void a_tie_suspects_neither(void **state)
{
    (void)state;
    assert_blame(MEASURE_LOSS, "ab- cd+", "pair lossy a b");
    assert_non_null(strstr(last_detail, "nothing tells whether either node or the path"));
    assert_blame(MEASURE_LOSS, "ab- ac+ bd+", "pair lossy a b");
    assert_non_null(strstr(last_detail, "both do well with others"));
    assert_blame(MEASURE_LOSS, "ab- bc- ca- de+", "pair lossy a b; pair lossy a c; pair lossy b c");
    assert_blame(MEASURE_CONTACT, "ab- ac- ad-", "fabric unreachable");
}

static void groups_that_are_good_inside_blame_no_node(void **state)
{
    (void)state;
    const char *cut = "ab+ cd+ de+ ac- ad- ae- bc- bd- be-";
    assert_blame(MEASURE_LOSS, cut, "group lossy a b / c d e");
    assert_blame(MEASURE_LATENCY, cut, "group latency (note) a b / c d e");
    assert_blame(MEASURE_LOSS, "ab+ cd+ ac- bd- ea- ec-", "node lossy e; group lossy a b / c d");
}

static void a_direction_names_the_port(void **state)
{
    (void)state;
    assert_blame(MEASURE_LOSS, "ba> ca> ab- bc+", "port lossy receive a");
    assert_blame(MEASURE_LOSS, "ab> ac> bc+", "port lossy send a");
    assert_blame(MEASURE_LOSS, "ab> ca> bc+", "node lossy a");
    assert_non_null(
        strstr(last_detail, ": 4.0010%, where good pairs have 2.0000% and the limit is 4.0000%"));
}

static void episodes_are_judged_apart_and_then_merged(void **state)
{
    (void)state;
    assert_blame(MEASURE_LOSS, "ab- ac- bc+ | ba- bc- ac+", "node lossy a; node lossy b");
    assert_blame(MEASURE_CONTACT, "ab- ac- bc+ ab^", "node outage (note) a");
    assert_blame(MEASURE_CONTACT, "ab- ac- bc+ ab^ | ab- ac- ad- ae- af- bc+ ab^", "node outage a");
    assert_string_equal(last_detail,
                        "a had no contact with at least 5 peers, 2 times, the longest for 5 s");
    assert_blame(MEASURE_CONTACT, "ab- ac- ad- ae- af- bc+ ab^ | ab- ac- bc+ ab^", "node outage a");
    assert_string_equal(last_detail,
                        "a had no contact with at least 5 peers, 2 times, the longest for 5 s");
}

#define MANY 600U

/* The first 40 hosts are cut off from the rest, and the last one from everybody. */
static bool get_cut(const void *context, size_t index, struct observation *seen)
{
    (void)context;
    uint32_t from = (uint32_t)(index / MANY), to = index % MANY;
    bool bad = (from < 40) != (to < 40) || from == MANY - 1 || to == MANY - 1;
    *seen = (struct observation){.from = from, .to = to, .outcome = bad};
    return from != to;
}

static void a_sample_of_a_large_matrix_gives_the_same_blame(void **state)
{
    (void)state;
    static char texts[MANY][8], summary[8 * MANY], detail[VERDICT_REASON_TEXT];
    const char *hosts[MANY];
    struct observations list = {0};
    for (unsigned i = 0; i < MANY; i++)
        sprintf(texts[i], "n%u", i), hosts[i] = texts[i];
    observations_add_sample(&list, &(struct observation_source){get_cut, NULL, MANY * MANY, MANY});
    assert_in_range(list.count, MANY, 16 * MANY);
    blame_once(&list, hosts, MANY, summary, detail);
    assert_non_null(strstr(summary, "node unreachable n599; group unreachable n0 n1 "));
    assert_non_null(strstr(summary, " n39 / n40 "));
    assert_string_equal(strrchr(summary, ' '), " n598");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_is_good_with_nobody_is_blamed),
        cmocka_unit_test(
            a_host_that_is_bad_with_most_is_blamed_and_one_that_is_bad_with_few_is_not),
        cmocka_unit_test(a_tie_suspects_neither),
        cmocka_unit_test(groups_that_are_good_inside_blame_no_node),
        cmocka_unit_test(a_direction_names_the_port),
        cmocka_unit_test(episodes_are_judged_apart_and_then_merged),
        cmocka_unit_test(a_sample_of_a_large_matrix_gives_the_same_blame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
