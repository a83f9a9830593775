rds-stress(1)

# NAME

rds-stress - load two hosts or a cluster over RDS, and give a verdict

# SYNOPSIS

*rds-stress* [*-r* _addr_] [*-p* _port_] [*--serve*]++
*rds-stress* *-s* _addr_ [_options_]++
*rds-stress* *--local* [_options_]++
*rds-stress* *--hosts* _file_ [*--pattern* _name_] [_options_]++
*rds-stress* *--report* _log_... [*--html* _file_] [*--baseline* _log_...]++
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

Time is measured from when all links are up. The run ends after *-T* or
*--duration*, or when either side gets SIGINT, SIGTERM or SIGHUP. Both sides
then account for the messages in flight, and reach the same verdict. A run that is
stopped before its planned length fails; one with no length can be stopped at any
time. If its output is still blocked 3 s after a signal, it dies of the signal.

Into a pipe it prints only the lines that the stock rds-stress of rds-tools
prints, and a good run writes nothing on stderr. On a terminal, or with *--details*, it adds
the path, outages, percentiles, bandwidth, the RDMA port and the verdict.

# OPTIONS

An integer is decimal, 0x hex or 0 octal, and may end in *k*, *m* or *g* (powers
of 1024). A _TIME_ is a number of seconds, or has a unit: *us*, *ms*, *s*, *m*,
*h* or *d*. So *-T 1m* is 1048576 seconds, and *--duration 1m* is a minute.

## Roles

*-s*, *--send-addr* _addr_
	Be the active side, and connect to the passive side at _addr_.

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
	it *--max-outage* to limit how long a caller that has died can keep it busy.

*--connect-retries* _n_
	If the passive side cannot be reached, try up to _n_ more times, a second
	apart.

## The load

Give these to the active side. They apply to both sides. Defaults are in
parentheses.

*-t*, *--tasks* _n_
	Processes on each side, up to 512 (1).

*-d*, *--depth* _n_
	Open requests for each pair of tasks, up to 65535 (1).

*-q*, *--req-bytes* _n_; *-a*, *--ack-bytes* _n_
	The size of a request (1024) and of an ack (the smallest possible). A message
	has at least 63 bytes, or 96 over IPv6, and at most 4 MiB. A run is refused if its messages in flight would need
	more than 8 GiB a side, or half of either host's memory.

*-T*, *--time* _seconds_
	The length of the run. With 0, the default, it lasts until a signal or the
	first damaged message.

*--duration* _TIME_
	The length of a soak. It is like *-T*, but also implies *--max-reconnects 0*.

*-v*, *--verify*
	Give every message a payload of its own, and check it. Headers are always
	checked.

*-o*, *--one-way*
	Only the active side sends requests.

*--rate* _n_
	Send at most this many requests a second from each side.

*--pack*
	Put several waiting messages in one frame. The fabric then sees fewer and
	larger packets.

*--sweep* size=_list_|depth=_list_
	Make one run for each request size or depth, and print one table. A _list_
	has numbers and ranges, up to 64 steps in all; a range doubles, so
	*size=64-256,1000* is 64, 128, 256 and 1000. Each run lasts 1 s, or *-T* or
	*--duration*. The passive side needs no option, and waits 30 s for each next
	run. The sweep ends and fails at the first run that fails, or at a signal.

*-Q*, *--tos* _n_
	The type of service, 0 to 255. For InfiniBand see docs/reference/adapters.md.

*--transport* auto|verbs|shm|tcp|kernel
	The default is *RDS_TRANSPORT*, or else *auto*, which *urds*(7) defines.

*--async*
	Ask for a notice of how each send ended, and fail unless it was acknowledged.
	It has no effect on the kernel transport.

*--always-bursty*, *--sync-always-bursty*
	A task sends _depth_ requests to every remote task, reading only if it cannot
	send, and then waits for all their acks. With the second option, the tasks of
	a side begin each burst together.

## Clusters

Give every node the same command, with srun, mpirun or pdsh. Any of these
options makes it a cluster run, which docs/user/cluster.md describes.
The options for
the load, remote memory and limits hold for each node, but the defaults are
*-q 64k -d 8 --max-reconnects 0*, and with no *-T* or *--duration* the pattern
runs once. In the name of the *--log*, *%h* stands for the node's name in the list.

*--hosts* _file_
	The nodes, from 2 to 4096, as in docs/reference/hosts.md. Under Slurm the default is
	the allocation.

*--pattern* pairs|quick|one-to-one|one-to-all|all-to-one|all-to-all|ring
	Who sends requests to whom. The default, pairs, tests all pairs in rounds of
	simultaneous ones. With quick, each node meets five others, which finds a bad
	node or uplink but not a fault of one pair.

*--rank* _n_
	This node's place in the list, from 0. It is needed only where neither the
	launcher nor the node's address tells.

*--under-load*
	Probe the latency under the pattern too, and compare it with the quiet fabric's.

*--all-ports*
	Repeat the test on each subnet that the nodes' RDMA ports share.

*--together*
	As *--all-ports*, but load all those subnets at once, so that ports which share
	a slot or memory must share it. *--rate* then holds for each port, and each
	subnet's tasks take the next *-t* CPUs of *--cpus*.

*--round-time* _TIME_
	How long the load of one round or follow-up lasts (1 s; 0.5 s with quick).

*--join-timeout* _TIME_
	Begin without the missing nodes once no new node has joined for this long
	(60 s).

*--outlier-latency* _factor_, *--outlier-bandwidth* _percent_
	A pair is an outlier, and is tested further, if it takes more than this times the latency of typical
	pairs (2.1), or has less than this share of the best pairs' bandwidth (93). Both
	are widened if good pairs miss them too.

*--max-loss* _percent_
	The share of its packets that a node or path may lose or send again (0.1). If
	this is not given, loss that is the same everywhere may reach 1%.

*--retests* _n_
	The fewest further bad tests that confirm a fault, up to
	20 (2). With 0 there are no follow-ups, and every outlier fails the run.

## Remote memory

Give these to the active side too. With *-D* each request offers a region,
and the responder READs or WRITEs it along with its ack. Over shm and tcp the
library copies the data instead. With *-v* the side that gets the data checks it.

*-D*, *--rdma-bytes* _n_; *-I*, *--rdma-buffers* _n_
	The size of a buffer, and the number of buffers in a transfer, up to 512 (1). A
	transfer is at most 1 GiB, or 1 MiB with kernel RDS.

	Each task registers 2 x _tasks_ x _depth_ times the size of a transfer before
	the run, or half as much with *-o*. Over verbs this is locked memory. A run
	that cannot register all of it is refused.

*-M*, *--rdma-mode* 0|1|2
	With 0, alternate READs and WRITEs. With 1, only READ. With 2, only WRITE.

*--rdma-use-once* 0|1, *--rdma-cache-mrs* 0|1
	By default a region is released and registered again at each ack. With
	*--rdma-use-once 1*, its key is invalidated when it is first used. With
	*--rdma-cache-mrs 1*, which needs *--rdma-use-get-mr 1*, one key serves the
	whole run.

*--rdma-use-get-mr* 0|1
	Also put the region's key in the request's header, once the region has one.

*--rdma-use-fence* 0|1
	With 0, a READ is sent with an empty message, and the ack follows when the
	READ has completed. This cannot be combined with *--async*.

*--rdma-alignment* _n_
	The offset of each region in its page, up to a page.

## Kernel and stock peers

*--peer kernel*
	The other side uses kernel RDS, and this host has none. Give the option on
	this host, whether it is active or passive. *--transport* then picks RC (verbs)
	or TCP. To run more than one task, start *rdsd --gateway* here. Read
	docs/user/kernel-peers.md first.

A stock rds-stress is recognised in either role, and needs no option on a host
with kernel RDS. It sends no totals, so the verdict covers only what this side
saw:

- The run keeps stock's timetable: 2 s of waiting, 2 s of traffic that the
  figures leave out, the run, and 1 s of waiting.
- Requests that are still open when the run stops do not count as lost. So a
  loss is found only if a later message arrives, or if the run stalls for longer
  than *--max-outage*.
- The run fails if the stock side leaves before its time is up, or if a pair of
  tasks exchanged nothing. A stock active side with no *-T* may leave at any
  time, even if it does so because it has found a fault: check its status too.
- With *-v*, payloads have stock's one pattern, and only the first of the *-I*
  buffers is checked, since stock fills no other.
- *--disable-inq* and the bursty modes need stock 2.3.9 or later. Our own
  options hold for this side only, and *--sweep* is refused.

## Limits

These may be given to either side. Except for *--min-bandwidth*, the stricter one
holds for both.

*--max-outage* _TIME_
	Fail if a remote task leaves requests unanswered, or a process does not run,
	for longer than this (10 s). A side that is blocked on its output counts as not
	running. The control connection is redialled, so an outage of it that is
	shorter than this fails nothing.

*--max-reconnects* _n_
	Fail if more links break than this. Breaks by *--reset* do not count. A run
	with this limit also fails if its RDMA port degrades or counts errors:
	docs/user/soak.md lists them.

*--min-rate* _n_
	Fail if a side that sends requests gets fewer than _n_ answered a second.

*--min-bandwidth* _RATE_
	Fail if a port moves less than this in a direction that the run loads. A
	_RATE_ is in bits (*180Gb/s*), in bytes (*22GB/s*), or a share of the RDMA
	port's rate (*90%*). One that could be either, such as *180G* or *180gbps*, is
	refused, and so is a share where the rate is unknown, as over tcp and shm.
	Only the bytes of messages and transfers count, so no port reaches 100%, and
	it takes a load such as *-q 64k -d 8* to fill one. Between two hosts it applies only
	to the side that was given it. For clusters see docs/user/cluster.md.

*--max-p99* _TIME_
	Fail if the 99th percentile of either side's round trips is longer.

With *--max-outage* or *--max-reconnects*, outages go to stderr unless
*--details* or *--json* shows them.

## Output

*-z*, *--report-summary*
	Leave out the row that is printed each second, on both sides.

*--details*, *--json*, *--log* _file_
	*--details* adds our own lines to the stock ones. *--json* prints JSON Lines
	instead of text, and *--log* appends them to a file. docs/reference/json.md
	describes them. A line that cannot be written fails the run. If the log is a
	pipe, the run waits for its reader; after a signal, it waits only 2 s.

*--interval* _TIME_
	The time between this side's JSON records of the rate, from 10 ms (1 s). They
	are then written even with *-z*. Rows of text still come each second.

*-c*, *--report-cpu*
	Measure CPU use, as the time that an idle-priority spinner on each CPU
	does not get. The spinners may slow programs in other cgroups or autogroups.

*--show-params*, *--show-perfdata*
	*--show-params* prints the options first. *--show-perfdata* prints the rows of
	both sides as CSV lines that begin with *::*. They include CPU use and the
	RDS counters of the transport in use.

*--show-histogram*, *--show-outliers* _usec_
	*--show-histogram* prints a histogram of the round trips, by powers of two. Its
	edges are accurate to 1%.
	*--show-outliers* reports each round trip longer than _usec_ on stderr.

*-V*, *--trace*
	Report each stage and link event on stderr, on both sides.

*-R*, *--rtprio*
	Run the parent process of each side, which does the reporting, at real-time
	priority.

## Saved logs

*--report* _log_...
	Print what the logs say, and exit 0 only if every run in them passed. *-* is
	standard input. This mode takes only *--min-rate*, *--min-bandwidth*,
	*--max-p99*, *--json* and the next three options. See docs/user/soak.md.

*--html* _file_
	Write the report as one self-contained page.

*--baseline* _log_...
	Compare the latest run with the latest in these logs, and lead with what got
	worse. Every name up to the next option is the baseline's; if the run has no
	other logs, only the first is.

*--max-regression* _percent_
	Fail if a rate or a median round trip, of the run or of one node, is worse
	than the baseline's by more than this, or if the two runs cannot be compared.
	Without it the baseline does not change the verdict.

## Others

*--device* _dev_[:_port_], *--wait* auto|spin|sleep
	*--device* names the RDMA device that this side's address must belong to.
	*--wait* sets how this side's tasks wait for messages.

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
	it.

	If there is no such run, it resets kernel RDS's connection to that address, as
	the stock tool does, unless *--transport* names verbs, shm or tcp. That takes
	root and Oracle's kernel; on any other it fails. If there is nothing to reset,
	it says so and exits 0.

*--cancel-sent-to*
	After a signal, or if their parent dies, tasks cancel their sends to each
	remote task and print how long that took.

*--abort-after* _seconds_
	Kill the parent process with SIGALRM this long into the run.

*--use-cong-monitor* 0|1, *--disable-inq*, *--rdma-key-o-meter*, *--rdma-use-notify* 0|1
	These are accepted but have no effect here. All but the last are passed on
	to a stock peer.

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
	The run failed or could not start, and stderr has the reasons: a message was
	lost, duplicated, reordered or corrupt; a transfer failed; a task or the peer
	died or stalled; nothing moved; the run was stopped early; a limit was missed; a
	port failed a soak; a log could not be written or read; or the peer never
	confirmed the verdict. A bad value for a stock option gives 1 too.

*2*
	Any other bad usage.

# SEE ALSO

*rds-ping*(1), *rds-info*(1), *rdsd*(8), *urds*(7)

docs/reference/compatibility.md lists the differences from the stock tool.
