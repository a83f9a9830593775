rdsd(8)

# NAME

rdsd - answer RDS pings, and watch a fabric

# SYNOPSIS

*rdsd* [_options_]

# DESCRIPTION

*rdsd* echoes each message of up to 1 MiB that arrives at port 18636, where
*rds-ping*(1) sends. One *rdsd* serves all users of a network namespace, and up to
4096 pingers at once. Without *--gateway* no other traffic passes through it.

It answers on every local address and RDMA device as they come and go. It needs no
privileges and stays in the foreground. Once it is listening, it prints a line that
names its transports. If that line lacks verbs, load rdma_ucm and start *rdsd* again.

It also answers datagram probes at that port: UD for transport verbs, and UDP for
tcp. An RDMA port gets its one queue pair when it is first probed.

Whoever can reach the port gets an echo, can list the RDMA ports and their addresses,
and can have it join a multicast group.

# OPTIONS

*--address* _ADDR_
	Answer on, and list, this local address only.

*--gateway*
	Also answer the pings of kernel RDS, and relay for local programs that use
	*--peer kernel*. Read docs/user/kernel-peers.md first.

*--probe* _FILE_
	Probe the hosts in _FILE_ all the time, on every RDMA port. Give every host the
	same command and the same file, in the format of docs/reference/hosts.md. SIGHUP
	reads it again, and a bad one leaves the old list in use. docs/user/monitoring.md
	says what is probed, and describes the alerts.

*--probe-interval* _TIME_
	In each _TIME_ (1 s; from 10ms to 1m) a node sends 80 probes for each of its ports,
	and 10 on visits, whatever the size of the list. A path is down after 3 s of
	silence, or 0.6 _TIME_ if that is longer. Above 1 s, the spans of *Lossy* and *RTT*
	in *rds-info --mesh* grow with _TIME_.

*--metrics* _ADDRESS_:_PORT_
	Serve Prometheus metrics there, at /metrics. An IPv6 address is in brackets. It takes
	256 clients at once, drops one that is idle for 10 s, and reuses a page for 100 ms.

*--transport* auto|verbs|shm|tcp|kernel
	Answer on this transport only, and probe over it. The default is *RDS_TRANSPORT*,
	or else *auto*, which answers on all of them. *shm* excludes *--probe*. *kernel*
	needs it: *rdsd* then probes through kernel RDS, and itself answers only on tcp.

*--device* _DEV_[:_PORT_]
	The RDMA device that the address must belong to.

*--wait* auto|spin|sleep
	How to wait for a ping. *auto* spins briefly, and *spin* takes a whole CPU.

*--idle-close* _TIME_
	Close a link that has carried no ping for this long (60 s). _TIME_ is as in *rds-ping*(1).

*--verbose*
	Print every link event, and each change in the mesh, on stderr, and not only trouble on this host.

*--help*, *--version*
	Print that and exit.

# METRICS

The page has the metrics of *rds-info*(1), and with *--probe* these, which also begin
with *urds\_*. A path has the labels *peer* (as listed), *port* (this host's) and
*peer_port* (once the peer has named it).

probe_up, probe_fault
	Whether a path has had a reply in 3 s; if not, the *cause*, as in *rds-info --mesh*.

probes_sent_total, probes_lost_total
	A path's probes, and those with no reply in 2 s, for whatever reason.

probes_dropped_total
	Those that the network lost while both hosts were prompt, by *direction*.

probe_rtt_seconds, probe_responder_seconds_total
	A histogram of the network's part of the round trips, and the peer's part.

probe_visits_total, probe_visit_probes_total, probe_visit_failed
	Visits, their probes, and up to 16 paths whose last visit got no reply.

probe_wakeups_total, probe_wakeup_delay_seconds_total
	How late *rdsd* wakes to probe, which shows a busy host.

probe_hosts, probe_self_info, probe_reload_failed
	The size of the list, this host's name in it, and whether the last SIGHUP failed.

A path has at most 21 series, and a node has 8 paths for each of up to 16 ports. So
these metrics have at most 168 series for each port, and 23 for the node. A host that
is listed several times has one more for each further name.

# SERVICE

The packages do not enable *rdsd.service*: run *systemctl enable --now rdsd*. For
options, write a line *RDSD_OPTIONS=...* in _/etc/urds/rdsd.conf_, or run
*systemctl edit rdsd* and set *Environment=RDSD_OPTIONS=...* under [Service].
*systemctl reload rdsd* reads the list again; keep that outside /home, and readable by
all. The unit runs as a user of its own, and stops and restarts with *openibd*.

# EXIT STATUS

The status is 0 after SIGTERM, SIGINT or, without *--probe*, SIGHUP. It is 1 if it
cannot listen or cannot start probing, and 2 for bad usage or a bad list.

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rds-info*(1), *urds*(7)

The pages under docs/ are usually in _/usr/share/doc/urds_.
