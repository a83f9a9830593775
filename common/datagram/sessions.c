#include "common/datagram/sessions.h"

#include <sys/param.h>

#include "common/base/clock.h"

#define ANSWER_NS (NS_PER_S / ANSWERS_PER_S)
/* Half of the burst is kept for sessions that are quieter than this, so that a flood from one
 * prober does not silence the responder for the others. */
#define QUIET_NS (10 * NS_PER_MS)
#define MIX UINT64_C(0x9e3779b97f4a7c15)

static struct session_set *set_of(struct sessions *sessions, uint64_t id)
{
    return &sessions->sets[((id ^ sessions->key) * MIX >> 32) % SESSION_SETS];
}

static struct session *find_session(struct session_set *set, const struct packet *packet,
                                    int64_t now_ns)
{
    struct session *oldest = set->of;
    for (struct session *each = set->of; each < set->of + SESSION_WAYS; each++) {
        if (each->began_ns && each->id == packet->session)
            return each;
        if (each->used_ns < oldest->used_ns)
            oldest = each;
    }
    set->forgotten_ns = MAX(set->forgotten_ns, oldest->used_ns);
    *oldest = (struct session){.id = packet->session,
                               .began_ns = now_ns,
                               .window.highest = packet->number,
                               .first = packet->number + 1};
    return oldest;
}

/* A query has the number of the last probe, which is thus covered even if it never came. */
static bool count_request(struct session *session, const struct packet *packet)
{
    struct number_window *window = &session->window;
    if (packet->kind != PACKET_PROBE) {
        if (packet->kind == PACKET_QUERY && packet->number > window->highest) {
            number_window_add(window, packet->number);
            window->seen &= ~UINT64_C(1);
        }
        return false;
    }
    if (!number_window_add(window, packet->number))
        return false;
    session->first = MIN(session->first, packet->number);
    session->received++;
    return true;
}

static bool take_turn(struct sessions *sessions, bool is_quiet, int64_t now_ns)
{
    int64_t start_ns = MAX(sessions->busy_until_ns, now_ns);
    if (start_ns - now_ns >= ANSWER_BURST * ANSWER_NS / (is_quiet ? 1 : 2))
        return false;
    sessions->busy_until_ns = start_ns + ANSWER_NS;
    return true;
}

struct session *sessions_answer(struct sessions *sessions, struct packet *packet, int64_t now_ns)
{
    if (!packet_is_request(packet))
        return NULL;
    struct session_set *set = set_of(sessions, packet->session);
    struct session *session = find_session(set, packet, now_ns);
    bool is_quiet = now_ns - session->used_ns >= QUIET_NS;
    bool is_counted = count_request(session, packet);
    session->used_ns = now_ns;
    if (!take_turn(sessions, is_quiet, now_ns)) {
        session->declined += is_counted;
        return NULL;
    }
    packet->kind++;
    packet->count = (struct packet_count){
        .epoch = (uint64_t)session->began_ns,
        .first = session->first,
        .highest = session->window.highest,
        .received = session->received,
        .declined = session->declined,
        .memory_ns = (uint64_t)(now_ns - MAX(set->forgotten_ns, sessions->opened_ns))};
    return session;
}

void session_decline(struct session *session, const struct packet *answer)
{
    session->declined += answer->kind == PACKET_REPLY && session->declined < session->received;
}
