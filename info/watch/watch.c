#include "info/watch/watch.h"

#include <err.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/cli/signals.h"
#include "common/metrics/kernel_resets.h"
#include "info/view/fields.h"
#include "info/view/report.h"
#include "info/watch/screen.h"

#define POLL_INTERVAL_NS NS_PER_S       /* for events, however seldom rates are asked for */
#define SETTLE_TIME_NS (50 * NS_PER_MS) /* an RDMA port follows its interface a moment later */

struct watch_state {
    struct change_sink sink; /* first, so that a pointer to it can be cast to the whole */
    const struct info_options *options;
    struct jsonl json;
    struct screen *screen; /* NULL unless on a terminal */
    struct rates rates;
    /* The last snapshot, if it is newer than the one that the rates keep. */
    struct urds_snapshot *newer;
    struct ports ports;
    uint64_t kernel_resets;
    int interface_changes;
    int64_t rates_due_ns, ports_due_ns;
};

static void take_change(struct change_sink *sink, uint64_t time_ns, const char *text,
                        struct json_object *row)
{
    struct watch_state *watch = (struct watch_state *)sink;
    char time[TIME_TEXT];

    if (watch->screen)
        screen_add_event(watch->screen, time_ns, text);
    else if (!watch->options->json)
        printf("%s %s\n", time_text(time_ns, time), text);
    jsonl_write(&watch->json, row);
}

static void print_link_rate(struct watch_state *watch, const struct link_meter *item,
                            uint64_t now_ns)
{
    const struct urds_link_view *link = item->link;
    struct json_object *row = link_rate_row(item);
    char local[URDS_ADDR_TEXT], peer[URDS_ADDR_TEXT], meter[METER_TEXT], text[CHANGE_TEXT];

    field_time(row, "time_s", now_ns);
    snprintf(text, sizeof(text), "link %s -> %s %s%s; %s", urds_addr_text(&link->info.local, local),
             urds_addr_text(&link->info.peer, peer), urds_link_state_name(link->info.state),
             link->endpoint->stopped ? ", process stopped" : "", meter_text(&item->meter, meter));
    take_change(&watch->sink, now_ns, text, row);
}

/* Prints the total, then each link that has traffic or is in trouble. */
static void print_rates(struct watch_state *watch)
{
    const struct rates *rates = &watch->rates;
    struct json_object *row = jsonl_line("rate");
    uint64_t now_ns = (uint64_t)clock_wall_ns();
    char meter[METER_TEXT], text[CHANGE_TEXT];

    field_time(row, "time_s", now_ns);
    jsonl_add_uint(row, "links", rates->count);
    jsonl_add_uint(row, "links_up", rates->up);
    meter_add_to_row(row, &rates->total);
    snprintf(text, sizeof(text), "%zu of %zu links up; %s", rates->up, rates->count,
             meter_text(&rates->total, meter));
    take_change(&watch->sink, now_ns, text, row);
    for (size_t i = 0; i < rates->count; i++) {
        const struct link_meter *item = &rates->links[i];
        const double *rate = item->meter.per_second;

        if (rate[FLOW_SENT] > 0 || rate[FLOW_RECEIVED] > 0 || link_is_in_trouble(item->link))
            print_link_rate(watch, item, now_ns);
    }
}

static bool poll_links(struct watch_state *watch, int64_t now_ns)
{
    const struct urds_snapshot *before = watch->newer ?: watch->rates.snapshot;
    struct urds_snapshot *snapshot;

    if (urds_snapshot_take(&snapshot) != 0) {
        warnx("%s", urds_last_error());
        return false;
    }
    /* A screen starts by showing past events. A log has only those that come while it runs. */
    if (before || watch->screen)
        changes_of_links(before, snapshot, &watch->sink);
    if (!watch->screen)
        report_new_warnings(before, snapshot);
    urds_snapshot_free(watch->newer);
    watch->newer = snapshot;
    if (now_ns < watch->rates_due_ns)
        return true;
    watch->newer = NULL;
    watch->rates_due_ns += watch->options->watch_ns;
    if (watch->rates_due_ns < now_ns + watch->options->watch_ns / 2)
        watch->rates_due_ns = now_ns + watch->options->watch_ns;
    if (rates_update(&watch->rates, snapshot, now_ns) != 0) {
        warnx("out of memory for the rates of links");
        return false;
    }
    if (!watch->screen)
        print_rates(watch);
    return true;
}

static bool poll_ports(struct watch_state *watch, int64_t now_ns)
{
    struct ports ports;

    if (now_ns < watch->ports_due_ns)
        return true;
    int error = ports_read(&ports, PORT_LINK | PORT_MTU | PORT_FAULTS);
    if (error) {
        warnx("cannot read the RDMA ports: %s", strerror(-error));
        return false;
    }
    if (watch->ports_due_ns)
        changes_of_ports(&watch->ports, &ports, &watch->sink);
    changes_of_kernel(&watch->kernel_resets, &watch->sink);
    ports_free(&watch->ports);
    watch->ports = ports;
    watch->ports_due_ns = now_ns + POLL_INTERVAL_NS;
    return true;
}

/* A port's change shows at once on its network interface, for RoCE and IPoIB alike. The device's
 * own event queue would mean keeping it open, which can block its removal. If this gives -1, the
 * change is found by the next regular poll. */
static int listen_to_interfaces(void)
{
    struct sockaddr_nl groups = {.nl_family = AF_NETLINK,
                                 .nl_groups =
                                     RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);

    if (fd >= 0 && bind(fd, (const struct sockaddr *)&groups, sizeof(groups)) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static void wait_for_next_poll(struct watch_state *watch)
{
    int64_t left_ns = MIN(watch->rates_due_ns, watch->ports_due_ns) - clock_now_ns();
    struct pollfd changes = {.fd = watch->interface_changes, .events = POLLIN};

    if (poll(&changes, 1, (int)howmany(MAX(left_ns, 0), NS_PER_MS)) <= 0)
        return;
    nanosleep(&(struct timespec){.tv_nsec = SETTLE_TIME_NS}, NULL);
    for (int i = 0; i < 1024 && recv(changes.fd, NULL, 0, MSG_TRUNC) >= 0; i++)
        continue;
    watch->ports_due_ns = clock_now_ns();
}

/* The signal only has to interrupt the wait, after which the screen is drawn again. */
static void on_resize(int number)
{
    (void)number;
}

static bool watch_until_stopped(struct watch_state *watch)
{
    while (!signals_stop_requested()) {
        int64_t now_ns = clock_now_ns();

        if (!poll_ports(watch, now_ns) || !poll_links(watch, now_ns))
            return false;
        if (watch->screen)
            screen_draw(watch->screen, watch->options, &watch->rates, &watch->ports);
        if (fflush(stdout) != 0 || watch->json.error)
            return false;
        wait_for_next_poll(watch);
    }
    return true;
}

int watch_run(const struct info_options *options)
{
    static struct screen screen;
    struct watch_state watch = {
        .sink = {take_change},
        .options = options,
        .json = {.to_stdout = options->json},
        .interface_changes = listen_to_interfaces(),
    };

    signals_install();
    signal(SIGPIPE, SIG_DFL); /* so that `| head` ends it quietly */
    if (!options->json && isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0) {
        watch.screen = &screen;
        setvbuf(stdout, NULL, _IOFBF, 0);
        signal(SIGWINCH, on_resize);
    }
    kernel_resets_read(&watch.kernel_resets);
    bool good = watch_until_stopped(&watch);
    rates_free(&watch.rates);
    urds_snapshot_free(watch.newer);
    ports_free(&watch.ports);
    if (watch.interface_changes >= 0)
        close(watch.interface_changes);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
