/* Publishes a made-up endpoint whose every figure is known, for tests of rds-info's output. Prints
 * "ready", and closes on SIGTERM. With a number, it has that many plain links instead. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "rds/base/util.h"
#include "tests/support/state.h"

#define NOON (1767268800 * SECOND) /* 2026-01-01 12:00:00 UTC */

static void publish_link(struct publisher *publisher, struct urds_link_info link)
{
    publisher_link(publisher, &(uint32_t){0}, &link);
}

static void publish_outage(struct publisher *publisher, const struct urds_link_info *link,
                           uint64_t start, uint64_t length)
{
    struct urds_event down = sample_event(link, URDS_EVENT_LINK_DOWN, URDS_REASON_TRANSFER, start);
    struct urds_event up = sample_event(link, URDS_EVENT_LINK_UP, down.reason, start + length);

    snprintf(down.detail, sizeof(down.detail), "retry counter exceeded \033[2J");
    up.outage_ns = length;
    publisher_event(publisher, &down);
    publisher_event(publisher, &up);
}

static void publish_verbs_links(struct publisher *publisher)
{
    struct urds_link_info link = sample_link(2, 5000000000000);

    link.attempts = 3;
    link.resets = 2;
    link.reason = URDS_REASON_TRANSFER;
    link.reset_ns = NOON + 60 * SECOND;
    link.attempt_ns = NOON + 62 * SECOND;
    link.connected_ns = NOON + 63 * SECOND;
    publish_link(publisher, link);
    publish_outage(publisher, &link, NOON, SECOND);
    publish_outage(publisher, &link, link.reset_ns, 3 * SECOND);

    link = sample_link(2, 10);
    link.peer.port++;
    publish_link(publisher, link);

    link = sample_link(2, 1);
    link.peer.port += 2;
    link.path.tos = 8;
    link.queued = 1;
    publish_link(publisher, link);
}

static void publish_other_links(struct publisher *publisher)
{
    struct urds_link_info link = sample_link(3, 0);

    link.path = (struct urds_path){
        .transport = URDS_TRANSPORT_TCP, .tcp_port = 40000, .peer_tcp_port = 5000};
    link.state = URDS_LINK_CONNECTING;
    publish_link(publisher, link);

    link = sample_link(0, 4);
    link.path = (struct urds_path){.transport = URDS_TRANSPORT_SHM};
    link.local = sample_addr("2001:db8::1", 4000);
    link.peer = sample_addr("2001:db8::2", 5000);
    publish_link(publisher, link);
}

static void publish_known_figures(struct publisher *publisher)
{
    struct urds_link_info link = sample_link(2, 0);
    struct urds_queued_message messages[] = {
        {link.local, link.peer, 4294967297, 1048576, URDS_QUEUE_RECEIVE, 0, 0},
        {link.local, link.peer, 4294967298, 256, URDS_QUEUE_SEND, 8, 0},
        {link.local, link.peer, 4294967299, 0, URDS_QUEUE_RETRANSMIT, 0, 0},
    };
    uint64_t counters[URDS_COUNTERS] = {[URDS_CONN_RESET] = 2, [URDS_SEND_BYTES] = UINT64_MAX};

    publish_verbs_links(publisher);
    publish_other_links(publisher);
    publisher_messages(publisher, messages, COUNT_OF(messages));
    publisher_counters(publisher, counters, 0);
}

int main(int argc, char **argv)
{
    struct publisher *publisher = sample_publisher(4096);
    unsigned long links = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    sigset_t stop;
    int number;

    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    if (argc == 1)
        publish_known_figures(publisher);
    for (uint32_t host = 0; host < links; host++)
        publish_link(publisher, sample_link(host, 1));
    puts("ready");
    fflush(stdout);
    sigwait(&stop, &number);
    publisher_close(publisher);
    return 0;
}
