rds-ping(1)

# NAME

rds-ping - check that a host answers over RDS, and how fast

# SYNOPSIS

*rds-ping* [_options_] _dst_addr_

*rds-ping* [_options_] *--hosts* _FILE_

# DESCRIPTION

*rds-ping* sends datagrams to *rdsd*(8) on _dst_addr_, an IPv4 or IPv6 address
or a name, and prints a line for each reply. Over transport kernel, and with
*--peer kernel*, kernel RDS there answers instead.

Into a pipe or file it prints only the stock tool's lines, each as it happens. A good
run writes nothing on stderr. On a terminal it adds the path, timeouts, link events and a summary.

A run carries on through an outage. SIGINT, SIGTERM and SIGHUP end it with its verdict,
unless its output is still blocked 3 s later.

# OPTIONS

An integer is decimal, 0x hex or 0 octal, and may end in *k*, *m* or *g* (powers
of 1024). A _TIME_ is in seconds, or has a unit: *us*, *ms*, *s*, *m*, *h* or *d*.
Defaults are in parentheses.

*-c* _count_
	Send this many pings (0, no limit).

*-i* _TIME_
	The interval between pings (1 s). With *-c 1* and no *-W* it is the timeout.

*-n* _number_
	The most pings outstanding, up to 32 and 1 MiB in all (8; 1 with *-f*).

*-I* _addr_
	The source address, which selects the device, port and GID.

*-Q* _tos_
	The type of service, from 0 to 255.

*-s* _bytes_
	A payload of up to 1 MiB (0). The echo is checked, but kernel RDS always
	sends an empty reply.

*-W* _TIME_
	The timeout of a ping (the interval or 2 s, whichever is longer).

*-w* _TIME_
	End the run after this long.

*-f*
	In place of *-i*, send each ping as soon as the previous one is answered.

*-q*
	Print only the summary, and the hosts that failed.

*-D*
	Begin each line with the seconds since 1970.

*--hosts* _FILE_
	Ping every host in _FILE_ at once. docs/reference/hosts.md has the format.

*--all-ports*
	Ping every RDMA port of each host. The list of ports comes from its *rdsd*, over
	tcp if need be, so hosts may be named by a management network. A port that
	cannot be tested fails, and so does a host that lacks a port that half of the
	hosts have. It excludes *-I*, *--device* and *--peer*.

*--datagram*
	Send probes that nothing resends, and show their loss in each direction. See
	DATAGRAM PROBES.

*--multicast* _GROUP_
	Show which of the *--hosts* get the traffic of this IPv4 or IPv6 multicast
	address. See MULTICAST.

*--topology* _FILE_
	With *--hosts*: name the link or switch that explains several failed hosts.
	docs/user/topology.md has the formats.

*--paths* _N_
	Send datagrams over _N_ flows to each host, up to 256, and trace the routers of
	each. Report each path's loss and delay and the links covered, and name a link that
	loses packets. The options that count and pace pings apply to each flow, with the
	defaults *-c 300 -i 10ms*. docs/user/paths.md says when a path is lossy.

*--max-loss* _PERCENT_
	Fail if a larger share of the pings is lost or late. With *--paths* it applies to
	each direction of each path (0.1). Otherwise there is no limit by default.

*--max-p99* _TIME_
	Fail if the 99th percentile of the round trip is longer.

*--details*
	Print what a terminal gets, and split the round trip. _Responder_ estimates how
	long *rdsd* waited for a CPU and took to reply. _The rest_ covers the fabric,
	both adapters, both kernels and this host. Measuring this adds a little latency.

*--json*
	Print JSON Lines, as docs/reference/json.md describes.

*--peer kernel*
	The destination runs kernel RDS, and this host does not. The transport is verbs
	for an RDMA address, else tcp. *The destination will then redial this host for ever*:
	read docs/user/kernel-peers.md first.

*--transport* auto|verbs|shm|tcp|kernel
	See *urds*(7). The default is *RDS_TRANSPORT*, or else *auto*.

*--device* _DEV_[:_PORT_]
	Fail unless the source address belongs to this RDMA device.

*--wait* auto|spin|sleep
	How to wait for a reply. *auto* spins briefly, then sleeps.

*--help*, *--version*
	Print that and exit.

# OUTPUT

A round trip includes any outage. Except over transport kernel, it leaves out the
time to set up the first link, although that counts against the timeout.

A reply after its timeout is _late_, and counts as received. A ping with no reply
by the end is _lost_. Kernel RDS's replies are matched by order, so after a lost one
the later ones count as late. A line may end in *DUP!* for a second reply, in
*ERROR:* and a cause, or with details in *LATE*.

# MANY HOSTS

With *--hosts* or *--all-ports*, all options apply to each host or port, and without
*-c* or *-w* each gets 3 pings. At the end there is a row for each.
Its result is *ok*, a name from DIAGNOSTICS, *over_limit* for a missed limit, or *not_tested*.

A run with no count, which is one with *-c 0* or *-w*, also prints a line when a host
goes down or comes back, unless it has *-q*. A host is down once a ping times out and
no later one has been answered; for datagrams it takes three.

A host is a suspect if it fails while others pass, has no responder or has an
unknown name. If several hosts all fail, the fault may be here or in the fabric, so
nobody is a suspect.

Over transport kernel all hosts share one send buffer, which pings with a payload can
fill if their hosts are dead.

# DATAGRAM PROBES

RC resends what a link drops, so ordinary pings hide loss. With *--datagram* the
probes are UD, or with *--transport tcp* UDP. A probe has at least 112 bytes, and
at most the path's MTU, or 65507 for UDP. They are at least 50 us apart, and
the default of *-n* is 8 with *-f* too. Loss fails a run only above *--max-loss*.

*rdsd* counts the probes that reach it. So a lost one is _outbound_, _inbound_, or
_declined_ by a responder at its limit, which *--max-loss* leaves out. The direction
is unknown if no later answer came, or the responder has restarted.

A round trip is split into the _network_, the _prober_ and the _responder_. The summary
names the clock at each end:

*adapter*
	Completion timestamps, while that clock keeps to the host's within 1%.

*kernel*
	The time at which a UDP datagram arrived.

*host*
	The time at which the program ran. The network's part then includes both
	adapters, and any time that the prober waited for a CPU.

# MULTICAST

Each host's *rdsd* is asked to join _GROUP_, and then for its count of the
probes that this host has sent there: 20, 50 ms apart, unless *-c*, *-w* or *-i* says
otherwise. Over verbs the group is one of UD queue pairs. A host fails if it got none, or
lost more than *--max-loss*. Choose a group that nothing else uses.

# DIAGNOSTICS

A failure prints its cause, the transport tried and the remedy on stderr. The
JSON summary names the cause in *diagnosis*:

*unknown_host*
	The destination is neither an address nor a known name.

*no_route*
	There is no route, or no such host on the fabric.

*no_transport*
	The transport cannot reach this destination from this source address.

*no_answer*
	The host is absent or down, or its *rdsd* is stopped. *-W 5* leaves time to tell
	an absent host apart. Over transport kernel this is any failure to connect.

*no_responder*
	The host answered, and *rdsd* is not listening.

*port_down*
	The local port is down, or its device is gone.

*silent*
	The link came up, and replies do not come.

*mtu*, *slow*
	Pings of the size given with *-s* got no reply. A further test of about 3 s
	showed that the path drops large packets, or that it is only slow.

*local_limit*
	This host ran out of memory or descriptors, so the destination was not tested.

*corrupt*
	An echo differed from its ping.

*ports_unknown*
	The responder is an older *rdsd* or kernel RDS, which cannot list its ports.

*no_address*
	The host has no RDMA address, or none on a subnet that half of the hosts are on.

*no_local_port*
	No RDMA port of this host has a route to the port.

*no_multicast*
	The host answers, but cannot join the group or gets none of its traffic.

*setup_failed*, *link_failed*, *send_failed*
	Anything else; the message says what was observed.

# EXIT STATUS

The status is 0 if any reply came, none was corrupt, and every limit was met. With
*--hosts* that must hold for every host, and none may have gone silent. Otherwise it
is 1, as it is for bad usage and for output that could not be written.

# EXAMPLES

A health check that returns at once for a live peer, and in 3 s for a dead one:

	rds-ping -c 1 -i 3 192.0.2.2

The nodes of a Slurm allocation that do not answer:

	rds-ping -q --hosts <(echo "$SLURM_JOB_NODELIST")

The latency of a path:

	rds-ping -f -q -c 100k 192.0.2.2

The loss to and from each node, which fails above 0.1%:

	rds-ping --datagram -c 5000 -i 1ms --max-loss 0.1 --hosts nodes.txt

# SEE ALSO

*rdsd*(8), *rds-stress*(1), *rds-info*(1), *urds*(7)

The pages under docs/ are usually in _/usr/share/doc/urds_.
