rds-info(1)

# NAME

rds-info - show RDS endpoints, their links and history, RDMA ports and switches

# SYNOPSIS

*rds-info* [*-ITcknprst*] [*-a*] [*-N*] [*-v*] [*-o* _LIST_] [*--json*]++
*rds-info* [*--links*] [*--devices*] [*--mesh*] [*--history*] [*--json*]++
*rds-info* *--watch* [_TIME_] [*--json*]++
*rds-info* *--check* [*--json*]++
*rds-info* *--traffic* [_TIME_] [*--json*] [[*--mpi*] *--* _COMMAND_...]++
*rds-info* *--fabric* [*--baseline* _FILE_] [*--html* _FILE_] [*--routing* _KIND_] [*--json*]++
*rds-info* *--route* _FROM_ _TO_ [*--baseline* _FILE_] [*--json*]++
*rds-info* *--prometheus*

# DESCRIPTION

*rds-info* shows what the endpoints of all users in this network namespace
publish. That needs no privileges and no daemon, and does not slow the endpoints.
Counters, connections and history outlive the processes that made them.

A _TIME_ is as in *rds-ping*(1). The default is 1 s, and the least is 10 ms.

# TABLES

These are the stock tool's tables, and with no option all of them print. Kernel
RDS's rows come first, and a table that the kernel lacks is no error. A connection is
all the links between two addresses with one type of service. One that both the kernel
and urds have gets one row. A figure that is not available prints as *-*.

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

These are of urds's endpoints. They show nothing of kernel RDS but its number of resets.

*--links*
	Each link's process, ports, state, queue pairs, queued messages, traffic and resets.

*--devices*
	Each RDMA port's state, rate, MTU, firmware, GIDs, and error and congestion
	counters. A counter that is stuck at its maximum is marked *saturated*.

*--mesh*
	Each port that this host's *rdsd --probe* watches: see THE MESH.

*--history*
	For each link that has failed: when, for how long, how often and why, and what
	became of its process. The table of resets at the end also counts events
	that are too old to be listed. What the mesh saw comes last.

*--watch* [_TIME_]
	Show links, events, changes to ports and rates over _TIME_, until interrupted.
	A brief flap may show only as a rise in *link_downed*. On a terminal it draws
	a screen, and otherwise it prints timestamped lines.

# THE MESH

*--mesh* prints these columns, and findings. The findings rest on this host's paths
alone, and leave the exit status 0. It fails if no mesh is running.

*State*
	*starting*, *up*, *no_answer*, *no_responder* (the host is up, and its *rdsd* is
	not), *unknown_host*, *local_fault*, or *silent* (this host is too busy to tell).

*Lost*
	Probes that had no reply in 2 s.

*DropOut*, *DropIn*
	Those that the network lost each way, while both hosts were answering promptly.

*Lossy*
	Whether there were three drops, with under 30 s between one and the next.

*RTT*
	The shortest round trip of the last second.

# IS THIS HOST READY

*--check* grades each finding *ok*, *warning* or *problem*, and says how to mend each
fault. A fault of a spare port is only a warning. The checks are named *device*,
*port*, *bond*, *mtu*, *address*, *gid*, *route*, *arp*, *endpoint*, *rdsd*, *memlock*
and *kernel*.

Limits and permissions differ between sessions, so run it as the user who will run
the tests, and for batch jobs run it inside one. It sends nothing to another host,
so use *rds-ping*(1) to test the switches.

# THE INFINIBAND FABRIC

*--fabric* lists the switches, hosts and links of one subnet, and gives findings.
It only reads: no counter is cleared, and no port is changed. It needs the module
*ib_umad* and access to _/dev/infiniband/umad\*_, which usually means root. A virtual
function will not do. Two nodes with one GUID end the scan with an error, if both
have a cable at the same port number.

## Faults

These fail the scan. A _note_ is a finding that does not.

*degraded*
	A link is below the width or speed that both ends support. It is only a note if
	the ports have no more enabled, and most links of its kind are no better.

*down*
	A link is up but not active, or a port is training. A disabled port is a note. A
	port with a dead cable looks like an empty one, so only *--baseline* finds that.

*errors*
	A counter is past its threshold.

*no_manager*, *two_masters*
	The number of master subnet managers is not one. *opensm -o* leaves none.

*no_route*
	A route between hosts meets no entry, a dead port, a loop or the wrong host; or
	two hosts have one LID. Adaptive routing may use more ports than the tables
	give, and those are not checked.

*silent*, *untested*
	A switch or an adapter does not answer, or a switch's counters cannot be reached.
	libibnetdisc also prints a line on standard error for each query that it loses.
	An adapter that answers only some queries is a note. After 20 s of waiting in
	vain for tables, for managers or for counters, the remaining nodes are not asked
	for those, and are *untested*.

## Options

*--baseline* _FILE_
	Compare with a saved *--fabric --json*, matching nodes by GUID. A switch or link
	that is *missing*, and a link that has *moved* or *slowed*, fails. One that was
	*added*, and a node that was *replaced*, is a note. The thresholds then apply to
	each counter's rise, and smaller rises are notes. A counter that is stuck at its
	maximum still fails. Switches that lie only behind missing ones are *untested*.

*--html* _FILE_
	Also draw the switches by tier, with their hosts and the findings, as one page.

*--routing* *static*|*adaptive*
	State whether the switches keep to their forwarding tables, which a scan cannot
	tell. *--json* saves it, and *--topology* of *rds-stress*(1) and *rds-ping*(1)
	then knows whether to trust the tables.

*--route* _FROM_ _TO_
	In place of *--fabric*: print each hop of the forwarding tables' route, with its
	rate and errors, and judge only those links, also against a *--baseline*. The way
	back may differ. An end is a LID, a node's or port's GUID, a node's name, or the
	host name that begins it.

*--node-name-map* _FILE_
	Lines such as *0x2c90300a1b2c3 "leaf1"*, with a node's GUID. The default is
	_/etc/rdma/ib-node-name-map_. Other nodes go by their own descriptions, and a
	name that several have gets the GUID after it.

*--thresholds* _FILE_
	Lines such as *SymbolErrorCounter=10*, as for *ibqueryerrors*(8). The default is
	_/etc/infiniband-diags/error_thresholds_. Where it is silent, the threshold is 10 for
	SymbolErrorCounter, LinkErrorRecoveryCounter, LinkDownedCounter, PortRcvErrors,
	LocalLinkIntegrityErrors and ExcessiveBufferOverrunErrors. It is 100 for
	PortRcvRemotePhysicalErrors, PortRcvSwitchRelayErrors, PortXmitDiscards,
	PortXmitConstraintErrors, PortRcvConstraintErrors and VL15Dropped. PortXmitWait
	has none, and is never more than a note.

*--adapter* _DEV_[:_PORT_]
	Scan this port's subnet, and not that of the first active port.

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

# MPI

*--traffic --mpi --* _COMMAND_ adds the part *mpi* for each node of the job: bytes,
messages and a histogram of sizes. Traffic that stayed on a node is shown apart.
It counts C and Fortran programs under Open MPI, MPICH and the MPIs that share
MPICH's binary interface, with nothing recompiled.

	rds-info --traffic --mpi -- mpirun -np 64 ./solver++
srun rds-info --traffic --mpi -- ./solver

The first form prints every node, and in the second each rank prints its own node.
Ranks with the same host name are on one node. The text sums the histograms of the
nodes that it prints, and *--json* has each one's. The table of ports is always that
of the host where *rds-info* runs.

*one-to-one*
	Sends of every mode, one-sided transfers, and the neighbourhood collectives.

*one-to-all*, *all-to-one*
	Broadcast and scatter; gather and reduce.

*all-to-all*
	The other collectives. A barrier has empty messages.

A collective counts as if each rank sent its part straight to every rank that
needs it. An MPI that uses trees puts other amounts on the wire, and does not say
which ports it uses. So a port's *other* still includes MPI.

Every node needs urds at the same path. The launcher must pass on *LD_PRELOAD*
and *OMPI_URDS_MPI_RECORDS*, as *srun* and MPICH's do. *rds-info* arranges this for
Open MPI 4, through the setting *orte_fork_agent*.
If some rank does not count, the job is ended after 60 s in *MPI_Init*.

The counts arrive at *MPI_Finalize*, in a hidden file in the current folder, or in
/tmp if that is not writable. Some rank must see this file. It holds up to 32,768
nodes, and a node counts again for each MPI program of the command. Without counts,
*rds-info* fails even if the command did not.

Counting adds under 100 instructions to a send or a collective. One that takes an
array of counts, or goes to neighbours, has a further cost for each rank.
Other profiling tools keep working. These are not counted: the calls
that MPI 4 added, file I/O, a reduce-scatter between two groups, and a program that
links MPI statically or looks its calls up with *dlsym*(3).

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

port_errors_allowed
	How far each error counter of the port's own link may rise in 10 minutes.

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
finding that fails *--fabric* or *--route*, a section that could not be read, or
output that could not be written. Damaged state is left out with a warning, and does
not change the status.

With a _COMMAND_, the status is the command's: 128 plus the signal that killed it,
127 if it was not found, or 126 if it could not run. If it succeeds and its table
fails, the status is 1.

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rdsd*(8), *urds*(7)

The pages under docs/ are usually in _/usr/share/doc/urds_.
