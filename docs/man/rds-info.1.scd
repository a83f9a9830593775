rds-info(1)

# NAME

rds-info - show RDS endpoints, their links and history, and RDMA ports

# SYNOPSIS

*rds-info* [*-ITcknprst*] [*-a*] [*-N*] [*-v*] [*-o* _LIST_] [*--json*]

*rds-info* [*--links*] [*--devices*] [*--history*] [*--json*]

*rds-info* *--watch* [_TIME_] [*--json*]

*rds-info* *--check* [*--json*]

*rds-info* *--traffic* [_TIME_] [*--json*] [*--* _COMMAND_...]

*rds-info* *--prometheus*

# DESCRIPTION

*rds-info* shows what the endpoints of all users in this network namespace
publish. It needs no privileges and no daemon, does not slow the endpoints, and
works when their process is stopped or was killed. The figures of a busy
endpoint are about 50 ms old.

Counters, connections and history outlive the processes that made them.

Where kernel RDS is loaded, each table begins with the kernel's rows, which
include the endpoints of transport kernel. *rds-info* never loads a module, and a
table that the kernel lacks is no error. The views show only the endpoints of urds,
apart from the kernel's count of resets.

# TABLES

These have the titles, columns and order of the stock *rds-info*. With no table
or view named, all of them print. A connection is all the links between two
addresses with one ToS. A figure that is not available prints as *-*. For
example, a mainline kernel gives no queue pair numbers, and with *-a* it gives no
ToS in *-n*.

*-I*
	Connections with an open link over RDMA: GIDs, and the queue pair numbers of
	one of the links.

*-T*
	Connections with an open link over TCP, and the TCP ports of one of them.

*-c*
	Counters, summed over all endpoints, past and present. A name that the kernel
	has too gets one row, with the sum.

*-k*
	Open endpoints. *Cong* is 1 if the program is not reading. The process is left
	out if it has no id in this pid namespace. A mainline kernel's sockets have -1 in
	*Cong*, and no process. The kernel also lists the unbound socket that *rds-info*
	itself uses to ask it.

*-n*
	Connections. *NextTX* is one more than the messages sent, and *NextRX* one
	more than those received, or 0 before the first. A flag is set if it holds for
	any link: *s* messages wait to be sent, *c* connecting, *C* connected, *E* down
	after a failure. A connection that both the kernel and urds have had gets one row.
	It has the kernel's figures, plus those of urds while urds has a link open.

*-p*
	For each connection, when it last connected, tried to connect and was reset, the
	number of attempts, the length of the last outage, and the kernel's nearest words
	for its cause. *--history* has the exact cause. Of the kernels, only Oracle's have rows
	here.

*-r*, *-s*, *-t*
	Messages that wait to be read, to be sent, and to be acknowledged. At most 192
	are shown for each endpoint. *Seq* counts across all of the sender's destinations. Without
	*-a*, a mainline kernel gives 0.0.0.0 for the addresses in *-s* and *-t*.

*-a*
	Include IPv6 in the tables. The views below always do.

*-N*
	Repeat the output for each network namespace that has a process, this one
	first. It needs *CAP_SYS_ADMIN* and *CAP_SYS_PTRACE*, and cannot go with
	*--watch*. The kernel's counters and some of its tables are the same in all.

*-v*
	Add the extra columns to *-I*. Connections of urds fill in the bytes sent and
	received, a mainline kernel fills in *Cache Allocs*, and Oracle's kernels fill in all.

*-o* _LIST_
	Add only the extra columns that _LIST_ names, such as *send_bytes,recv_bytes*.

# VIEWS

*--links*
	One row per link: process, ports, state, queue pair numbers, messages queued
	and unacknowledged, messages and bytes each way, and resets.

*--devices*
	Each RDMA port: state, rate, MTU, interface, firmware, GIDs with their types,
	and its error and congestion counters. A counter that is stuck at its maximum is
	marked *saturated*. On RoCE it adds the Ethernet interface's counters of damaged,
	dropped and pause frames, unless they are zero.

*--history*
	For each link that has failed: when it went down, for how long, how often and
	why, and whether its process is running, is stopped or was killed. The latest
	comes last. Old events are dropped to make room for new ones, but the table of
	resets by address pair, at the end, still counts them. Kernel RDS keeps no history,
	so only its number of resets is shown.

*--watch* [_TIME_]
	Show links, rates and events until interrupted. Rates are averaged over _TIME_,
	which is seconds, or a number with *ms*, *s*, *m*, *h* or *d*. The default is 1 s, and
	the least is 10 ms. Events show within a second. They include changes to ports
	and devices, rises in error counters, and resets of kernel RDS. A brief flap may
	show only as a rise in *link_downed*.

	On a terminal it draws a screen, with links in trouble first, and more columns
	from a width of 120. Otherwise it prints timestamped lines.

# IS THIS HOST READY

*--check* prints a line for each finding, graded *ok*, *warning* or *problem*. Under
each fault it says how to mend it. It exits 1 if there is a problem. Limits and
permissions differ between users and sessions, so run it as the user who will run
the tests, and for batch jobs run it inside one. It sends nothing to another host,
so use *rds-ping*(1) to test the switches and their MTU.

A problem with a spare port, or with a port's further addresses, is only a warning.
A port is a spare if another is usable, while this one has no address, is
unsupported, cannot be opened, or is a slower model of Ethernet adapter.

*device*, *port*, *bond*
	Problems: no RDMA device; a port that is not active or is unsupported; an
	InfiniBand link of fewer than four lanes and under 100 Gb/s. Warnings: a link
	that is slower than another of the same model, InfiniBand at SDR, or a bond
	member that is down.

*mtu*
	Problems: the device cannot be opened, or a RoCE port's packets do not fit one
	of its interfaces. Warning: an MTU below 4096.

*address*, *gid*, *route*, *arp*
	Problems: only a link-local address, unless the port stands by in a bond; an
	interface that is down; no GID; no route to the subnet; a route by another
	interface under a strict *rp_filter* or *arp_filter*. Warnings: any other such
	route, a point-to-point subnet with no route beyond it, or another interface
	that may answer ARP for the address.

*endpoint*, *rdsd*
	Problems: no endpoint opens on an active port, or this host's *rdsd*(8) does not
	answer it within 10 s. Where the tools would use kernel RDS, no *rdsd* is needed.

*memlock*
	Problem: no link fits in locked memory, and the user lacks *CAP_IPC_LOCK*, as
	root in a container usually does. Warning: fewer than 4096 fit.

*kernel*
	Problem: *RDS_TRANSPORT* names no transport, or is *kernel* while rds_rdma is not
	loaded. Warnings: only rds_tcp is loaded, or rds_rdma serves no address in this network namespace.

# TRAFFIC

*--traffic* prints what has crossed each RDMA port in every _TIME_, 1 s by default,
until interrupted. With *--* _COMMAND_ it runs the command, and then prints one table
for that time. The figures are the whole host's, not the command's alone. This is
16 pings of 64 KiB over Soft-RoCE:

```
Port   Part        TxBytes       RxBytes TxPkts RxPkts TxMsgs RxMsgs TxSize RxSize Source
rxe0:1 total       1081748       1081338    426    425      -      -      -      - interface
rxe0:1 urds        1048576       1048576      -      -     16     16  65536  65536 endpoints
rxe0:1 nfs               0             0      -      -      0      0      -      - mountstats
rxe0:1 other         33172         32762      -      -      -      -      -      -
```

*total*
	Bytes and packets, with headers. *Source* is the first of these that the port
	has: *counters*, the standard ones;
	*hw_counters*, the driver's, as with bnxt_re, irdma or a recent rxe; and on RoCE
	*interface*, the network interface's. The last includes IP
	traffic, and misses RDMA on an adapter that hides it from the interface. If a
	counter is saturated or was reset, there is no figure, and the row says why.

*urds*
	The messages of all our endpoints on the port's addresses: payload bytes, count
	and mean size. Each figure is up to 50 ms old.

*nfs*
	The RPCs of this host's NFS mounts over RDMA, from _/proc/self/mountstats_. An RPC
	counts when it ends, on the port that the route to its server leaves by. If a
	file system is unmounted, its traffic in that last interval is missed.

*other*
	The rest of the bytes: MPI, storage, kernel RDS, an NFS server, all headers,
	acknowledgements and retransmissions. The READs and WRITEs of our own remote
	memory are here too.

Rows for *(shm)*, *(tcp)* and *(verbs)* appear when something moved that crossed no
port. The last is RDMA from an address to itself, or from one that no port has any
more. The address of an IPoIB bond counts on the port of its active member.

The command keeps standard input and output, and the table follows its output. It
gets the HUP, INT, QUIT, TERM, USR1 and USR2 that a process sends to *rds-info*.

# METRICS

*--prometheus* prints the Prometheus text format. Every name begins with *urds\_*;
DIR is *sent* or *received*. What could not be read has no sample.

COUNTER_total
	Each counter of *-c*, for the endpoints of urds. *urds_conn_reset_total* also
	includes the resets of kernel RDS.

kernel_conn_reset_total
	The kernel's part of that, where kernel RDS is loaded.

endpoints, links, state_warnings
	Open endpoints, their links by *state*, and how many warnings reading them gave.

peer_resets_total
	By *local*, *remote*, *tos* and *transport*, for the pairs that have had a reset.

port_info, port_active, port_rate_bytes_per_second, port_lanes, port_mtu_bytes
	By *device* and *port*. The metrics below have those labels too.

port_errors_total, port_errors_saturated, port_congestion_total
	The counters of *--devices*, by *counter* and *source*, which is *counters*,
	*hw_counters* or *ethtool*. Counters that healthy programs raise, such as those of
	flushed work requests, are left out.

port_DIR_bytes_total, port_DIR_packets_total
	The *total* of TRAFFIC, with its *source*.

payload_DIR_bytes_total, payload_DIR_messages_total
	The *urds* part, also by *transport*.

nfs_DIR_bytes_total, nfs_DIR_messages_total
	The *nfs* part, also by *mountpoint* and *filesystem*, a number.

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

0 on success. 1 on bad usage, if a section could not be read, or if output could
not be written. State that is damaged or past a limit is left out with a warning
on standard error, and does not change the status.

*--check* exits 1 on a problem. With a _COMMAND_, the status is the command's: 128
plus the signal that killed it, 127 if it was not found, 126 if it could not run.
If it succeeds and its table cannot be made or written, the status is 1.

# EXAMPLES

Find out why last night's job stalled:

	rds-info --history --devices

Account for a job in a batch script:

	rds-info --traffic -- mpirun ./solver

Feed node_exporter's textfile collector, which must never see half a file:

	rds-info --prometheus > urds.tmp && mv urds.tmp urds.prom

Keep a log during maintenance:

	rds-info --watch 10 >> fabric.log

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rdsd*(8), *urds*(7)
