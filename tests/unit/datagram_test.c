/* The counting of datagram probes on a modelled network, and a responder on a real UDP socket. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/base/clock.h"
#include "common/datagram/sessions.h"
#include "common/datagram/tally.h"

#define UNUSED __attribute__((unused))

static struct sessions sessions;
static struct tally tally;
static int64_t now_ns;

static int start_afresh(UNUSED void **state)
{
    memset(&sessions, 0, sizeof(sessions));
    tally = (struct tally){0};
    sessions.opened_ns = now_ns = NS_PER_S;
    return 0;
}

static struct packet next_probe(int64_t after_ns)
{
    tally_sent(&tally, now_ns += after_ns);
    return (struct packet){.kind = PACKET_PROBE, .session = 7, .number = tally.sent};
}

static bool exchange(struct packet packet, bool comes_back)
{
    bool is_answered = sessions_answer(&sessions, &packet, now_ns);
    if (is_answered && comes_back)
        tally_answer(&tally, &packet, now_ns);
    return is_answered;
}

static void ask(void)
{
    now_ns += NS_PER_S;
    assert_true(
        exchange((struct packet){.kind = PACKET_QUERY, .session = 7, .number = tally.sent}, true));
}

static void assert_loss(uint64_t outbound, uint64_t inbound, uint64_t declined)
{
    assert_int_equal(tally_loss(&tally).outbound, outbound);
    assert_int_equal(tally_loss(&tally).inbound, inbound);
    assert_int_equal(tally_loss(&tally).declined, declined);
}

static void every_loss_gets_its_direction_despite_duplicates_and_reordering(UNUSED void **state)
{
    for (unsigned seed = 1; seed <= 100; seed++) {
        unsigned random = seed, outbound = 0, inbound = 0;
        start_afresh(NULL);
        for (int i = 0; i < 200; i++) {
            struct packet pair[] = {next_probe(NS_PER_MS), next_probe(NS_PER_MS)};
            int first = rand_r(&random) % 2;
            for (int j = 0; j < 2; j++) {
                bool arrives = (unsigned)rand_r(&random) % 100 >= seed;
                bool comes_back = (unsigned)rand_r(&random) % 100 >= seed * 7 % 50;
                outbound += !arrives;
                inbound += arrives && !comes_back;
                for (int copies = 1 + (rand_r(&random) % 10 == 0); arrives && copies; copies--)
                    exchange(pair[j ^ first], comes_back);
            }
        }
        ask();
        assert_loss(outbound, inbound, 0);
    }
}

static void crowd_out(void)
{
    for (uint64_t id = 100; id < 100 + 10 * SESSION_SETS * SESSION_WAYS; id++)
        sessions_answer(&sessions, &(struct packet){.kind = PACKET_PROBE, .session = id}, ++now_ns);
}

static void what_a_crowded_responder_has_forgotten_gets_no_direction(UNUSED void **state)
{
    exchange(next_probe(NS_PER_MS), false);
    crowd_out();
    exchange(next_probe(NS_PER_S), true);
    assert_loss(0, 0, 0);
    next_probe(NS_PER_MS);
    exchange(next_probe(NS_PER_MS), true);
    exchange(next_probe(NS_PER_MS), false);
    crowd_out();
    exchange(next_probe(NS_PER_S), false);
    ask();
    assert_loss(1, 1, 0);
}

static void probes_from_before_the_responder_started_get_no_direction(UNUSED void **state)
{
    next_probe(NS_PER_MS);
    sessions.opened_ns = now_ns + 1;
    exchange(next_probe(NS_PER_MS), true);
    assert_loss(0, 0, 0);
}

static void a_flood_is_answered_at_a_bounded_rate_and_does_not_silence_others(UNUSED void **state)
{
    const unsigned sent = 4 * ANSWERS_PER_S;
    unsigned answered = 0;
    for (unsigned i = 0; i < sent; i++) {
        answered += exchange(next_probe(NS_PER_S / sent), true);
        if (i % (sent / 10) == 0)
            assert_non_null(
                sessions_answer(&sessions, &(struct packet){.kind = PACKET_PROBE}, now_ns));
    }
    assert_true(answered >= ANSWERS_PER_S && answered <= ANSWERS_PER_S + ANSWER_BURST);
    ask();
    assert_loss(0, 0, sent - answered);
}

/* The kernel picks a port that is free, for the responder to take. */
static struct datagram_endpoint *open_responder(int *client)
{
    struct datagram_settings settings = {.answers_udp = true};
    struct datagram_endpoint *endpoint;
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof(address);
    char detail[DATAGRAM_DETAIL_TEXT];
    int finder = socket(AF_INET, SOCK_DGRAM, 0);
    assert_int_equal(bind(finder, (void *)&address, length), 0);
    assert_int_equal(getsockname(finder, (void *)&address, &length), 0);
    *client = socket(AF_INET, SOCK_DGRAM, 0);
    assert_int_equal(connect(*client, (void *)&address, length), 0);
    close(finder);
    urds_addr_from_sockaddr(&settings.local, (void *)&address);
    assert_int_equal(datagram_open(&endpoint, &settings, detail), 0);
    return endpoint;
}

static ssize_t next_answer(struct datagram_endpoint *endpoint, int client, struct packet *answer)
{
    static unsigned char bytes[DATAGRAM_MAX_BYTES];
    struct datagram_event event;
    ssize_t length;
    for (int64_t limit_ns = clock_now_ns() + 60 * NS_PER_S;
         (length = recv(client, bytes, sizeof(bytes), MSG_DONTWAIT)) < 0;) {
        assert_true(clock_now_ns() < limit_ns);
        datagram_sleep(endpoint, clock_now_ns() + NS_PER_MS);
        assert_false(datagram_next(endpoint, &event));
    }
    assert_true(packet_read(answer, bytes, (size_t)length));
    return length;
}

/* Each datagram is followed by a query, whose answer shows that no other is still to come. */
static void only_whole_requests_are_answered_and_never_with_more_bytes(UNUSED void **state)
{
    static const size_t lengths[] = {0, 8, DATAGRAM_MIN_BYTES - 1, DATAGRAM_MIN_BYTES, 3000};
    unsigned char bytes[3000] = {0};
    int client;
    struct datagram_endpoint *endpoint = open_responder(&client);
    for (unsigned kind = 0; kind <= PACKET_GROUP + 1; kind++) {
        for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); i++) {
            struct packet request = {.kind = kind, .length = UINT16_MAX, .sequence = 1}, answer;
            packet_write(bytes, &request);
            assert_int_equal(send(client, bytes, lengths[i], 0), lengths[i]);
            packet_write(bytes, &(struct packet){.kind = PACKET_QUERY, .sequence = 2});
            assert_int_equal(send(client, bytes, DATAGRAM_MIN_BYTES, 0), DATAGRAM_MIN_BYTES);
            if ((kind == PACKET_PROBE || kind == PACKET_QUERY || kind == PACKET_INVITE) &&
                lengths[i] >= DATAGRAM_MIN_BYTES) {
                assert_int_equal(next_answer(endpoint, client, &answer), lengths[i]);
                assert_int_equal(answer.kind, kind + 1);
                assert_int_equal(answer.sequence, 1);
            }
            next_answer(endpoint, client, &answer);
            assert_int_equal(answer.sequence, 2);
        }
    }
    close(client);
    datagram_close(endpoint);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_loss_gets_its_direction_despite_duplicates_and_reordering),
        cmocka_unit_test_setup(what_a_crowded_responder_has_forgotten_gets_no_direction,
                               start_afresh),
        cmocka_unit_test_setup(probes_from_before_the_responder_started_get_no_direction,
                               start_afresh),
        cmocka_unit_test_setup(a_flood_is_answered_at_a_bounded_rate_and_does_not_silence_others,
                               start_afresh),
        cmocka_unit_test(only_whole_requests_are_answered_and_never_with_more_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
