#include "rdsd/mesh/metrics.h"

#include "common/base/clock.h"
#include "common/metrics/family.h"

typedef void path_printer(struct metric_family *family, const struct path_view *path);

static void label_route(struct metric_family *family, const struct mesh_route *route)
{
    metric_label(family, "peer", route->peer);
    metric_label(family, "port", route->port);
    if (route->peer_port[0])
        metric_label(family, "peer_port", route->peer_port);
}

static void print_up(struct metric_family *family, const struct path_view *path)
{
    if (path->state == PATH_STARTING || path->is_in_doubt)
        return;
    label_route(family, &path->route);
    metric_sample(family, path->state == PATH_UP);
}

static void print_fault(struct metric_family *family, const struct path_view *path)
{
    if (!path_is_down(path))
        return;
    label_route(family, &path->route);
    metric_label(family, "cause", path_state_name(path->state));
    metric_sample(family, 1);
}

static void print_sent(struct metric_family *family, const struct path_view *path)
{
    label_route(family, &path->route);
    metric_sample(family, path->sent);
}

static void print_lost(struct metric_family *family, const struct path_view *path)
{
    label_route(family, &path->route);
    metric_sample(family, path->lost);
}

/* The kernel resends, so a 0 there would say that there is no loss where none can be seen. */
static void print_dropped(struct metric_family *family, const struct path_view *path)
{
    if (path->route.transport == URDS_TRANSPORT_KERNEL)
        return;
    for (enum drop_direction direction = 0; direction < DROP_DIRECTIONS; direction++) {
        label_route(family, &path->route);
        metric_label(family, "direction", direction == DROP_OUTBOUND ? "outbound" : "inbound");
        metric_sample(family, path->drops.total[direction]);
    }
}

static void print_rtt(struct metric_family *family, const struct path_view *path)
{
    uint64_t count = 0;
    family->suffix = "_bucket";
    for (size_t i = 0; i < RTT_BUCKETS; i++) {
        char bound[24] = "+Inf";
        if (i + 1 < RTT_BUCKETS)
            snprintf(bound, sizeof(bound), "%g", (double)rtt_bounds_ns[i] / NS_PER_S);
        label_route(family, &path->route);
        metric_label(family, "le", bound);
        count += path->rtt_counts[i];
        metric_sample(family, count);
    }
    family->suffix = "_sum";
    label_route(family, &path->route);
    metric_sample_seconds(family, path->rtt_total_ns);
    family->suffix = "_count";
    label_route(family, &path->route);
    metric_sample(family, count);
}

static void print_responder(struct metric_family *family, const struct path_view *path)
{
    label_route(family, &path->route);
    metric_sample_seconds(family, path->responder_total_ns);
}

static void print_paths(const struct mesh_view *view, struct metric_family family,
                        path_printer *print)
{
    for (size_t i = 0; i < view->path_count; i++)
        print(&family, &view->paths[i]);
}

static void print_node(FILE *to, const struct list_view *list, const struct mesh_totals *totals)
{
    struct metric_family family =
        metric_begin(to, "probe_self_info", "This host's name in the list; always 1.");
    for (size_t i = 0; i < list->own_count; i++) {
        metric_label(&family, "peer", list->own_names[i]);
        metric_sample(&family, 1);
    }
    metric_print(to, "probe_hosts", "Hosts in the list.", list->hosts);
    metric_print(to, "probe_reload_failed", "Whether the list was refused when it was last read.",
                 list->reload_failed);
    metric_print(to, "probe_wakeups_total", "Times that rdsd woke to send probes.",
                 totals->wakeups);
    family = metric_begin(to, "probe_wakeup_delay_seconds_total",
                          "How late it woke, which shows a busy host.");
    metric_sample_seconds(&family, totals->wakeup_delay_ns);
}

static void print_visits(FILE *to, const struct mesh_view *view)
{
    metric_print(to, "probe_visits_total", "Visits to the hosts of the list, one after another.",
                 view->totals.visits);
    metric_print(to, "probe_visit_probes_total", "Probes that were sent on visits.",
                 view->totals.visit_probes);
    struct metric_family family = metric_begin(
        to, "probe_visit_failed", "The last visit to this peer got no reply; always 1.");
    for (size_t i = 0; i < view->failed_count; i++) {
        label_route(&family, &view->failed[i]);
        metric_sample(&family, 1);
    }
}

void mesh_metrics_print(FILE *to, const struct list_view *list, const struct mesh_view *view)
{
    print_node(to, list, &view->totals);
    print_paths(view, metric_begin(to, "probe_up", "Whether the peer's port answers probes."),
                print_up);
    print_paths(view, metric_begin(to, "probe_fault", "Why it does not; always 1."), print_fault);
    print_paths(view, metric_begin(to, "probes_sent_total", "Probes to a watched peer."),
                print_sent);
    print_paths(
        view, metric_begin(to, "probes_lost_total", "Probes with no reply in 2 s, for any reason."),
        print_lost);
    print_paths(
        view,
        metric_begin(
            to, "probes_dropped_total",
            "Probes and replies that the network lost while both hosts were answering promptly."),
        print_dropped);
    print_paths(view,
                metric_begin_histogram(to, "probe_rtt_seconds",
                                       "Round trips, without the time spent in the two hosts."),
                print_rtt);
    print_paths(view,
                metric_begin(to, "probe_responder_seconds_total",
                             "The time that those probes spent in the peer."),
                print_responder);
    print_visits(to, view);
}
