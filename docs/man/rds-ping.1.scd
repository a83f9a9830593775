rds-ping(1)

# NAME

rds-ping - check that a host answers over RDS, and how fast

# SYNOPSIS

*rds-ping* [_options_] _dst_addr_

*rds-ping* [_options_] *--hosts* _FILE_

# DESCRIPTION

*rds-ping* sends datagrams to *rdsd*(8) on _dst_addr_, an IPv4 or IPv6 address
or a name, and prints a line for each reply. It needs no privileges. Over
transport kernel, and with *--peer kernel*, kernel RDS there answers instead.

```
   1: 52 usec
```

When its output is a pipe or a file, it prints only the lines that the stock
rds-ping prints, each as it happens. On a terminal, or with *--details*, it adds
the path, timeouts, link events and a summary. A good run writes nothing on stderr.

A run carries on through an outage. SIGINT, SIGTERM and SIGHUP end it with its
verdict. If its output is still blocked 3 s later, it dies of the signal.

# OPTIONS

An integer is decimal, 0x hex or 0 octal, and may end in *k*, *m* or *g* (powers
of 1024). A _TIME_ is a number of seconds, or has a unit: *us*, *ms*, *s*, *m*,
*h* or *d*.

*-c* _count_
	Send this many pings. The default, 0, sets no limit.

*-i* _TIME_
	The interval between pings; 1 s by default. With *-c 1* it is the timeout,
	unless *-W* is given.

*-n* _number_
	The most pings outstanding, from 1 to 32; 8 by default, and 1 with *-f*.
	It is lowered so that their payloads total at most 1 MiB.

*-I* _addr_
	The source address, which selects the device, port and GID. By default the
	routing table picks it.

*-Q* _tos_
	The type of service, from 0 to 255. For InfiniBand see
	docs/reference/adapters.md.

*-s* _bytes_
	A payload of up to 1 MiB. Every byte of the echo is checked, except that
	kernel RDS always sends an empty reply. Over transport kernel, an ordinary
	user's limit is *net.core.wmem_max*.

*-W* _TIME_
	The timeout of a ping: by default the interval or 2 s, whichever is longer.

*-w* _TIME_
	End the run after this long.

*-f*
	Send each ping as soon as the previous one is answered. Lines are written in
	batches, ten times a second. It cannot be combined with *-i*.

*-q*
	Print the summary, and no line per ping.

*-D*
	Begin each ping's and event's line with the seconds since 1970.

*--hosts* _FILE_
	Ping every host in _FILE_ at once; see MANY HOSTS.

*--all-ports*
	Ping every RDMA port of each host; see ALL PORTS. It works with one
	_dst_addr_ too, and cannot be combined with *-I*, *--device* or *--peer*.

*--max-loss* _PERCENT_
	Fail if a larger share of the pings is lost or late.

*--max-p99* _TIME_
	Fail if the 99th percentile of the round trip is longer.

*--details*
	Print what a terminal gets, and tell the responder's delay from the rest of
	the round trip; see THE RESPONDER'S DELAY.

*--json*
	Replace stdout with JSON Lines, described in docs/reference/json.md. The last line is
	a summary, however the run ends.

*--peer kernel*
	The destination runs kernel RDS instead of *rdsd*, and this host does not.
	The transport is verbs for an RDMA source address, else tcp. *The destination
	will then redial this host for ever*: read docs/user/kernel-peers.md first.

*--transport* auto|verbs|shm|tcp|kernel
	The default is *RDS_TRANSPORT*, or else *auto*, which *urds*(7) defines and
	which never falls back to tcp. With *kernel*, the destination must have the
	same RDS module loaded, or run *rdsd --gateway*.

*--device* _DEV_[:_PORT_]
	Fail unless the source address belongs to this RDMA device.

*--wait* auto|spin|sleep
	How to wait for a reply. *auto* spins briefly, then sleeps.

*--help*, *--version*
	Print on stdout, and exit 0.

# WHAT IS MEASURED

The round trip runs from just before a ping is sent until its reply has arrived.
A line rounds it up to whole microseconds. Percentiles are within 1%.

The time to set up the first connection is left out of the round trip and shown on
its own, but it counts against the timeout. Time spent in a later outage is part of
the round trip. Over transport kernel the set-up is part of it too, and an outage of
under 100 ms may not be counted as a reconnect.

A reply after its timeout is _late_: it is printed and counts as received, and
also against *--max-loss*. A ping with no reply by the end is _lost_. When *-w*
or a signal ends a run, pings in flight get another 250 ms, or twice the longest
round trip if that is more.

A ping waits while *-n* others are outstanding. Even so, a run against a dead peer
takes only about _count_ intervals and one timeout.

By default a ping has no payload, but while one is unanswered the later ones carry
their number in 8 bytes. The replies of kernel RDS are empty and are matched by
order, so after a lost one the later ones count as late.

A line may end in *DUP!* for a second reply, in *ERROR:* and a cause for a
failed send or a corrupt echo, and with details in *LATE*.

# THE RESPONDER'S DELAY

With *--details*, each ping asks *rdsd* how long it waited for a CPU and took to
reply. The summary shows that as _responder_; if it is long, that host is busy.
_The rest_ covers the fabric, both adapters, both kernels and this host. The two
hosts' clocks are never compared.

Such a ping has at least 32 bytes, and costs *rdsd* two system calls, so measure
the lowest latency without *--details*. A kernel or an older *rdsd* reports
nothing, and the parts are then not measured.

The wait for a CPU is an estimate, which can include the 10 ms before the ping came.
Time in which *rdsd* was stopped or served other pingers counts in the rest, as does
the wait of a ping that follows one without *--details*.

# MANY HOSTS

*--hosts* takes names, addresses and ranges such as *node[01-24]*, in the format of
docs/reference/hosts.md. At the end it prints a row for each host, in the file's order, and
on stderr the cause and remedy for the first 16 that failed. From emulated hosts:

```
Host      Address   Trans    Sent   Rcvd     Min_us     P50_us     Max_us Result
192.0.2.1 192.0.2.1 verbs       3      3    10667.6    25559.0    71579.3 ok
192.0.2.3 192.0.2.3 verbs       3      0          -          -          - no_route
node4     -         -           0      0          -          -          - unknown_host
```

The result is *ok*, a name from DIAGNOSTICS, *over_limit* for a missed *--max-loss*
or *--max-p99*, or *not_tested*. *--details* adds the median of the responder's
delay and a summary. *-q* prints the summary and only the hosts that failed.

On a terminal and with *--details*, findings say where each fault lies. A host is a
suspect if it fails while others pass, has no responder or has an unknown name. If
several hosts are pinged from a source address and all fail, the fault may be here
or in the fabric, so nobody is a suspect. If only one is pinged, it is the suspect.

All options apply to each host. Without *-c* or *-w*, each gets 3 pings; *-c 0*
goes on until a signal. The hosts begin 1 ms apart, and the default timeout grows
by 5 ms for each host in the file.
Two names for one address share one result.

Over verbs each source address locks 5 MiB, or 2.5 MiB if there are several.
Over tcp and shm each host takes a descriptor,
and a list that would not fit under the hard limit (*ulimit -Hn*) is refused. Over
transport kernel all hosts share one send buffer, which pings with a payload can
fill if their hosts are dead.

# ALL PORTS

With *--all-ports*, *rds-ping* first asks the *rdsd* at each listed address for the
addresses of its RDMA ports. If that address cannot be reached over RDMA, it asks
over tcp, so the list may name a management network. It then pings one address of
each port, and prints a row for each, with the port's name and the local port used.

The local port is one on the same subnet, or else one that the routing table leads
out of. Among several, it prefers one with the same name as the remote port.

Nothing that was left untested passes. A row fails if the host's *rdsd* cannot list
its ports, if no local port can reach a port, or if the host lacks a port that at least
half of the hosts have. A local port that no host has a counterpart for gets a warning.
An *rdsd* with *--address* lists only that address.

# WHEN REPLIES STOP

When pings of the size given with *-s* get no reply, *rds-ping* sends pings of
rising sizes, up to 10 KiB, on a new link. It reports an MTU fault only if the same
size fails on two links. That takes about 3 s.

With one destination this begins at the first timeout, while the run goes on. With
*--hosts* or a kernel peer it comes after the run. Once *-w* has run out, it is
done only with *--details*.

With *--hosts*, a host that answered at first but not at the end is tested
in the same way, with or without *-s*. It fails unless it answers then. It also
fails if its last three pings went unanswered for the timeout and at least 2 s.
After a signal nothing more is sent, and one ping unanswered for that long fails it.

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
	The connection request timed out: the host is absent or down, or its
	*rdsd* is stopped. A *-W* of 5 s leaves time to tell an absent host apart.
	Over transport kernel it is any failure to connect, as the kernel gives no cause.

*no_responder*
	The host answered over this transport, and *rdsd* is not listening.

*port_down*
	The local port is down or has no carrier, or its device is gone.

*silent*
	The link came up, and replies do not come.

*mtu*
	Small pings are answered and larger ones are not. The message gives both
	sizes. See WHEN REPLIES STOP.

*slow*
	No ping of the size given with *-s* was answered in time, but the path does
	not drop large packets.

*local_limit*
	This host ran out of memory or descriptors. The destination was not tested.

*corrupt*
	An echo differed from its ping.

*ports_unknown*
	With *--all-ports*: the listed address answers, but no list of ports came.
	The responder is an older *rdsd*, or kernel RDS.

*no_address*
	With *--all-ports*: the host has no RDMA address, or none on a subnet that at
	least half of the hosts are on.

*no_local_port*
	With *--all-ports*: no RDMA port of this host has a route to the port.

*setup_failed*, *link_failed*, *send_failed*
	Anything else; the message says what was observed.

# EXIT STATUS

The status is 0 if any reply came, no reply was corrupt, and every limit that was
given was met. With *--hosts* that must hold for every host, and no host may have
gone silent. Otherwise the status is 1, as it is for bad usage and for output that
could not be written.

# EXAMPLES

A health check that returns at once for a live peer, and in 3 s for a dead one:

	rds-ping -c 1 -i 3 -I 192.0.2.1 192.0.2.2

Which nodes of a Slurm allocation do not answer:

	rds-ping -q --hosts <(echo "$SLURM_JOB_NODELIST")

The latency of a path:

	rds-ping -f -q -c 100k 192.0.2.2

Whether full-sized packets get through:

	rds-ping -c 10 -i 0.1 -s 64k --max-loss 0 192.0.2.2

# SEE ALSO

*rdsd*(8), *rds-stress*(1), *rds-info*(1), *urds*(7)
