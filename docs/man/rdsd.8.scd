rdsd(8)

# NAME

rdsd - answer RDS pings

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

*--transport* auto|verbs|shm|tcp
	Answer on this transport only. The default is *RDS_TRANSPORT*, or else *auto*,
	which means all of them.

*--device* _DEV_[:_PORT_]
	The RDMA device that the address must belong to.

*--wait* auto|spin|sleep
	How to wait for a ping. *auto* spins briefly, and *spin* takes a whole CPU.

*--idle-close* _TIME_
	Close a link that has carried no ping for this long (60 s). _TIME_ is as in *rds-ping*(1).

*--verbose*
	Print every link event on stderr, and not only trouble on this host.

*--help*, *--version*
	Print that and exit.

# SERVICE

The packages do not enable *rdsd.service*: run *systemctl enable --now rdsd*. For
options, run *systemctl edit rdsd* and set *Environment=RDSD_OPTIONS=...*
under [Service]. The unit runs as a user of its own, and stops and restarts with *openibd*.

# EXIT STATUS

The status is 0 after SIGTERM, SIGINT or SIGHUP, 1 if it cannot listen, and 2 for bad usage.

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rds-info*(1), *urds*(7)
