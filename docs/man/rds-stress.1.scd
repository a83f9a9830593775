rds-stress(1)

# NAME

rds-stress - load the RDS path between two hosts, and say whether it held

# SYNOPSIS

*rds-stress* [*-r* _addr_] [*-p* _port_] [*--serve*]++
*rds-stress* *-s* _addr_ [_options_]++
*rds-stress* *--local* [_options_]++
*rds-stress* *--hosts* _file_ [*--pattern* _name_] [_options_]++
*rds-stress* *--report* _log_... [*--html* _file_] [*--baseline* _log_]++
*rds-stress* *--reset* *-s* _addr_ [*-r* _addr_] [*-p* _port_] [*-Q* _tos_]

# DESCRIPTION

The passive side, started without *-s*, waits for one run. The active side
connects to it over TCP and dictates the run. Each side starts _tasks_
processes. Every task keeps _depth_ requests open with every remote task, and
answers each request with an ack.

```
node2$ rds-stress
node1$ rds-stress -s node2 -t 4 -d 8 -v -T 60
```

Time is measured from when all links are up. The run ends after *-T*, or at
SIGINT, SIGTERM or SIGHUP on either side. Both sides then drain, compare their
totals and reach the same verdict. If the output pipe is still full 3 s after
the signal, the process dies of it.

Into a pipe it prints the lines of the stock rds-stress and no others, and a
good run writes nothing on stderr. On a terminal, or with *--details*, it adds
the path, each outage, percentiles, the slowest and fastest task, the RDMA port
and the verdict. A terminal also shows the progress and the time left.

# OPTIONS

An integer is decimal, 0x hex or 0 octal, and may end in *k*, *m* or *g* (powers
of 1024). A _TIME_ is a number of seconds, or has a unit: *us*, *ms*, *s*, *m*,
*h* or *d*. So *-T 1m* is 1048576 seconds, and *--duration 1m* is a minute.

## Roles

*-s*, *--send-addr* _addr_
	Be the active side, against this host.

*-r*, *--recv-addr* _addr_
	This side's address. Without it the passive side listens on 0.0.0.0, so
	IPv6 needs it. The passive side sends only to the address that connected.

*-p*, *--port* _port_
	The control port, the same on both sides (4000). Task _i_ uses _port_+1+_i_.
	If the sides share an address, the active side's tasks use the next ports.

*--local*
	Run both sides here: on 127.0.0.1, or on the addresses of *-s* and *-r*.

*--serve*
	Be the passive side for one run after another, until a signal. A caller
	that comes during a run is refused. Nothing authenticates callers. Give
	it *--max-outage* to bound how long a dead one can keep it busy.

*--connect-retries* _n_
	Try again each second while the passive side cannot be reached.

## The load

These are given to the active side, and hold for both.

*-t*, *--tasks* _n_
	Processes on each side, up to 512 (1).

*-d*, *--depth* _n_
	Open requests for each pair of tasks, up to 65535 (1).

*-q*, *--req-bytes* _n_; *-a*, *--ack-bytes* _n_
	The sizes of a request (1024) and an ack (the least), from 63 bytes, or 96
	over IPv6, to 4 MiB. A run is refused if its messages in flight would need
	more than 8 GiB a side, or half of either host's memory.

*-T*, *--time* _seconds_
	The length of the run. With 0, the default, it lasts until a signal or the
	first damaged message.

*--duration* _TIME_
	The same for a soak: it implies *--max-reconnects 0*.

*-v*, *--verify*
	Give every message a payload of its own, and check it. Headers are always
	checked.

*-o*, *--one-way*
	Only the active side sends requests.

*--rate* _n_
	At most this many requests a second from each side.

*--pack*
	Put several waiting messages in one frame. The fabric then sees fewer and
	larger packets, so the result says that it was on.

*--sweep* size=_list_|depth=_list_
	Make one run for each request size or depth, and print one table. A _list_
	has numbers and ranges, up to 64 steps in all; a range doubles, so
	*size=64-256,1000* is 64, 128, 256 and 1000. Each run lasts 1 s, or *-T* or
	*--duration*. The passive side needs no option: it stays for the whole
	sweep, and waits 30 s for each next run. The sweep ends and fails at the
	first run that fails, or at a signal before its last run.

*-Q*, *--tos* _n_
	The type of service, 0 to 255.

*--transport* auto|verbs|shm|tcp|kernel
	The default is *RDS_TRANSPORT*, else auto. For the address of an RDMA device
	that is kernel if rds_rdma is loaded here, else verbs. For another address it
	is shm to this host, else kernel if rds_tcp is loaded.

*--async*
	Ask for a notice of how each send ended, and fail unless it was acknowledged.
	The library repeats what a link drops, so nothing is sent again. On the
	kernel transport it changes nothing, as mainline has no such notices.

*--always-bursty*, *--sync-always-bursty*
	A task sends _depth_ requests to every remote task, reading only if it cannot
	send, and then waits for all their acks. With the second, the tasks of a side
	begin each burst together.

## Clusters

Give every node the same command, with srun, mpirun or pdsh. Any of these
options makes it a cluster run, which docs/user/cluster.md describes. The lowest rank
alive prints the result, and every rank exits with the verdict. The options for
the load, remote memory and limits hold for each node, but the defaults are
*-q 64k -d 8 --max-reconnects 0*, and with no *-T* or *--duration* the pattern
runs once. In the name of the *--log*, *%h* stands for the node's name in the list.

*--hosts* _file_
	The nodes, from 2 to 4096, as in docs/reference/hosts.md. Under Slurm the default is
	the allocation.

*--pattern* pairs|one-to-one|one-to-all|all-to-one|all-to-all|ring
	Who sends requests to whom. The default, pairs, tests all pairs in rounds of
	simultaneous ones, and is the best at telling which node is at fault.

*--rank* _n_
	This node's place in the list, from 0. It is needed only where neither the
	launcher nor the node's address tells.

*--under-load*
	Probe the latency under the pattern too, and compare it with the quiet fabric's.

*--all-ports*
	Repeat the test on each subnet that the nodes' RDMA ports share. The result
	always lists the ports that were left untested.

*--round-time* _TIME_
	How long the load of one round or retest lasts (1 s).

*--join-timeout* _TIME_
	Begin without the missing nodes once none has appeared for this long (60 s).

*--outlier-latency* _factor_, *--outlier-bandwidth* _percent_
	A pair is an outlier if it takes more than this times the latency of the best
	pairs (2.1), or has less than this share of their bandwidth (93). Both are
	widened by the noise that retests show.

*--retests* _n_
	How many more tests an outlier gets before it fails the run, up to 20 (2).

## Remote memory

These too are given to the active side. With *-D* each request offers a region,
and the responder READs or WRITEs it along with its ack. Over shm and tcp the
library copies; kernel RDS has no remote memory over TCP. With *-v* the side
that gets the data checks all of it. Wrong data or a failed transfer fails the
run.

*-D*, *--rdma-bytes* _n_; *-I*, *--rdma-buffers* _n_
	The size of a buffer, and how many one transfer has, up to 512 (1). A
	transfer is at most 1 GiB, or 1 MiB with kernel RDS.

	Each task registers 2 x _tasks_ x _depth_ times that much before the run,
	half of it with *-o*. Over verbs it is locked memory. A run that cannot have
	it all is refused, so no task ever waits for a buffer.

*-M*, *--rdma-mode* 0|1|2
	Alternate (0), only READ (1) or only WRITE (2).

*--rdma-use-once* 0|1, *--rdma-cache-mrs* 0|1
	By default a region is released and registered again at each ack. With the
	first, its key dies at its first use. With the second, which needs
	*--rdma-use-get-mr 1*, one key serves the whole run.

*--rdma-use-get-mr* 0|1
	Put the key in the request's header as well, if there is one yet.

*--rdma-use-fence* 0|1
	With 0, a READ goes on an empty message, and the ack follows when it has
	ended. That cannot go with *--async*.

*--rdma-alignment* _n_
	The offset of each region in its page, up to a page.

## Kernel and stock peers

*--peer kernel*
	The other side uses kernel RDS, and this host has none. Give it to this side,
	in either role; *--transport* then picks RC (verbs) or TCP. More than one
	task needs *rdsd --gateway* running here. The kernel will redial this host
	for ever: see docs/user/kernel-peers.md.

A stock rds-stress is recognised in either role, and needs no option on a host
with kernel RDS. It gives no totals, so the verdict covers what this side saw:

- The run keeps stock's timetable: 2 s of waiting, 2 s of traffic that the
  figures leave out, the run, and 1 s of waiting.
- Requests that are open at the stop are not lost. So a loss shows only by a
  later message, or by a stall past *--max-outage*.
- The run fails if the stock side leaves before its time is up, or if a pair of
  tasks exchanged nothing. A stock active side with no *-T* may leave at any
  time, even if it does so because it has found a fault: check its status too.
- With *-v*, payloads have stock's one pattern, and only the first of the *-I*
  buffers is checked, since stock fills no other.
- *--disable-inq* and the bursty modes need stock 2.3.9 or later. Our own
  options hold for this side only, and *--sweep* is refused.

## Limits

These may be given to either side. The stricter one holds for both.

*--max-outage* _TIME_
	Fail if a remote task leaves requests unanswered, or a process does not run,
	for longer (10 s). A parent that is blocked on its output does not run.

*--max-reconnects* _n_
	Fail if more links break than this. Breaks by *--reset* do not count. A run
	with this limit also fails if its RDMA port degrades or counts errors:
	docs/user/soak.md lists them.

*--min-rate* _n_
	Fail if a side that sends requests has fewer answered a second.

*--max-p99* _TIME_
	Fail if the 99th percentile of either side's round trips is longer.

With *--max-outage* or *--max-reconnects*, outages go to stderr unless
*--details* or *--json* shows them.

## Output

*-z*, *--report-summary*
	Print no row each second, on either side.

*--details*, *--json*, *--log* _file_
	Add our own lines; print JSON Lines instead; append JSON Lines to a file.
	docs/reference/json.md describes them. A line that cannot be written fails the run.

*--interval* _TIME_
	The time between this side's JSON records of the rate, from 10 ms (1 s). They
	are then written even with *-z*. Rows of text still come each second.

*-c*, *--report-cpu*
	Measure CPU use, as the time that an idle-priority spinner on each CPU
	does not get. The spinners give way fully only within their own cgroup or
	autogroup, so they may slow programs in others.

*--show-params*, *--show-perfdata*
	Print the options first; print rows on both sides as CSV that begins with
	*::*, with CPU use and the host's RDS counters: the kernel's on the kernel
	transport, else the library's.

*--show-histogram*, *--show-outliers* _usec_
	Print the round trips by powers of two, with edges good to 1% and more than
	16 rows if needed; report each longer one on stderr.

*-V*, *--trace*
	Report each stage and link event on stderr, on both sides.

*-R*, *--rtprio*
	Run both parents, which report, at real-time priority.

## Saved logs

*--report* _log_...
	Print what the logs say, and exit 0 only if every run in them passed. A run
	with no summary has not. *-* is standard input. It takes *--min-rate*,
	*--max-p99*, *--json* and the next two, and no other option. See docs/user/soak.md.

*--html* _file_
	Write one self-contained page: the suspects, node-by-node heat maps, rate and
	round trips over time with the outages, and their distribution.

*--baseline* _log_
	Compare the latest run with the latest in this log. It may be repeated, for
	the logs of several nodes, and does not change the verdict.

## Others

*--device* _dev_[:_port_], *--wait* auto|spin|sleep
	The RDMA device that this side's address must belong to; how its tasks wait.

*--cpus* _list_
	Pin this side's tasks to these CPUs, such as *0,2,8-11*: one each, in order,
	starting again when the list runs out. With *--local* the active and the
	passive side's tasks take them in turn. With or without it, *--details* says
	when tasks can run on another NUMA node than the RDMA device, and which
	CPUs to use.

*--reset*
	Break the links of the runs on this host that go to the *-s* address with
	the *-Q* type of service, and exit. *-r* and *-p* narrow the choice. The
	links reconnect and lose nothing. Only a run's own user or root may reset
	it. With no such run, it says so and exits 0. It fails where the run is on a
	kernel that cannot reset a link, as mainline cannot.

*--cancel-sent-to*
	After a signal, or if their parent dies, tasks cancel their sends to each
	remote task and print how long that took.

*--abort-after* _seconds_
	The parent dies of SIGALRM in mid-run.

*--use-cong-monitor* 0|1, *--disable-inq*, *--rdma-key-o-meter*, *--rdma-use-notify* 0|1
	Accepted, and change nothing here. All but the last reach a stock peer.

# COLUMNS

*tsks*
	Tasks on this side.

*tx/s*, *rx/s*
	Requests sent and received a second. Acks are not counted.

*tx+rx K/s*
	KiB a second of requests and acks, in both directions.

*mbi K/s*, *mbo K/s*
	KiB a second that READs and WRITEs move into and out of this side's memory.

*tx us/c*
	Mean microseconds to fill and send a request, from a sample.

*rtt us*
	Mean round trip. Tasks read the clock once for each batch of up to 64
	messages, so it includes the time to handle a batch.

*cpu %*
	Use of all the CPUs that the tool may run on, by any program and by the
	kernel, or -1.00 without *-c*.

The *(average)* row is left out after a damaged message, a stall or a death.

# EXIT STATUS

*0*
	The run passed.

*1*
	A message was lost, duplicated, reordered or corrupt; a transfer failed or
	its data was wrong; a task or the peer
	died or stalled; nothing moved; a limit was missed; a port degraded or counted
	errors in a soak; a log could not be written or read; the peer never confirmed
	the verdict; or the run could not start. As in the stock tool, this includes
	a bad value for a stock option. The reasons are on stderr.

*2*
	Any other bad usage.

# DIFFERENCES FROM STOCK

docs/reference/compatibility.md lists them all. Those that scripts may notice: a run that
stalls, moves nothing, loses its peer or has wrong RDMA data exits 1; a signal
prints the summary; between two of our own there is no pause and no burn-in; and
*mbi* and *mbo* count all *-I* buffers.

# SEE ALSO

*rds-ping*(1), *rds-info*(1), *rdsd*(8)
