/* The kernel's RDS interface, with the constants that older system headers lack. Enterprise Linux 8
 * has such headers, although the kernel that runs there may be much newer. The values are part of
 * the kernel's ABI, and so never change. preload/uapi.h repeats them, because the preload library
 * uses only our public headers. */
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
