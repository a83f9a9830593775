urds-run(1)

# NAME

urds-run - run a program with its RDS sockets on urds

# SYNOPSIS

*urds-run* [_OPTION_...] _PROGRAM_ [_ARGUMENT_...]

# DESCRIPTION

*urds-run* runs _PROGRAM_ with a preloaded library that serves its *AF_RDS* sockets,
and those of the programs that it starts, as *rds*(7) and *rds-rdma*(7) describe
them. It needs no kernel module and no privileges. It raises *ulimit -l* to its hard
limit.

The peers are other programs under *urds-run*, and endpoints of *urds*(7). A ping to
port 0 is answered by *rdsd*(8) on the peer's host.

_docs/user/porting.md_ lists what is lacking and what differs from the kernel.

# OPTIONS

*--transport* auto|verbs|shm|tcp|kernel
	The default is *RDS_TRANSPORT*, or else *auto*. That means verbs for a socket that
	is bound to an RDMA address, even if kernel RDS is loaded, and shm for any other.
	With *kernel* nothing is preloaded. *SO_RDS_TRANSPORT* overrides it for one socket.

*--peer kernel*
	The peers run kernel RDS, and this host does not. Read _docs/user/kernel-peers.md_
	first. Several processes need *rdsd --gateway* to share an address.

*--wait* auto|spin|sleep
	How the program waits. *auto* spins briefly, then sleeps. *spin* can take a whole
	CPU: a program with one thread spins for the first 10 ms of each wait for one
	socket. Its other waits are as with *auto*, and so are those for a socket that is
	in *epoll*(7) or was bound before a fork.

*--help*, *--version*
	Print that and exit.

# DIAGNOSTICS

A call fails with the kernel's error. If the cause is one that the kernel would not
have, such as too little locked memory, a line that begins *urds-run:* gives it on
stderr, once for each socket. *rds-info*(1) shows the links and their history.

# EXIT STATUS

The status is that of _PROGRAM_, or 2 for bad usage, or 127 if there is no such
program. It is 126 if the program cannot be run or preloaded: it or its interpreter
is statically linked, is for another architecture, or would gain privileges.

# ENVIRONMENT

*urds-run* sets *LD_PRELOAD*, *RDS_TRANSPORT*, *URDS_RUN_PEER* and *URDS_RUN_WAIT*.
A program that is started without them, as by *sudo*(8) or *ssh*(1), uses the kernel.

# FILES

_../lib/urds/liburds-preload.so_
	The library, from the folder of *urds-run*.

# EXAMPLE

```
node2$ urds-run qperf
node1$ urds-run qperf node2 rds_lat rds_bw
```

# SEE ALSO

*urds*(7), *rdsd*(8), *rds-info*(1)

The pages under docs/ are usually in _/usr/share/doc/urds_.
