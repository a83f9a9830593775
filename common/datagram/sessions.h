/* What a responder remembers of its probers, and how fast it answers them. Both are bounded: a new
 * session replaces the least recently used of a few, and requests beyond the rate get no answer. */
#pragma once

#include "common/datagram/wire.h"

#define SESSION_SETS 2048U
#define SESSION_WAYS 4U
#define ANSWERS_PER_S 50000
#define ANSWER_BURST 2000

struct session {
    uint64_t id;
    int64_t began_ns, used_ns; /* both are 0 while the entry is free */
    struct number_window window;
    uint64_t first, received, declined;
};

struct session_set {
    struct session of[SESSION_WAYS];
    int64_t forgotten_ns; /* when the last session that it dropped had last been used */
};

/* It starts zeroed, apart from the first two members. */
struct sessions {
    int64_t opened_ns;
    uint64_t key;          /* secret, so that nobody can choose a session to displace another's */
    int64_t busy_until_ns; /* when the answers so far would have ended, at the highest rate */
    struct session_set sets[SESSION_SETS];
};

/* Counts a request, and turns it into its answer. Returns the session, or NULL if there must be no
 * answer: the packet is not a request, or the responder is at its rate. */
struct session *sessions_answer(struct sessions *sessions, struct packet *packet, int64_t now_ns);
/* Notes that an answer could not be sent, so that the prober does not blame the network. */
void session_decline(struct session *session, const struct packet *answer);
