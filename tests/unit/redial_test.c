/* How soon many links return after an outage, and what the redials cost during it. The network is
 * simulated: a dial into the dead path is never answered, even after the path has returned. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "rds/engine/peers.h"
#include "tests/support/sim_program.h"

#define PEERS 250
#define HOP (10 * MILLISECOND)

static struct sim_net *net;
static struct sim_node *hub;

/* Each step of a handshake takes one hop. */
static void hop(uint64_t time)
{
    static struct sim_link *ends[8 * PEERS];
    bool touched[PEERS + 1] = {0};
    struct sim_link *end;
    unsigned count = 0;

    net->now += time;
    cds_list_for_each_entry(end, &net->links, all)
        if (end->notice == SIM_REQUEST)
            ends[count++] = end;
    /* A request can free links, so those are delivered after this walk. */
    cds_list_for_each_entry(end, &net->links, all) {
        while (end->known && sim_step(end))
            touched[end->node - net->nodes] = true;
    }
    for (unsigned i = 0; i < count; i++) {
        touched[ends[i]->node - net->nodes] = true;
        sim_step(ends[i]);
    }
    for (unsigned i = 0; i <= PEERS; i++)
        if (touched[i] || net->now >= engine_deadline(&net->nodes[i].engine))
            sim_service(&net->nodes[i]);
}

static unsigned links_up(void)
{
    const struct peer *peer;
    unsigned count = 0;

    cds_list_for_each_entry(peer, &hub->engine.peers, all)
        count += peer->state == PEER_UP;
    return count;
}

static uint64_t hub_dials(void)
{
    const struct peer *peer;
    uint64_t count = 0;

    cds_list_for_each_entry(peer, &hub->engine.peers, all)
        count += peer->attempts;
    return count;
}

static void run_for(uint64_t time)
{
    for (uint64_t end = net->now + time; net->now < end;)
        hop(10 * HOP);
}

static uint64_t time_until_links_up(unsigned count, uint64_t hop_time)
{
    uint64_t start = net->now;

    while (links_up() < count && net->now < start + 50 * SECOND)
        hop(hop_time);
    return net->now - start;
}

static void cut_every_link(void)
{
    struct sim_link *end;

    cds_list_for_each_entry(end, &net->links, all)
        sim_cut(end, true, true);
}

/* Of two crossing dials, that of the lower address wins, so the hub's place matters. */
static void link_hub_to_peers(unsigned hub_index, bool peers_only_answer)
{
    struct engine_config config = sim_default_config();

    net = sim_net_sized(PEERS + 1);
    config.max_peers = PEERS;
    config.give_up = 3600 * SECOND;
    config.keepalive = 100 * SECOND;
    hub = sim_start(net, hub_index, config);
    hub->transport.dials_are_costly = true; /* as on InfiniBand, which has the longest backoff */
    config.answer_only = peers_only_answer;
    for (unsigned i = 0; i <= PEERS; i++)
        if (i != hub_index)
            assert_int_equal(sim_send_to(hub, sim_start(net, i, config), 8), 0);
    run_for(SECOND);
    assert_int_equal(links_up(), PEERS);
}

static int free_nodes(void **state)
{
    (void)state;
    sim_net_free(net);
    return 0;
}

/* Stands for an outage so long that every peer has the longest backoff and is due a long turn. */
static void pretend_many_failures(void)
{
    struct peer *peer;

    for (unsigned i = 0; i <= PEERS; i++)
        cds_list_for_each_entry(peer, &net->nodes[i].engine.peers, all)
            peer->failures = 19;
}

static void assert_links_return_within_2_s(void)
{
    static const unsigned outages_ms[] = {300, 2500, 13100, 12000};

    for (size_t i = 0; i < COUNT_OF(outages_ms); i++) {
        hub->unplugged = true;
        cut_every_link();
        hop(HOP);
        run_for(outages_ms[i] * MILLISECOND);
        if (i == COUNT_OF(outages_ms) - 1) {
            pretend_many_failures();
            run_for(10 * SECOND);
        }
        assert_int_equal(links_up(), 0);
        hub->unplugged = false;
        assert_in_range(time_until_links_up(PEERS, HOP), 0, 2 * SECOND);
        run_for(SECOND);
    }
}

static void links_to_peers_that_only_answer_return_within_2_s(void **state)
{
    (void)state;
    link_hub_to_peers(0, true);
    assert_links_return_within_2_s();
}

static void links_return_within_2_s_when_the_hubs_dials_win(void **state)
{
    (void)state;
    link_hub_to_peers(0, false);
    assert_links_return_within_2_s();
}

static void links_return_within_2_s_when_the_peers_dials_win(void **state)
{
    (void)state;
    link_hub_to_peers(PEERS, false);
    assert_links_return_within_2_s();
}

/* On InfiniBand, each dial is a query to the subnet administrator. */
static void a_dead_path_gets_under_20_dials_a_second_even_beside_a_flapping_link(void **state)
{
    (void)state;
    link_hub_to_peers(0, true);
    for (unsigned i = 2; i <= PEERS; i++)
        net->nodes[i].unplugged = true;
    cut_every_link();
    run_for(SECOND);

    uint64_t before = hub_dials();

    for (int second = 0; second < 20; second++) {
        assert_int_equal(links_up(), 1);
        sim_cut(sim_end(hub, &net->nodes[1]), true, true);
        for (int i = 0; i < 20; i++)
            hop(SECOND / 20);
    }
    assert_in_range(hub_dials() - before, 20, 20 * 20);
}

/* These dials fail at once, so nothing but the wait between them limits their rate. */
static void a_peer_that_refuses_costly_dials_gets_about_one_a_second(void **state)
{
    (void)state;
    net = sim_net_of(2);
    hub = &net->nodes[0];
    hub->transport.dials_are_costly = true;
    sim_kill(&net->nodes[1], false);
    assert_int_equal(sim_send_to(hub, &net->nodes[1], 8), 0);
    sim_run(net, 30 * SECOND);
    assert_in_range(hub_dials(), 30, 60);
}

static void handshakes_that_are_merely_slow_get_time_to_finish(void **state)
{
    (void)state;
    link_hub_to_peers(0, true);
    cut_every_link();

    uint64_t before = hub_dials();

    hop(HOP);
    assert_in_range(time_until_links_up(PEERS * 9 / 10, SECOND), 0, 6 * SECOND);
    assert_in_range(hub_dials() - before, PEERS, PEERS * 5 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(links_to_peers_that_only_answer_return_within_2_s, free_nodes),
        cmocka_unit_test_teardown(links_return_within_2_s_when_the_hubs_dials_win, free_nodes),
        cmocka_unit_test_teardown(links_return_within_2_s_when_the_peers_dials_win, free_nodes),
        cmocka_unit_test_teardown(
            a_dead_path_gets_under_20_dials_a_second_even_beside_a_flapping_link, free_nodes),
        cmocka_unit_test_teardown(a_peer_that_refuses_costly_dials_gets_about_one_a_second,
                                  free_nodes),
        cmocka_unit_test_teardown(handshakes_that_are_merely_slow_get_time_to_finish, free_nodes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
