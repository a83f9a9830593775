urds(7)

# NAME

urds - Reliable Datagram Sockets in userspace

# DESCRIPTION

An *endpoint* is bound to an IPv4 or IPv6 address and a 16-bit port. It sends
datagrams of 0 bytes to 4 MiB to any other endpoint, with no connect call. The
library opens a *link* to each peer as it is needed, watches it, and opens it
again when it fails. Over RDMA a link is an RC queue pair that the process owns:
no kernel module or daemon is in the path, and nothing needs privileges.

A message to port 0 is a ping, and goes to *rdsd*(8) on the peer's host.

# THE PROMISE

Between two live endpoints each accepted message arrives once, whole and in
order, through any number of link failures.

If the peer has closed, has restarted, or stays unreachable for *give_up_ms*,
an event says which messages did not arrive and which may not have: see
*urds_next_event*(3). A message has *arrived* when
the peer's library holds it, which is before its program reads it.

A receiver that does not read holds back only those who send to it. They get
*-EAGAIN* for that destination, and their traffic to others carries on.

With kernel RDS at either end, messages still survive link failures, but the other
guarantees are weaker.

## With kernel RDS at either end

- A message to a port that nobody has bound is acknowledged and discarded. So are
  the messages that a socket had not read when it closed.
- No event reports that a peer has closed, restarted or stopped.
- An endpoint has one address, and cannot be a wildcard. It cannot refuse a peer,
  so *max_peers* and *max_message* do not limit what it receives.
- All ports of an address share one link, so *urds_reset*() or a refused transfer
  breaks the link for all of them.
- There is no remote memory over TCP.

## On the kernel transport

- No message is ever reported undeliverable, because the kernel never gives up.
- Only payload counts against the buffers, so empty messages are never held back.
- Over TCP, two kernels may use several connections. Messages that were sent before
  they first connected take the first one, and later messages can overtake them.

## Through a gateway

- At its own IP address, an endpoint reaches only the gateway's endpoints, and
  cannot ping, READ or WRITE.
- An endpoint gets events for, and can reset, only the links to peers that it has
  sent to.
- If the peer's kernel restarts, the messages that it had acknowledged but not
  delivered are lost. Its first new messages are lost too if their link fails
  before any has arrived, because their retransmissions look like duplicates.
- Over TCP, if a kernel reconnects while the gateway is still reading its old
  connection, what it sent on a connection that had to wait can be lost.
- If the gateway restarts, an unacknowledged message can arrive twice, and over TCP
  an acknowledged one can be lost.
- If the gateway stops, the endpoint keeps what it had received, and attaches to the
  next *rdsd*. Its unacknowledged messages are in doubt, and its keys become invalid.

# TRANSPORTS

*verbs*
	RC queue pairs, on InfiniBand with IPoIB addresses, RoCE and Soft-RoCE.

*shm*
	Shared memory, between addresses of one host and network namespace.

*tcp*
	TCP: for hosts with no RDMA, and to tell a fabric's fault from a host's.

*kernel*
	An *AF_RDS* socket, to test the stack that production uses. Its peers are other
	kernels and gateways.

The default is *auto*. If *RDS_TRANSPORT* is set, auto means the transport that it
names. Otherwise these rules apply, so that a test of the fabric cannot pass on some
other path:

- If the source address belongs to an RDMA device, it is kernel where the module
  rds_rdma is loaded, else verbs.
- Otherwise it is shm for a destination on this host.
- Otherwise it is kernel where rds_tcp is loaded. Failing that, the send fails, and
  its error suggests tcp.

The last rule depends on the destination, so a program follows it by opening the
transport that *urds_transport_for*(3) returns. With auto, a wildcard endpoint or one on the
ping port never becomes a kernel socket.

# CONVENTIONS

*Results*
	A call returns 0 or more on success, and *-errno* on failure. *urds_last_error*(3)
	then has the cause and the remedy. The library never prints or exits.

*NULL arguments*
	A call that needs a pointer and is given NULL returns *-EINVAL*. If its result
	cannot carry an error, it returns 0, NULL or an empty string. A buffer or an array
	may be NULL if its length is 0.

*Blocking*
	Sending and receiving never block. *urds_wait*(3), *urds_flush*(3) and
	*urds_close*(3) do.

*Threads*
	Only one thread may call on an endpoint at a time, except for *urds_interrupt*(3).

*Progress*
	A program need not keep calling. While it is busy or asleep, a thread of the
	library sends acknowledgements and probes, and reconnects.

*Fork*
	In the child of a fork, a call on an inherited endpoint returns *-EBADF*. The child
	may open endpoints of its own.

*Structs with a size field*
	These can grow in later versions. Set the field to the struct's *sizeof*, and zero
	the rest of a struct that you pass in.

The headers work in C11 and C++, and beside _<linux/rds.h>_.

# CALLS

*urds_open*(3), *urds_addr_resolve*(3)
	endpoints, transports and addresses

*urds_send*(3), *urds_recv*(3), *urds_wait*(3), *urds_flush*(3)
	messages

*urds_next_event*(3), *urds_link*(3), *urds_last_error*(3)
	events, links, counters and errors

*urds_region_register*(3), *urds_send_request*(3)
	remote memory

*urds_snapshot_take*(3), *urds_kernel_visit*(3), *urds_note_write*(3)
	what *rds-info* shows

*urds_gateway_open*(3)
	a gateway to kernel peers

# ENVIRONMENT

*RDS_TRANSPORT*
	The transport of an endpoint that is opened with auto: verbs, shm, tcp or kernel.
	It is ignored in a set-user-ID program.

*RDS_RELAXED_ORDERING*
	0 turns off PCIe relaxed ordering, which slows some hosts. By default, or with 1,
	the library asks for it on its own verbs buffers, and on regions that have
	*URDS_REGION_RELAXED*, as those of *rds-stress* do.

*RDS_STATE_DIR*
	Where endpoints publish their state, in place of _/run/urds_ or _/dev/shm_.

# FILES

The documentation, usually in _/usr/share/doc/urds_, has whole programs in
_examples_, and _docs/user/porting.md_ on moving a program over.

# SECURITY

Like kernel RDS, urds authenticates nobody and encrypts nothing: see
_docs/reference/trust.md_.

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rds-info*(1), *urds-run*(1), *rdsd*(8)
