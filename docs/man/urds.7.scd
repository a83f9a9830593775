urds(7)

# NAME

urds - Reliable Datagram Sockets in userspace

# DESCRIPTION

An *endpoint* is bound to an IPv4 or IPv6 address and a 16-bit port. It sends
datagrams of 0 bytes to 4 MiB to any other endpoint, with no connect call. The
library opens a *link* to each peer as it is needed, watches it, and opens it
again when it fails. Over RDMA a link is an RC queue pair that the process owns:
no kernel module or daemon is in the path, and nothing needs privileges.

Port 0 as a destination is the peer's responder to pings, *rdsd*(8).

# THE PROMISE

Between two live endpoints each accepted message arrives once, whole and in
order, through any number of link failures.

If the peer has closed, has restarted, or stays unreachable for *give_up_ms*,
an event says which messages did not arrive and which may not have: see
*urds_next_event*(3). Nothing is dropped silently. A message has *arrived* when
the peer's library holds it, which is before its program reads it.

A receiver that does not read holds back its own senders, who get *-EAGAIN* for
that destination, and nobody else's traffic.

That holds on verbs, shm and tcp. With kernel RDS at either end, messages still
survive link failures, but the rest of the promise is the kernel's weaker one.

## On the kernel transport

- Nothing is reported undeliverable. The kernel redials for ever, drops a message
  to an unbound port, and does not tell of a peer's restart.
- Over TCP, what is sent before two kernels have first connected takes path 0,
  and later messages can overtake it on another.

## Through a gateway

- A message to a port that nobody has is acknowledged and discarded. So is what a
  socket had not read when it closed. No event tells of a peer's close or restart.
- After a restart of the kernel, what it had acknowledged is gone. If it restarts
  and the first link fails before a new message gets through, its retransmissions
  pass for duplicates.
- Over TCP only the kernel's newest socket waits for the old one to end, and for
  at most 10 s. What the kernel sent on a socket that the gateway never turns to
  is lost.
- After a restart of the gateway, a message that it had stored but not
  acknowledged arrives twice. Over TCP, one that TCP had acknowledged but the
  gateway had not stored is lost.
- An endpoint outlives its gateway and keeps what it had received. Its messages
  under way are reported as in doubt, and its keys die. It attaches to the next
  *rdsd* at its next call, or within 50 ms if it is waiting. For its first second
  a gateway holds messages to ports that nobody has; after that they are discarded.
- All ports share a link, so *urds_reset*() and a refused transfer break it for
  all of them.
- A pong does not say which ping it answers. *rds-ping* matches by order, so after
  a dropped pong the later ones count as late. With *-s* the payload is sent but
  not echoed.

# TRANSPORTS

*verbs*
	RC queue pairs, on InfiniBand with IPoIB addresses, RoCE and Soft-RoCE. By
	default an endpoint locks 5 MiB for each device, plus the adapter's queues.
	_docs/reference/adapters.md_ lists the adapters; iWARP and EFA are not
	supported.

*shm*
	Shared memory, between addresses of one host and network namespace.

*tcp*
	TCP: for hosts with no RDMA, and to tell a fabric's fault from a host's.

*kernel*
	An *AF_RDS* socket, to test the stack that production uses. Its peers are other
	kernels and gateways.

The default, *auto*, never lets a test of the fabric pass on another path:

- If the source address belongs to an RDMA device, it is kernel where the module
  rds_rdma is loaded, else verbs.
- Otherwise it is shm for a destination on this host.
- Otherwise it is kernel where rds_tcp is loaded. Failing that, the send fails and
  names tcp.

An endpoint is a kernel socket or it is not, and the last case depends on the
destination. So a program calls *urds_transport_for*(3) and opens what that
gives. A wildcard endpoint, or one on the ping port, never becomes a kernel socket.

A host with no RDS module reaches kernel peers through a gateway: see
*urds_gateway_open*(3).

# CONVENTIONS

*Results*
	are zero or more. Failures are *-errno*, and *urds_last_error*(3) has the cause
	and the remedy. The library never prints or exits.

*Sending and receiving*
	never block. *urds_wait*(3), *urds_flush*(3) and *urds_close*(3) do.

*Threads*
	take turns: an endpoint has one calling thread at a time, so threads that
	run in parallel open one each. Only *urds_interrupt*(3) is safe from any thread.

*Progress*
	needs no calls. A thread of the library takes over an endpoint whose program is
	busy or asleep, and acknowledges, probes and reconnects for it.

*After a fork*
	every call on an inherited endpoint gives *-EBADF* in the child, which may open
	its own.

*Structs with a size field*
	can grow in later versions. Set the field to the struct's *sizeof*, and zero the
	rest of one that you pass in.

The headers work in C11 and C++, and beside _<linux/rds.h>_.

# CALLS

*urds_open*(3)
	opening and closing an endpoint; transports by name

*urds_addr_resolve*(3)
	addresses

*urds_send*(3), *urds_recv*(3), *urds_wait*(3)
	messages, and waiting for them

*urds_flush*(3)
	flushing, cancelling, and resetting a link

*urds_next_event*(3), *urds_link*(3)
	events, the state of links, and counters

*urds_region_register*(3), *urds_send_request*(3)
	remote memory: READ and WRITE

*urds_snapshot_take*(3), *urds_kernel_visit*(3)
	what *rds-info* shows

*urds_gateway_open*(3)
	a gateway to kernel peers

*urds_last_error*(3)
	errors in words, and the version

# SECURITY

Like kernel RDS, urds authenticates nobody and encrypts nothing.

# ENVIRONMENT

*RDS_STATE_DIR*
	Where endpoints publish their state, in place of _/run/urds_ or _/dev/shm_.

# FILES

The package's documentation, usually in _/usr/share/doc/urds_, has a whole program
in _examples/hello.c_, recipes for the tools in _docs/user/guide.md_, the trust model in
_docs/reference/trust.md_, and the limits in _docs/reference/limits.md_.

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rds-info*(1), *rdsd*(8)
