rds-info(1)

# NAME

rds-info - show RDS endpoints, their links and history, and RDMA ports

# SYNOPSIS

*rds-info* [*-ITcknprst*] [*-a*] [*-N*] [*-v*] [*-o* _LIST_] [*--json*]

*rds-info* [*--links*] [*--devices*] [*--history*] [*--json*]

*rds-info* *--watch* [_TIME_] [*--json*]

# DESCRIPTION

*rds-info* shows what the endpoints of all users in this network namespace
publish. It needs no privileges and no daemon, does not slow the endpoints, and
works when their process is stopped or was killed. Figures of a busy endpoint
are about 50 ms old.

Counters, connections and history outlive the processes that made them.

Where kernel RDS is loaded, each table begins with the kernel's rows, which
include the endpoints of transport kernel. *rds-info* never loads a module, and a
table that the kernel lacks is no error. The views show only our own endpoints.

# TABLES

These have the titles, columns and order of the stock *rds-info*. With no table
or view named, all of them print. A connection is all the links between two
addresses with one ToS. A figure that our endpoints or the kernel do not have
prints as *-*: mainline has no queue pair numbers, and with *-a* no ToS in *-n*.

*-I*
	Connections with an open link over RDMA: GIDs, and the queue pair numbers of
	one of the links.

*-T*
	Connections with an open link over TCP, and the TCP ports of one of them.

*-c*
	Counters, summed over all endpoints, past and present. A name that the kernel
	has too gets one row, with the sum.

*-k*
	Open endpoints. *Cong* is 1 if the program is not reading. The row ends there
	if the process has no id in this pid namespace. A mainline kernel's sockets
	have -1 and no process. An unbound one is that of *rds-info* itself.

*-n*
	Connections. *NextTX* is one more than the messages sent, and *NextRX* one
	more than those received, or 0 before the first. A flag is set if it holds for
	any link: *s* messages wait to be sent, *c* connecting, *C* connected, *E* down
	after a failure.

*-p*
	For each connection, the last connect, dial and reset, the count of dials,
	the length of the last outage, and the kernel's nearest words for its
	cause. *--history* has the exact cause. Of the kernels, only Oracle's have rows
	here.

*-r*, *-s*, *-t*
	Messages that wait to be read, to be sent, and to be acknowledged; at most 192
	an endpoint. *Seq* counts across all of the sender's destinations. Without
	*-a*, a mainline kernel gives 0.0.0.0 for the addresses in *-s* and *-t*.

*-a*
	Include IPv6 in the tables. The views below always do.

*-N*
	Repeat the output for each network namespace that has a process, this one
	first. It needs *CAP_SYS_ADMIN* and *CAP_SYS_PTRACE*, and cannot go with
	*--watch*. The kernel's counters and some of its tables are the same in all.

*-v*
	Add the extra columns to *-I*. Our connections have the bytes sent and
	received, mainline's have *Cache Allocs*, and those of Oracle's kernels have all.

*-o* _LIST_
	Add only the extra columns that _LIST_ names, such as *send_bytes,recv_bytes*.

# VIEWS

*--links*
	One row per link: process, ports, state, queue pair numbers, messages queued
	and unacknowledged, messages and bytes each way, and resets.

*--devices*
	Each RDMA port: state, rate, MTU, interface, firmware, GIDs with their types,
	and its error and congestion counters. A counter that is stuck at its maximum
	is marked *saturated*.

*--history*
	For each link that has failed: when it went down, for how long, how often and
	why, and whether its process is running, is stopped or was killed. The latest
	comes last. Old events make way for new ones; the resets by address pair, at the
	end, count them all.

*--watch* [_TIME_]
	Show links, rates and events until interrupted. Rates are over _TIME_: seconds,
	or a number with *ms*, *s*, *m*, *h* or *d*; 1 s by default and 10 ms at least.
	Events show within a second whatever it is. They include a port's changes of
	state, rate, MTU, LID and GIDs, rises in its error counters, and devices that
	come and go. A flap that is over before the port is read shows only as a rise in
	*link_downed*.

	On a terminal it draws a screen, with links in trouble first and then the
	busiest; from 120 columns it adds processes, queues and more. Otherwise it prints
	timestamped lines: events, the total, and each link that is moving or in
	trouble.

# OTHER OPTIONS

*--json*
	Print one JSON object per row. What is not known is *null*, and times are
	seconds since 1970. The *type* is *ib_connection*, *tcp_connection*, *counter*,
	*socket*, *connection*, *path* or *message* for the tables; *link*; *device*,
	with all of the port's counters; *link_history*, *event* and *resets*; and for
	*--watch*, *rate*, *link_rate*, *event* and *device_event*. The kernel's rows
	have the *transport* kernel. With *-N*, a *namespace* precedes the rows of each.

*--help*, *--version*
	Print that and exit.

# ENVIRONMENT

*RDS_STATE_DIR*
	Where endpoints publish, in place of _/run/urds_ and _/dev/shm_.

*SYSFS_PATH*
	Where to read ports, in place of _/sys_.

# EXIT STATUS

0 on success. 1 on bad usage, if a section could not be read, or if output could
not be written. State that is damaged or past a limit is left out with a warning
on standard error, and does not change the status.

# EXAMPLES

Find out why last night's job stalled:

	rds-info --history --devices

Keep a log during maintenance:

	rds-info --watch 10 >> fabric.log

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rdsd*(8)
