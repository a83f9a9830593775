/* The cases that a back end cannot pass, and why. The native back end passes them all. urds(7)
 * states these limits for users. */
#include "tests/conformance/cases/cases.h"

enum {
    AF_RDS_SOCKET = 1,
    RELAYED_TCP = 2,
    RELAYED_VERBS = 4,
    RELAYED = RELAYED_TCP | RELAYED_VERBS,
    BOTH = AF_RDS_SOCKET | RELAYED,
};

#define NO_WILDCARD "an endpoint for kernel peers has exactly one address"
#define NO_GOODBYE "kernel RDS does not tell of a peer's close or restart"
#define NO_GIVING_UP "the kernel never gives up on a message"
#define NO_RESET "a mainline kernel cannot reset a connection"
#define NO_PROBES "kernel RDS does not probe a peer's program"
#define NO_NOTIFY "the kernel gives notices only of transfers"
#define NO_PEER_LIMITS "kernel RDS has no way to refuse one peer"
#define UNBOUND_PORT "the kernel drops a message to an unbound port, and counts it as delivered"
#define NO_MEMORY_ON_TCP "kernel RDS has no remote memory over TCP"
#define KERNEL_KEYS                                                                                \
    "the kernel makes a key only at an offer, grants both accesses and limits sizes; "             \
    "kernel/main.c has its own cases"

#define GAP(function, backends, reason)                                                            \
    {                                                                                              \
#function, backends, reason                                                                \
    }
#define REMOTE_MEMORY_GAP(function)                                                                \
    GAP(function, AF_RDS_SOCKET, KERNEL_KEYS), GAP(function, RELAYED_TCP, NO_MEMORY_ON_TCP)

const struct gap gaps[] = {
    GAP(empty_messages_also_fill_a_receiver, AF_RDS_SOCKET,
        "the kernel counts only payload against a buffer"),
    GAP(a_flush_waits_for_arrival_and_not_for_reading, AF_RDS_SOCKET,
        "the endpoint learns of a message only when the program reads it"),
    GAP(a_cancel_on_a_live_link_takes_only_the_newest_messages, AF_RDS_SOCKET,
        "the kernel refuses messages to a congested port, so none are queued"),
    GAP(simultaneous_dials_make_one_link, AF_RDS_SOCKET,
        "all sockets share the host's connection, and learn of it only by polling"),
    GAP(a_congested_link_loses_nothing_in_a_reset, AF_RDS_SOCKET, NO_RESET),
    GAP(room_after_a_full_buffer_is_reported_once, AF_RDS_SOCKET, UNBOUND_PORT),
    GAP(cancelled_messages_never_arrive_and_later_ones_do, AF_RDS_SOCKET, UNBOUND_PORT),
    GAP(the_descriptor_wakes_for_room_and_for_events, AF_RDS_SOCKET, UNBOUND_PORT),
    GAP(a_sender_that_never_calls_again_connects_sends_and_reconnects, RELAYED,
        "a gateway lets an endpoint reset only the links that it has sent on"),
    GAP(a_reset_is_reported_with_its_outage, AF_RDS_SOCKET, NO_RESET),
    GAP(resets_under_load_lose_and_double_nothing, AF_RDS_SOCKET, NO_RESET),
    GAP(a_reset_in_mid_message_delivers_it_once_and_whole, AF_RDS_SOCKET, NO_RESET),
    GAP(a_receiver_that_binds_late_gets_everything, AF_RDS_SOCKET, UNBOUND_PORT),
    GAP(giving_up_names_the_messages_and_allows_a_fresh_start, AF_RDS_SOCKET, NO_GIVING_UP),
    GAP(a_goodbye_delivers_first_and_is_no_reset, BOTH, NO_GOODBYE),
    GAP(a_goodbye_gets_through_to_a_peer_that_is_sending, BOTH, NO_GOODBYE),
    GAP(an_idle_link_closes_quietly_and_comes_back_on_demand, BOTH, NO_GOODBYE),
    GAP(a_wildcard_and_a_specific_address_cannot_share_a_port, BOTH, NO_WILDCARD),
    GAP(a_wildcard_endpoint_answers_and_never_dials, BOTH, NO_WILDCARD),
    GAP(an_endpoint_on_0_0_0_0_is_a_wildcard_for_ipv4_alone, BOTH, NO_WILDCARD),
    GAP(the_diallers_tos_is_on_the_path_at_both_ends, BOTH,
        "in kernel RDS the type of service belongs to each socket, and TCP has none"),
    GAP(a_peer_past_the_limit_is_rejected_until_there_is_room, BOTH, NO_PEER_LIMITS),
    GAP(a_message_past_the_receivers_limit_is_reported_and_harms_nobody_else, BOTH, NO_PEER_LIMITS),
    GAP(a_send_past_max_peers_is_refused, AF_RDS_SOCKET,
        "the kernel holds the messages, so the endpoint forgets its oldest peer instead"),
    GAP(a_loss_is_reported_for_its_own_peer_after_that_peer_is_forgotten, AF_RDS_SOCKET,
        NO_GIVING_UP),
    GAP(an_earlier_loss_does_not_fail_the_close, AF_RDS_SOCKET, NO_GIVING_UP),
    REMOTE_MEMORY_GAP(reads_and_writes_move_every_byte_while_the_other_side_is_away),
    GAP(an_endpoint_can_transfer_to_itself, AF_RDS_SOCKET, KERNEL_KEYS),
    GAP(an_endpoint_can_transfer_to_itself, RELAYED,
        "a gateway makes no transfer to its own address"),
    REMOTE_MEMORY_GAP(a_full_vector_gathers_and_scatters_at_an_offset),
    REMOTE_MEMORY_GAP(a_cookie_stays_with_its_own_message),
    REMOTE_MEMORY_GAP(a_key_grants_only_its_access_within_its_bounds),
    REMOTE_MEMORY_GAP(a_refusal_among_good_transfers_fails_only_itself),
    REMOTE_MEMORY_GAP(a_use_once_key_dies_with_the_message_and_an_offer_renews_it),
    REMOTE_MEMORY_GAP(transfers_pass_an_endpoint_that_is_not_reading),
    REMOTE_MEMORY_GAP(a_cancel_on_a_working_link_spares_the_transfers_that_have_begun),
    REMOTE_MEMORY_GAP(transfers_survive_resets_and_never_follow_their_message),
    GAP(bad_regions_and_requests_are_turned_down, RELAYED_TCP, NO_MEMORY_ON_TCP),
    GAP(too_many_open_requests_hold_the_sender_back_and_a_cancel_ends_them, RELAYED_TCP,
        NO_MEMORY_ON_TCP),
    GAP(giving_up_ends_every_request, RELAYED_TCP, NO_MEMORY_ON_TCP),
    GAP(a_notice_of_an_acknowledgement_wakes_a_poll_loop, AF_RDS_SOCKET, NO_NOTIFY),
    GAP(too_many_open_requests_hold_the_sender_back_and_a_cancel_ends_them, AF_RDS_SOCKET,
        NO_NOTIFY),
    GAP(ended_requests_make_room_before_their_notices_are_read, AF_RDS_SOCKET, NO_NOTIFY),
    GAP(giving_up_ends_every_request, AF_RDS_SOCKET, NO_GIVING_UP),
    GAP(a_restarted_peer_gets_no_old_message_and_the_sender_is_told, BOTH, NO_GOODBYE),
    GAP(a_killed_peer_is_given_up_with_the_doubtful_told_from_the_unsent, BOTH, NO_GOODBYE),
    GAP(a_stopped_peer_is_found_by_probes_and_loses_nothing, BOTH, NO_PROBES),
    {0},
};

static unsigned target_backend(void)
{
    if (target.transport == URDS_TRANSPORT_KERNEL)
        return AF_RDS_SOCKET;
    if (!target.kernel_peers)
        return 0;
    return target.transport == URDS_TRANSPORT_TCP ? RELAYED_TCP : RELAYED_VERBS;
}

const char *gap_reason(const char *name)
{
    for (const struct gap *gap = gaps; gap->name; gap++)
        if (gap->backends & target_backend() && !strcmp(gap->name, name))
            return gap->reason;
    return NULL;
}

bool has_kernel_peers(void)
{
    return target_backend() != 0;
}

size_t max_message(void)
{
    return has_kernel_peers() ? 1U << 20 : URDS_MAX_MESSAGE;
}

void reset_if_possible(struct urds_endpoint *endpoint)
{
    if (target_backend() != AF_RDS_SOCKET)
        assert_int_equal(urds_reset(endpoint, NULL), 1);
}
