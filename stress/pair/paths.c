/* --paths between two hosts. Once the links are up and before the load, each side surveys the way
 * to the other and tells it the flows, so that both judge the same evidence. */
#include "stress/pair/state.h"
#include "stress/plan/address.h"

static struct survey_subnet describe_subnet(const struct pair_session *session)
{
    const struct stock_block *block = &session->control->block;
    const struct urds_addr ends[] = {address_with_port(&block->active, block->plan.active_port + 1),
                                     address_with_port(&block->passive, block->plan.port + 1)};
    bool is_local = urds_addr_is_local(&ends[session->active]);
    return (struct survey_subnet){.local = ends[!session->active],
                                  .transport =
                                      is_local && block->plan.transport == URDS_TRANSPORT_AUTO
                                          ? URDS_TRANSPORT_SHM
                                          : (enum urds_transport)block->plan.transport,
                                  .peers = {{.route.destination = ends[session->active]}},
                                  .count = 1};
}

void session_paths_open(struct pair_session *session)
{
    struct survey_subnet subnet = describe_subnet(session);
    if (!session->plan->paths)
        return;
    if (session->plan->stock) {
        verdict_fail(&session->own.failures, "%s is the stock rds-stress: leave out --paths",
                     session->outcome.sides[PEER_SIDE].name);
        return;
    }
    session->own.paths.is_known = true;
    path_survey_answer(&session->survey, &subnet, 1, &session->own.failures);
}

static void survey_own_way(struct pair_session *session)
{
    struct status_paths *own = &session->own.paths;
    struct survey_subnet subnet = describe_subnet(session);
    struct flows flows = {0};
    if (!session->has_begun_survey)
        path_survey_begin(&session->survey, &subnet, 1, (unsigned)session->plan->paths,
                          (uint8_t)session->plan->tos, default_loss_limit, &session->own.failures);
    session->has_begun_survey = true;
    own->is_surveyed = path_survey_collect(&session->survey, &flows, &session->own.failures);
    for (; own->count < flows.count; own->count++)
        own->flows[own->count] = flows.of[own->count];
    own->total = own->count;
    flows_free(&flows);
}

bool session_paths_turn(struct pair_session *session)
{
    struct status_paths *own = &session->own.paths;
    const struct side_status *peer = &session->control->peer;
    bool was_surveyed = own->is_surveyed;
    bool changed = own->had != peer->paths.count || own->first != peer->paths.had;
    own->had = peer->paths.count;
    own->first = peer->paths.had;
    if (!own->is_known || session->own.stage != STAGE_LINKED || peer->stage < STAGE_LINKED)
        return changed;
    if (!peer->paths.is_known)
        verdict_fail(&session->own.failures,
                     "%s has an rds-stress that is too old for --paths: upgrade it",
                     session->outcome.sides[PEER_SIDE].name);
    else if (!own->is_surveyed)
        survey_own_way(session);
    /* The peer's survey has the same deadline as this one. */
    if (session->now_ns < session->survey.deadline_ns)
        session->progressed_ns = session->now_ns;
    return changed || own->is_surveyed != was_surveyed;
}

bool session_paths_are_known(const struct pair_session *session)
{
    const struct status_paths *own = &session->own.paths, *peer = &session->control->peer.paths;
    return !session->plan->paths || (own->is_surveyed && peer->is_surveyed &&
                                     peer->count == peer->total && peer->had == own->total);
}

/* The active side is host 0 on both sides, so that their findings are the same. */
static bool add_flows(struct flows *flows, const struct status_paths *side, bool is_active)
{
    for (size_t i = 0; i < side->count; i++) {
        struct flow flow = side->flows[i];
        flow.subnet = 0;
        flow.from = !is_active;
        flow.to = is_active;
        if (!flows_put(flows, flows->count, &flow))
            return false;
    }
    return true;
}

void session_paths_judge(struct pair_session *session)
{
    struct path_verdict *paths = &session->paths;
    if (!session->own.paths.is_surveyed)
        return;
    session->host_names[!session->active] = session->outcome.sides[OWN_SIDE].host;
    session->host_names[session->active] = session->outcome.sides[PEER_SIDE].host;
    *paths = (struct path_verdict){.names = {.hosts = session->host_names, .host_count = 2},
                                   .subnet_count = 1,
                                   .limit = default_loss_limit};
    if (!add_flows(&paths->flows, &session->own.paths, session->active) ||
        !add_flows(&paths->flows, &session->control->peer.paths, !session->active))
        verdict_fail(&session->outcome.verdict, "out of memory for the paths");
    path_verdict_judge(paths);
    findings_judge(&paths->findings, &session->outcome.verdict);
    session->outcome.paths = paths;
}
