/* The kernel's RDS interface, with the constants that Enterprise Linux 8's headers lack. The
 * library has the same ones in rds/backend/af_rds/uapi.h, which is not a public header. */
#pragma once

#include <netinet/in.h>

/* These must follow <netinet/in.h>, or they define an in6_addr of their own. */
#include <linux/rds.h>
#include <linux/sockios.h>

#ifndef SIOCRDSSETTOS
#define SIOCRDSSETTOS (SIOCPROTOPRIVATE)
#define SIOCRDSGETTOS (SIOCPROTOPRIVATE + 1)
#endif

#ifndef RDS6_INFO_CONNECTIONS
#define RDS6_INFO_CONNECTIONS 10011
#define RDS6_INFO_SEND_MESSAGES 10012
#define RDS6_INFO_RETRANS_MESSAGES 10013
#define RDS6_INFO_RECV_MESSAGES 10014
#define RDS6_INFO_SOCKETS 10015
#define RDS6_INFO_TCP_SOCKETS 10016
#define RDS6_INFO_IB_CONNECTIONS 10017
#endif

/* The kernel uses these too, but keeps them out of its headers. */
#define RDS_TRANS_LOOP 3
#define RDS_PROBE_PORT 1
#define RDS_MAX_BYTES (1U << 20) /* of a message, a region or a transfer */
