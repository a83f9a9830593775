rds-info(1)

# NAME

rds-info - show RDS endpoints, their links and history, and RDMA ports

# SYNOPSIS

*rds-info* [*-ITcknprst*] [*-a*] [*-N*] [*-v*] [*-o* _LIST_] [*--json*]++
*rds-info* [*--links*] [*--devices*] [*--history*] [*--json*]++
*rds-info* *--watch* [_TIME_] [*--json*]++
*rds-info* *--check* [*--json*]++
*rds-info* *--traffic* [_TIME_] [*--json*] [*--* _COMMAND_...]++
*rds-info* *--prometheus*

# DESCRIPTION

*rds-info* shows what the endpoints of all users in this network namespace
publish. It needs no privileges and no daemon, and does not slow the endpoints.
Counters, connections and history outlive the processes that made them.

A _TIME_ is in seconds, or has a unit: *ms*, *s*, *m*, *h* or *d*. The default is
1 s, and the least is 10 ms.

# TABLES

These are the stock tool's tables, and with no option all of them print. Kernel
RDS's rows come first, and a table that the kernel lacks is no error. A connection
that both the kernel and urds have gets one row. A connection is all the links between two addresses with one
ToS. A figure that is not available prints as *-*.

*-I*, *-T*
	Connections with an open link over RDMA, and over TCP. The queue pair numbers
	or TCP ports are those of one link.

*-c*
	Counters, summed over the kernel and all endpoints, past and present.

*-k*
	Open endpoints. *Cong* is 1 if the program is not reading, and -1 if that is unknown.

*-n*
	Connections. *NextTX* and *NextRX* are one more than the messages sent and
	received. A flag is set if it holds for any link: *s* messages wait to be sent,
	*c* connecting, *C* connected, *E* down after a failure.

*-p*
	Each connection's attempts, resets and last outage. *--history* has the exact cause.

*-r*, *-s*, *-t*
	Messages that wait to be read, to be sent, and to be acknowledged; up to 192
	for each endpoint. *Seq* counts across all of the sender's destinations.

*-a*
	Include IPv6, as the views always do.

*-N*
	Repeat the output for each network namespace that has a process. It needs
	*CAP_SYS_ADMIN* and *CAP_SYS_PTRACE*, and excludes *--watch*.

*-v*, *-o* _LIST_
	Add all the extra columns to *-I*, or those in a list such as *send_bytes,recv_bytes*.

# VIEWS

Of kernel RDS, these show only its number of resets.

*--links*
	Each link's process, ports, state, queue pairs, queued messages, traffic and resets.

*--devices*
	Each RDMA port's state, rate, MTU, firmware, GIDs, and error and congestion
	counters. A counter that is stuck at its maximum is marked *saturated*.

*--history*
	For each link that has failed: when, for how long, how often and why, and what
	became of its process. The table of resets at the end also counts events
	that are too old to be listed.

*--watch* [_TIME_]
	Show links, events, changes to ports and rates over _TIME_, until interrupted.
	A brief flap may show only as a rise in *link_downed*. On a terminal it draws
	a screen, and otherwise it prints timestamped lines.

# IS THIS HOST READY

*--check* grades each finding *ok*, *warning* or *problem*, and says how to mend each
fault. A fault of a spare port is only a warning. The checks are named *device*,
*port*, *bond*, *mtu*, *address*, *gid*, *route*, *arp*, *endpoint*, *rdsd*, *memlock*
and *kernel*.

Limits and permissions differ between sessions, so run it as the user who will run
the tests, and for batch jobs run it inside one. It sends nothing to another host,
so use *rds-ping*(1) to test the switches.

# TRAFFIC

*--traffic* prints what has crossed each RDMA port in every _TIME_, until
interrupted. With *--* _COMMAND_ it runs the command, passes signals on to it, and
then prints one table. The figures are the whole host's, in these parts:

*total*
	Bytes and packets, with headers. If *Source* is *interface*, they include IP
	traffic, and miss RDMA on an adapter that hides it from the interface.

*urds*
	The messages of our endpoints, without headers.

*nfs*
	The RPCs of this host's NFS mounts over RDMA.

*other*
	The rest: MPI, storage, kernel RDS, all headers and retransmissions, and our own
	READs and WRITEs.

Rows for *(shm)*, *(tcp)* and *(verbs)* are of traffic that crossed no port.

# METRICS

*--prometheus* prints the Prometheus text format, with a line of help for each metric.
Every name begins with *urds\_*, and DIR is *sent* or *received*. What could not be
read has no sample.

COUNTER_total, kernel_conn_reset_total
	Each counter of *-c*, for our endpoints. Only *conn_reset* includes kernel RDS,
	whose part is also given alone.

endpoints, links, state_warnings, peer_resets_total
	Open endpoints, their links by state, warnings about their files, and resets by peer.

port_info, port_active, port_rate_bytes_per_second, port_lanes, port_mtu_bytes
	Each port's link.

port_errors_total, port_errors_saturated, port_congestion_total
	The counters of *--devices*, except those that healthy programs raise.

port_DIR_bytes_total, port_DIR_packets_total
	The *total* of TRAFFIC.

payload_DIR_bytes_total, payload_DIR_messages_total, nfs_DIR_bytes_total, nfs_DIR_messages_total
	Its *urds* and *nfs* parts.

node_exporter's textfile collector must never see half a file, so feed it like this:

	rds-info --prometheus > urds.tmp && mv urds.tmp urds.prom

# OTHER OPTIONS

*--json*
	Print one JSON object per row, as docs/reference/json.md describes.

*--help*, *--version*
	Print that and exit.

# ENVIRONMENT

*RDS_STATE_DIR*
	Where endpoints publish, in place of _/run/urds_ and _/dev/shm_.

*SYSFS_PATH*
	Where to read ports, interfaces and modules, in place of _/sys_.

# EXIT STATUS

The status is 0 on success. It is 1 for bad usage, a problem under *--check*, a
section that could not be read, or output that could not be written. Damaged state
is left out with a warning, and does not change the status.

With a _COMMAND_, the status is the command's: 128 plus the signal that killed it,
127 if it was not found, or 126 if it could not run. If it succeeds and its table
fails, the status is 1.

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rdsd*(8), *urds*(7)
