rdsd(8)

# NAME

rdsd - answer RDS pings

# SYNOPSIS

*rdsd* [_options_]

# DESCRIPTION

Kernel RDS answers pings with no program running. In userspace, *rdsd* does: it
echoes each message of up to 1 MiB that arrives at port 18636, which is where
*rds-ping*(1) sends. One *rdsd* serves all users of a network namespace. Without
*--gateway* no other traffic passes through it.

It answers on every local address and RDMA device as they come and go, over
verbs, shm and tcp. It needs no privileges and stays in the foreground. Once it
is listening, it prints one line on stdout that names the transports. If that
line lacks verbs, load the module rdma_ucm and start *rdsd* again.

To measure its own delay for *rds-ping --details*, it reads
_/proc/thread-self/schedstat_, and wakes 100 times a second for a minute after
such a ping.

It authenticates nobody. Whoever can reach the port gets an echo, and can ask for the
names and addresses of the RDMA ports, as *rds-ping --all-ports* does. Use
*--address* and *--transport* to keep it off other networks.

# OPTIONS

*--address* _ADDR_
	Answer on this local address only.

*--gateway*
	Also speak kernel RDS's own protocol, over verbs and tcp: answer the pings
	of kernels, and relay to them for every local program that is run with
	*--peer kernel*. It takes the kernel's ports, 18634 and 16385, so stop it
	before loading rds_rdma or rds_tcp. It leaves out a transport that this host's
	own kernel RDS has. See docs/user/kernel-peers.md.

*--transport* auto|verbs|shm|tcp
	Answer on this transport only. The default is *RDS_TRANSPORT*, else *auto*,
	which means all of them. *kernel* is refused: kernel RDS answers its own pings.

*--device* _DEV_[:_PORT_]
	The RDMA device that the address must belong to.

*--wait* auto|spin|sleep
	How to wait for a ping. *auto* spins briefly while pings come in quick
	succession, then sleeps. *spin* takes a whole CPU, even when idle.

*--idle-close* _TIME_
	Close a link that has carried no ping for this long; 60 s by default. The
	next ping opens a new one. _TIME_ is a number of seconds, or has a unit:
	*ms*, *s*, *m*, *h* or *d*.

*--verbose*
	Print every link event on stderr. Without it, *rdsd* prints only dropped
	replies and trouble on this host, and at most one line in 10 s.

*--help*, *--version*
	Print on stdout, and exit 0.

# SERVICE

The unit *rdsd.service* runs it as a user of its own, with no privileges. The
packages do not enable it: run *systemctl enable --now rdsd*. For options, run
*systemctl edit rdsd* and set *Environment=RDSD_OPTIONS=...* under [Service].

The unit starts after the RDMA drivers. Where *openibd* manages those, stopping or
restarting it does the same to *rdsd*, which would otherwise keep them loaded.

# LIMITS

It serves up to 4096 pingers at once, and holds a little over 2 MiB of replies
for each. If a pinger does not read, further replies to it are dropped, so that the
others are not held up. A message above 1 MiB closes its sender's link.

It raises its soft limits on descriptors and locked memory to the hard ones. Each
pinger over tcp or shm takes a descriptor, and *rdsd* says on stderr when it is
about to run out.

# EXIT STATUS

The status is 0 after SIGTERM, SIGINT or SIGHUP, 1 if it cannot listen, and 2 for
bad usage. If its output is blocked 3 s after such a signal, it dies of the signal.

# SEE ALSO

*rds-ping*(1), *rds-stress*(1), *rds-info*(1), *urds*(7)
