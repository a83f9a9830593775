/* TCP sockets, for the tcp transport and for the gateway. The sockets are non-blocking and have
 * Nagle's algorithm turned off. Failures are -errno. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* Returns a bound socket. The address :: serves both families, or only IPv4 on a host that has no
 * IPv6. */
int tcp_socket_bind(const struct urds_addr *local);
/* Starts to connect from a free port of the local address, and returns the socket. It becomes
 * writable when the attempt has ended. */
int tcp_socket_connect(const struct urds_addr *local, const struct urds_addr *remote, uint8_t tos);
/* Gets the addresses and ports of both ends. Returns false if the socket is not connected. */
bool tcp_socket_addresses(int fd, struct urds_addr *local, struct urds_addr *remote);
void tcp_socket_set_tos(int fd, uint8_t tos);
/* Turns on TCP keepalives. The idle time and the interval between probes are both `seconds`. */
void tcp_socket_keep_alive(int fd, int seconds, int probes);
