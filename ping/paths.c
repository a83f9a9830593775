#include "ping/paths.h"

#include <errno.h>
#include <stdlib.h>

#include "common/cli/limits.h"
#include "common/paths/survey.h"
#include "ping/datagram.h"
#include "ping/diagnosis.h"
#include "ping/findings.h"

/* For blame, each target is a host, this host comes after the last, and each source is a subnet. */
struct surveyed {
    struct ping_run *run;
    struct survey_peer *peers;
    size_t count;
    struct known_source {
        struct urds_addr address;
        struct datagram_source port;
    } * sources;
    size_t source_count;
    bool has_remote;
};

static size_t source_index(struct surveyed *surveyed, const struct urds_addr *address)
{
    size_t index = 0;
    while (index < surveyed->source_count &&
           probe_address_order(&surveyed->sources[index].address, address) != 0)
        index++;
    if (index == surveyed->source_count) {
        surveyed->sources[surveyed->source_count++].address = *address;
        datagram_source_read(&surveyed->sources[index].port, address);
    }
    return index;
}

static void list_peers(struct surveyed *surveyed)
{
    struct ping_run *run = surveyed->run;
    for (size_t i = 0; i < run->count; i++) {
        struct ping_target *target = &run->targets[i];
        if (!target_passed(target) || target->same_as)
            continue;
        size_t source = source_index(surveyed, &target->source);
        if (!datagram_setup_path(target, &run->options, &surveyed->sources[source].port))
            continue;
        surveyed->has_remote |= !target->is_local;
        surveyed->peers[surveyed->count++] = (struct survey_peer){
            .route = target->probe.route, .subnet = source, .from = run->count, .to = i};
    }
}

static void on_reply(void *context, size_t peer, const struct probe_reply *reply)
{
    const struct surveyed *surveyed = context;
    target_record_reply(&surveyed->run->targets[surveyed->peers[peer].to], reply);
}

static struct loss_limit loss_limit_of(const struct ping_options *options)
{
    return options->has_max_loss ? (struct loss_limit){options->max_loss_percent, true}
                                 : default_loss_limit;
}

static struct survey_settings settings_for(struct surveyed *surveyed)
{
    const struct ping_options *options = &surveyed->run->options;
    return (struct survey_settings){
        .flows = options->paths,
        .probes = {.format.size = options->size,
                   .count = options->count,
                   .window = options->has_window ? options->window : 0,
                   .interval_ns = options->has_interval ? options->interval_ns : 0,
                   .timeout_ns = options->has_timeout ? options->timeout_ns : 0},
        .floods = options->interval_ns == 0,
        .duration_ns = options->duration_ns,
        .limit = loss_limit_of(options),
        .reply = on_reply,
        .context = surveyed};
}

/* Loss is judged path by path, so it fails no target here. */
static void diagnose_peer(struct ping_run *run, const struct survey_peer *peer)
{
    struct ping_target *target = &run->targets[peer->to];
    struct probe_target *probe = &target->probe;
    struct ping_options options = run->options;
    options.max_loss_percent = 100;
    probe->tracker.counts = peer->counts;
    probe->tracker.newest_answered = peer->counts.received ? peer->counts.sent : 0;
    probe->loss = peer->loss;
    probe->is_counted = peer->status.state == DATAGRAM_UP;
    probe->start_ns = peer->start_ns;
    probe->end_ns = peer->end_ns;
    probe->unanswered_since_ns = peer->counts.received ? 0 : peer->start_ns;
    probe->link.was_ever_up = peer->counts.received;
    probe_link_follow(&probe->link, &peer->status);
    (peer->is_stuck ? diagnose_silence : diagnose_pings)(target, &options);
}

/* A target that never answered has a diagnosis already, and one on this host says nothing of the
 * paths to others. */
static void keep_telling_flows(const struct surveyed *surveyed, struct flows *flows)
{
    size_t kept = 0;
    for (size_t i = 0; i < flows->count; i++) {
        const struct ping_target *target = &surveyed->run->targets[flows->of[i].to];
        if (target->probe.tracker.counts.received && !target->diagnosis &&
            !(target->is_local && surveyed->has_remote))
            flows->of[kept++] = flows->of[i];
    }
    flows->count = kept;
}

static const char *port_name(const void *context, size_t subnet, size_t host)
{
    const struct ping_run *run = context;
    for (size_t i = 0; host == run->count && i < run->paths.flows.count; i++)
        if (run->paths.flows.of[i].subnet == subnet)
            return run->targets[run->paths.flows.of[i].to].local_port;
    return host < run->count ? run->targets[host].port : NULL;
}

static void fail_suspects(struct ping_run *run)
{
    const struct findings *findings = &run->paths.findings;
    for (size_t i = 0; i < run->paths.path_count; i++) {
        const struct flow_path *path = &run->paths.paths[i];
        struct ping_target *target = &run->targets[path->flows->to];
        if (!path->is_lossy || !target_passed(target) || !findings_suspect(findings, target->host))
            continue;
        target->has_path_finding = true;
        target_fail(target, "every path to it loses packets; check its cable and its port");
    }
}

static void judge(const struct surveyed *surveyed)
{
    struct ping_run *run = surveyed->run;
    for (size_t i = 0; i < surveyed->count; i++)
        diagnose_peer(run, &surveyed->peers[i]);
    keep_telling_flows(surveyed, &run->paths.flows);
    for (size_t i = 0; i <= run->count; i++)
        run->path_hosts[i] = i < run->count ? run->targets[i].host : ping_own_name(run);
    run->paths.names = (struct blame_input){.hosts = run->path_hosts,
                                            .host_count = run->count + 1,
                                            .port_name = port_name,
                                            .context = run,
                                            .several_ports = run->options.all_ports};
    run->paths.subnet_count = surveyed->source_count;
    run->paths.limit = loss_limit_of(&run->options);
    path_verdict_judge(&run->paths);
    fail_suspects(run);
}

static int survey(struct surveyed *surveyed, char error[HOSTS_ERROR_TEXT])
{
    char detail[DATAGRAM_DETAIL_TEXT], text[LIMITS_TEXT];
    const struct survey_settings settings = settings_for(surveyed);
    if (surveyed->count * settings.flows > SURVEY_MAX_FLOWS) {
        snprintf(error, HOSTS_ERROR_TEXT,
                 "a run has at most %u flows, and these would be %zu: lower --paths, or split the "
                 "list",
                 SURVEY_MAX_FLOWS, surveyed->count * settings.flows);
        return -E2BIG;
    }
    if (!limits_allow_descriptors(ENDPOINT_DESCRIPTORS + surveyed->source_count * settings.flows,
                                  text)) {
        snprintf(error, HOSTS_ERROR_TEXT, "--paths %u %s", settings.flows, text);
        return -EMFILE;
    }
    int result = survey_run(&settings, surveyed->peers, surveyed->count,
                            &surveyed->run->paths.flows, detail);
    if (result < 0)
        snprintf(error, HOSTS_ERROR_TEXT, "the paths could not be tested: %s", detail);
    return result;
}

int ping_paths_run(struct ping_run *run, char error[HOSTS_ERROR_TEXT])
{
    struct surveyed surveyed = {.run = run,
                                .peers = calloc(run->count, sizeof(struct survey_peer)),
                                .sources = calloc(run->count, sizeof(struct known_source))};
    int result = -ENOMEM;
    run->path_hosts = calloc(run->count + 1, sizeof(const char *));
    if (surveyed.peers && surveyed.sources && run->path_hosts) {
        list_peers(&surveyed);
        result = survey(&surveyed, error);
    } else {
        snprintf(error, HOSTS_ERROR_TEXT, "out of memory for %zu hosts", run->count);
    }
    if (result == 0)
        judge(&surveyed);
    free(surveyed.peers);
    free(surveyed.sources);
    return result;
}
