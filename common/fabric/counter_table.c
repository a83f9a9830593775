/* The counters of each driver. The names are those of Linux 6.12, and each table says which file
 * under drivers/ defines them. Counters of resources in use and of requests by type are left out,
 * and so have the kind "other". */
#include <stddef.h>

#include "common/fabric/counters.h"

#define MEANING(name, ...) static const struct counter_meaning name = {.text = __VA_ARGS__}
#define ERROR_AT(where, way)                                                                       \
    .kind = COUNTER_ERROR, .cause = CAUSE_##where, .direction = COUNTER_##way
#define CONGESTION_AT(where, way)                                                                  \
    .kind = COUNTER_CONGESTION, .cause = CAUSE_##where, .direction = COUNTER_##way

/* ---- Traffic ---- */

MEANING(sent_packets, "packets sent", .direction = COUNTER_SEND, .role = COUNTS_SENT_PACKETS);
MEANING(sent_data, "data sent", .direction = COUNTER_SEND, .role = COUNTS_SENT_BYTES);
MEANING(received_packets, "packets received", .direction = COUNTER_RECEIVE,
        .role = COUNTS_RECEIVED_PACKETS);
MEANING(received_data, "data received", .direction = COUNTER_RECEIVE,
        .role = COUNTS_RECEIVED_BYTES);

/* ---- Events that healthy programs cause ---- */

MEANING(flushed, "work requests were flushed, as happens whenever a connection closes");
MEANING(failed_or_flushed, "work requests failed or were flushed, as when a connection closes");
MEANING(deferred_ack, "an acknowledgement was handled a moment later, which is routine");

/* ---- Faults of the hardware and of the fabric's settings. Only these can fail a run. ---- */

MEANING(bad_symbol, "a lane had a minor error", ERROR_AT(LINK, RECEIVE), .limit = LIMIT_MINOR);
MEANING(bad_packet, "a packet arrived damaged", ERROR_AT(LINK, RECEIVE), .limit = LIMIT_PACKETS);
MEANING(bad_link, "physical errors came faster than the link's own threshold allows",
        ERROR_AT(LINK, RECEIVE), .limit = LIMIT_ZERO);
MEANING(overrun, "the switch sent more than the port had room for", ERROR_AT(LINK, RECEIVE),
        .limit = LIMIT_ZERO);
MEANING(retrained, "the link trained again after errors", ERROR_AT(LINK, EITHER),
        .limit = LIMIT_RETRAINS);
MEANING(link_down, "the link went down", ERROR_AT(LINK, EITHER), .limit = LIMIT_LINK_DOWN);
MEANING(marked_bad, "a switch marked a packet as damaged before it reached this link",
        ERROR_AT(PATH, RECEIVE), .limit = LIMIT_MINOR);
MEANING(bad_icrc, "a packet failed the end-to-end CRC", ERROR_AT(PATH, RECEIVE),
        .limit = LIMIT_PACKETS);
MEANING(partition_in, "a received packet failed the partition check", ERROR_AT(PARTITION, RECEIVE),
        .limit = LIMIT_MINOR);
MEANING(partition_out, "a packet was not sent, because it failed the partition check",
        ERROR_AT(PARTITION, SEND), .limit = LIMIT_MINOR);
MEANING(bad_bus, "the adapter had an error on the PCI bus", ERROR_AT(HOST, EITHER),
        .limit = LIMIT_ZERO);

/* ---- Loss and resends. A reset or the exit of another job raises these too. ---- */

MEANING(gap_reported, "a peer reported a gap in the packets that this port sent",
        ERROR_AT(PATH, SEND), .role = COUNTS_LOST_OUTBOUND);
MEANING(gap_found, "packets arrived out of sequence, so an earlier one was lost",
        ERROR_AT(PATH, RECEIVE), .role = COUNTS_LOST_INBOUND);
MEANING(missing_response, "the response to a READ was lost", ERROR_AT(PATH, RECEIVE),
        .role = COUNTS_LOST_INBOUND);
MEANING(resent, "packets were sent again, because no acknowledgement came", ERROR_AT(PATH, EITHER),
        .role = COUNTS_RESENDS);
MEANING(duplicate, "a request arrived twice, so a peer has sent again", ERROR_AT(PATH, EITHER),
        .role = COUNTS_DUPLICATES);
/* These repeat what another counter of the same driver has counted, so they have no role. */
MEANING(resend_detail, "packets were sent again", ERROR_AT(PATH, SEND));
MEANING(gave_up, "a connection failed, because the peer never answered", ERROR_AT(PATH, EITHER));

/* ---- Other errors, which are reported ---- */

MEANING(corrected, "the link found errors, and may have corrected them", ERROR_AT(LINK, RECEIVE));
MEANING(replayed, "the link sent data again after an error", ERROR_AT(LINK, SEND));
MEANING(link_fault, "one end of the link signalled a fault", ERROR_AT(LINK, EITHER));
MEANING(not_sent, "a packet was discarded unsent, because the port was down or congested",
        ERROR_AT(LINK, SEND));
MEANING(send_failed, "this host could not send a packet", ERROR_AT(HOST, SEND));
MEANING(no_route, "a packet had no route", ERROR_AT(HOST, SEND));
MEANING(not_relayed, "a switch could not forward a packet", ERROR_AT(PATH, RECEIVE));
MEANING(dropped, "this host discarded a packet that it received", ERROR_AT(HOST, RECEIVE));
MEANING(management_dropped, "a subnet management packet was discarded for lack of room",
        ERROR_AT(HOST, RECEIVE));
MEANING(malformed, "a packet arrived cut short or malformed", ERROR_AT(PATH, RECEIVE));
MEANING(not_ready, "a program on this host had no receive buffer ready", ERROR_AT(HOST, RECEIVE));
MEANING(peer_not_ready, "a peer had no receive buffer ready", ERROR_AT(PEER, SEND));
MEANING(peer_never_ready, "a connection failed, because the peer had no receive buffer",
        ERROR_AT(PEER, SEND));
MEANING(refused_by_peer, "a peer refused a request, or could not carry it out",
        ERROR_AT(PEER, SEND));
MEANING(bad_request, "a peer sent a request that was invalid or not permitted",
        ERROR_AT(PEER, RECEIVE));
MEANING(bad_response, "a peer sent an unexpected response", ERROR_AT(PEER, RECEIVE));
MEANING(bad_work, "a program on this host posted an invalid work request", ERROR_AT(HOST, EITHER));
MEANING(queue_overflow, "a completion queue overflowed", ERROR_AT(HOST, EITHER));
MEANING(pause_storm, "this port paused the switch for so long that it stopped doing so",
        ERROR_AT(HOST, RECEIVE));
MEANING(adapter_error, "the adapter could not carry out an operation", ERROR_AT(HOST, EITHER));

/* ---- Congestion ---- */

MEANING(waited, "the port had data to send and had to wait", CONGESTION_AT(PATH, SEND));
MEANING(slowed, "a peer asked this port to slow down", CONGESTION_AT(PATH, SEND));
MEANING(restarted_slowly, "this port lowered its own rate to restart a connection's traffic",
        CONGESTION_AT(PATH, SEND));
MEANING(marked, "packets met congestion on their way to this port", CONGESTION_AT(PATH, RECEIVE));
MEANING(paused, "the switch paused this port", CONGESTION_AT(PATH, SEND));
MEANING(pausing, "this port asked the switch to pause", CONGESTION_AT(HOST, RECEIVE));
MEANING(flow_control, "flow control was at work on the link", CONGESTION_AT(LINK, EITHER));
MEANING(no_room, "the adapter had no room for a packet", CONGESTION_AT(HOST, RECEIVE));

/* A row whose counter does not stop at a maximum of its own. */
#define ROW(pattern, what)                                                                         \
    {                                                                                              \
        .name = (pattern), .meaning = &(what)                                                      \
    }

/* infiniband/core/sysfs.c, whose PORT_PMA_ATTR lines give the widths. */
static const struct counter_row standard[] = {
    {"symbol_error", &bad_symbol, 16},
    {"link_error_recovery", &retrained, 8},
    {"link_downed", &link_down, 8},
    {"port_rcv_errors", &bad_packet, 16},
    {"port_rcv_remote_physical_errors", &marked_bad, 16},
    {"port_rcv_switch_relay_errors", &not_relayed, 16},
    {"port_xmit_discards", &not_sent, 16},
    {"port_xmit_constraint_errors", &partition_out, 8},
    {"port_rcv_constraint_errors", &partition_in, 8},
    {"local_link_integrity_errors", &bad_link, 4},
    {"excessive_buffer_overrun_errors", &overrun, 4},
    {"VL15_dropped", &management_dropped, 16},
    ROW("port_xmit_wait", waited),
    ROW("port_xmit_packets", sent_packets),
    ROW("port_xmit_data", sent_data),
    ROW("port_rcv_packets", received_packets),
    ROW("port_rcv_data", received_data),
    {0},
};

/* infiniband/hw/mlx5/counters.c */
static const struct counter_row mlx5[] = {
    ROW("rx_icrc_encapsulated", bad_icrc),
    ROW("packet_seq_err", gap_reported),
    ROW("out_of_sequence", gap_found),
    ROW("implied_nak_seq_err", missing_response),
    ROW("local_ack_timeout_err", resent),
    ROW("roce_adp_retrans", resent),
    ROW("roce_adp_retrans_to", resend_detail),
    ROW("duplicate_request", duplicate),
    ROW("req_transport_retries_exceeded", gave_up),
    ROW("out_of_buffer", not_ready),
    ROW("rnr_nak_retry_err", peer_not_ready),
    ROW("req_rnr_retries_exceeded", peer_never_ready),
    ROW("req_remote_invalid_request", refused_by_peer),
    ROW("req_remote_access_errors", refused_by_peer),
    ROW("resp_remote_access_errors", bad_request),
    ROW("resp_local_length_error", bad_request),
    ROW("re*_cqe_flush_error", flushed),
    ROW("re*_cqe_error", failed_or_flushed),
    ROW("rp_cnp_*", slowed),
    ROW("roce_slow_restart*", restarted_slowly),
    ROW("np_cnp_sent", marked),
    ROW("np_ecn_marked_roce_packets", marked),
    {0},
};

/* infiniband/hw/mlx4/main.c. "sq" is the side that requests, and "rq" the side that responds. */
static const struct counter_row mlx4[] = {
    ROW("sq_num_oos", gap_reported),
    ROW("rq_num_oos", gap_found),
    ROW("sq_num_to", resent),
    ROW("rq_num_dup", duplicate),
    ROW("sq_num_tree", gave_up),
    ROW("rq_num_rnr", not_ready),
    ROW("sq_num_rnr", peer_not_ready),
    ROW("sq_num_rree", peer_never_ready),
    ROW("sq_num_rire", refused_by_peer),
    ROW("sq_num_rae", refused_by_peer),
    ROW("sq_num_roe", refused_by_peer),
    ROW("rq_num_rire", bad_request),
    ROW("rq_num_rae", bad_request),
    ROW("rq_num_lle", bad_request),
    ROW("sq_num_bre", bad_response),
    ROW("sq_num_lle", bad_work),
    ROW("sq_num_mwbe", bad_work),
    ROW("*q_num_lqpoe", bad_work),
    ROW("*q_num_lpe", bad_work),
    ROW("*q_num_wrfe", flushed),
    ROW("num_cqovf", queue_overflow),
    ROW("rq_num_udsdprd", dropped),
    {0},
};

/* infiniband/hw/bnxt_re/hw_counters.c. "res" is the side that responds. */
static const struct counter_row bnxt_re[] = {
    ROW("tx_pkts", sent_packets),
    ROW("tx_bytes", sent_data),
    ROW("rx_pkts", received_packets),
    ROW("rx_bytes", received_data),
    ROW("res_?x_pci_err", bad_bus),
    ROW("seq_err_naks_rcvd", gap_reported),
    ROW("oos_drop_count", gap_found),
    ROW("missing_resp", missing_response),
    ROW("to_retransmits", resent),
    ROW("dup_req", duplicate),
    ROW("max_retry_exceeded", gave_up),
    ROW("rx_out_of_buffer", not_ready),
    ROW("rnr_naks_rcvd", peer_not_ready),
    ROW("tx_roce_errors", send_failed),
    ROW("tx_roce_discards", send_failed),
    ROW("rx_roce_errors", malformed),
    ROW("rx_roce_discards", dropped),
    ROW("remote_*_err", refused_by_peer),
    ROW("bad_resp_err", bad_response),
    ROW("local_qp_op_err", bad_work),
    ROW("local_protection_err", bad_work),
    ROW("mem_mgmt_op_err", bad_work),
    ROW("res_wqe_format_err", bad_work),
    ROW("recoverable_errors", adapter_error),
    ROW("unrecoverable_err", adapter_error),
    ROW("res_mem_err", adapter_error),
    ROW("res_srq_err", adapter_error),
    ROW("res_cmp_err", adapter_error),
    ROW("res_*_load_err", adapter_error),
    ROW("res_exceed*", bad_request),
    ROW("res_length_mismatch", bad_request),
    ROW("res_*_rkey", bad_request),
    ROW("res_?x_no_perm", bad_request),
    ROW("res_irrq_oflow", bad_request),
    ROW("res_unsup_opcode", bad_request),
    ROW("res_unaligned_atomic", bad_request),
    ROW("res_*_err", bad_request),
    ROW("rx_cnp_pkts", slowed),
    ROW("tx_cnp_pkts", marked),
    ROW("rx_ecn_marked_pkts", marked),
    {0},
};

/* infiniband/hw/irdma/verbs.c */
static const struct counter_row irdma[] = {
    ROW("ip[46]OutPkts", sent_packets),
    ROW("ip[46]OutOctets", sent_data),
    ROW("ip[46]InPkts", received_packets),
    ROW("ip[46]InOctets", received_data),
    ROW("*RetransSegs", resent),
    ROW("ip[46]InDiscards", dropped),
    ROW("ip[46]InTruncatedPkts", malformed),
    ROW("ip[46]OutNoRoutes", no_route),
    ROW("tcpIn*Errors", malformed),
    ROW("rxVlanErrors", malformed),
    ROW("cnpHandled", slowed),
    ROW("cnpIgnored", slowed),
    ROW("cnpSent", marked),
    ROW("RxECNMrkd", marked),
    {0},
};

/* infiniband/hw/hfi1/chip.c; rc.c shows what raises those of the RC protocol. An Omni-Path link
 * sends damaged data again by itself, so its CRC errors lose no packet. The hundreds of counters
 * of the chip's inner errors are known by the "Err" in their names. */
static const struct counter_row hfi1[] = {
    ROW("TxPkt", sent_packets),
    ROW("RxPkt", received_packets),
    ROW("DcRecvErr", bad_packet),
    ROW("DcUnctblErr", bad_packet),
    ROW("DcRmtPhyErr", marked_bad),
    ROW("DcReinitPeer", retrained),
    ROW("SwLinkDown", link_down),
    ROW("DcTotCrc", corrected),
    ROW("DcRxReplay", corrected),
    ROW("DcTxReplay", replayed),
    ROW("DcFmCfgErr", malformed),
    ROW("SeqNak", gap_reported),
    ROW("RcSeqNak", gap_found),
    ROW("RdmaSeq", missing_response),
    ROW("RcTimeOut", resent),
    ROW("RcResend", resend_detail),
    ROW("RcDupRew", duplicate),
    ROW("RnrNak", peer_not_ready),
    ROW("OtherNak", refused_by_peer),
    ROW("PktDrop", dropped),
    ROW("RcvOverflow", dropped),
    ROW("XmitDscd", not_sent),
    ROW("TxDropped", not_sent),
    ROW("TxWait", waited),
    ROW("DcRcvBcn", slowed),
    ROW("DcRcvFcn", marked),
    {0},
};

/* infiniband/sw/rxe/rxe_hw_counters.c. Only later kernels count bytes. */
static const struct counter_row rxe[] = {
    ROW("sent_pkts", sent_packets),
    ROW("sent_bytes", sent_data),
    ROW("rcvd_pkts", received_packets),
    ROW("rcvd_bytes", received_data),
    ROW("link_downed", link_down),
    ROW("rcvd_seq_err", gap_reported),
    ROW("out_of_seq_request", gap_found),
    ROW("completer_retry_err", resent),
    ROW("duplicate_request", duplicate),
    ROW("retry_exceeded_err", gave_up),
    ROW("send_rnr_err", not_ready),
    ROW("rcvd_rnr_err", peer_not_ready),
    ROW("retry_rnr_exceeded_err", peer_never_ready),
    ROW("send_err", send_failed),
    ROW("ack_deferred", deferred_ack),
    {0},
};

/* infiniband/hw/efa/efa_verbs.c */
static const struct counter_row efa[] = {
    ROW("tx_pkts", sent_packets),
    ROW("tx_bytes", sent_data),
    ROW("rx_pkts", received_packets),
    ROW("rx_bytes", received_data),
    ROW("rx_drops", dropped),
    ROW("rdma_*_wr_err", refused_by_peer),
    ROW("cmds_err", adapter_error),
    ROW("no_completion_cmds", adapter_error),
    {0},
};

/* net/ethernet: mellanox/mlx5/core/en_stats.c, mellanox/mlx4/en_ethtool.c,
 * broadcom/bnxt/bnxt_ethtool.c and intel/ice/ice_ethtool.c. The first row that matches counts. */
static const struct counter_row ethtool[] = {
    ROW("*rx_crc_errors*", bad_packet),
    ROW("rx_fcs_err*", bad_packet),
    ROW("rx_align_err_frames", bad_packet),
    ROW("rx_symbol_err_phy", bad_packet),
    ROW("rx_pcs_symbol_err_phy", bad_symbol),
    ROW("rx_fec_uncorrectable_blocks", bad_symbol),
    ROW("illegal_bytes.nic", bad_symbol),
    ROW("link_down_events*", link_down),
    ROW("mac_*_faults.nic", link_fault),
    ROW("tx_fcs_err*", send_failed),
    ROW("*crc_err*", corrected),
    ROW("*fcs_err*", corrected),
    ROW("*symbol_err*", corrected),
    ROW("tx_discards_phy", not_sent),
    ROW("rx_discards_phy", no_room),
    ROW("rx_prio?_*discard*", no_room),
    ROW("rx_stat_discard", no_room),
    ROW("rx_dropped.nic", no_room),
    ROW("tx_pause_storm_error_events", pause_storm),
    ROW("rx_*pause*", paused),
    ROW("rx_pfc_*", paused),
    ROW("rx_*xoff*", paused),
    ROW("tx_*pause*", pausing),
    ROW("tx_pfc_*", pausing),
    ROW("tx_*xoff*", pausing),
    ROW("*pause*", flow_control),
    ROW("*pfc*", flow_control),
    ROW("*xoff*", flow_control),
    {0},
};

const struct counter_table counter_tables[] = {
    {"InfiniBand", COUNTER_STANDARD, standard},
    {"mlx5", COUNTER_DRIVER, mlx5},
    {"mlx4", COUNTER_DRIVER, mlx4},
    {"bnxt_re", COUNTER_DRIVER, bnxt_re},
    {"irdma", COUNTER_DRIVER, irdma},
    {"hfi1", COUNTER_DRIVER, hfi1},
    {"rxe", COUNTER_DRIVER, rxe},
    {"efa", COUNTER_DRIVER, efa},
    {"Ethernet", COUNTER_ETHTOOL, ethtool},
    {0},
};
