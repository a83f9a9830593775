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

The run ends when its time is up, or when either side gets SIGINT, SIGTERM or SIGHUP.
Both sides then account for every message, and reach the same verdict. A run that is
stopped before its planned length fails.

Into a pipe it prints only the stock tool's lines, and a good run writes nothing on
stderr. On a terminal it adds the path, outages, percentiles, bandwidth and the verdict,
and shows what the run is waiting for: its links, follow-up tests or *--paths*. Into a pipe,
a run with over 256 links says on stderr how many are up, every 5 s until all are.

# OPTIONS

Integers and _TIME_ are as in *rds-ping*(1), so *-T 1m* is 1048576 seconds, and
*--duration 1m* is a minute. Defaults are in parentheses.

## Roles

*-s*, *--send-addr* _addr_
	Be the active side, and connect to _addr_.

*-r*, *--recv-addr* _addr_
	This side's address. Without it a passive side listens on 0.0.0.0, so IPv6 needs it.

*-p*, *--port* _port_
	The control port, the same on both sides (4000). Task _i_ uses _port_+1+_i_. If the
	sides share an address, the active side's tasks take the next ports.
	docs/user/cluster.md has the ports of a cluster run.

*--local*
	Run both sides here: on 127.0.0.1, or on the addresses of *-s* and *-r*.

*--serve*
	Be the passive side for one run after another, and refuse callers during a run.
	*--max-outage* limits how long a dead caller can keep it busy. Nothing authenticates callers.

*--connect-retries* _n_
	Try to reach the passive side up to _n_ more times, a second apart.

## The load

Give these to the active side. They apply to both.

*-t*, *--tasks* _n_
	Processes on each side, up to 512 (1; a cluster run chooses).

*--paired*
	Link task _i_ only to the peer's task _i_, so that a host needs _tasks_ links to
	a peer and not their square. A peer that is the stock tool or urds 0.1 is refused.

*-d*, *--depth* _n_
	Open requests for each pair of tasks, up to 65535 (1).

*-q*, *--req-bytes* _n_; *-a*, *--ack-bytes* _n_
	The size of a request (1024) and of an ack (the smallest): from 63 bytes, or 96
	over IPv6, to 4 MiB. The messages in flight must fit in 8 GiB a side, and in
	half of each host's memory.

*-T*, *--time* _seconds_
	The length of the run, from when all links are up. With 0, the default, it lasts
	until a signal or a damaged message.

*--duration* _TIME_
	Like *-T*, but it implies *--max-reconnects 0*.

*-v*, *--verify*
	Give every message a payload of its own, and check it. Headers are always checked.

*-o*, *--one-way*
	Only the active side sends requests.

*--rate* _n_
	Send at most this many requests a second from each side.

*--pack*
	Put several waiting messages in one frame, which makes fewer and larger packets.

*--paths* _n_
	Also send datagrams over _n_ flows a pair, up to 256, and trace the routers of each.
	Report each path's loss and delay and the links covered, and fail if a path loses
	packets, naming the link. Over tcp it uses the UDP port after *-p*. See docs/user/paths.md.

*--sweep* size=_list_|depth=_list_
	Make a run of 1 s, or of the given length, for each of up to 64 sizes or depths,
	and stop at the first failure. A range doubles, so *size=64-256,1000* is 64, 128,
	256 and 1000.

*-Q*, *--tos* _n_
	The type of service, 0 to 255.

*--transport* auto|verbs|shm|tcp|kernel
	See *urds*(7). The default is *RDS_TRANSPORT*, or else *auto*.

*--async*
	Ask for a notice of each send, and fail unless it was acknowledged. The kernel
	transport ignores it.

*--always-bursty*, *--sync-always-bursty*
	A task sends all its requests, and then waits for all their acks. With the
	second option, a side's tasks begin each burst together.

## Clusters

Any of these options makes a cluster run, which docs/user/cluster.md describes.
The other options then hold for each node, with the defaults
*-q 64k -d 8 --max-reconnects 0*. With no length, the pattern runs once. With no
*-t*, the run takes enough paired tasks for the ports' rate.

*--hosts* _file_
	From 2 to 4096 nodes, in the format of docs/reference/hosts.md. The default is
	Slurm's allocation.

*--pattern* pairs|quick|one-to-one|one-to-all|all-to-one|all-to-all|ring
	Who sends requests to whom (pairs).

*--rank* _n_
	This node's place in the list, from 0.

*--under-load*
	Also report the latency under the load.

*--all-ports*
	Repeat the test on each subnet that the nodes' RDMA ports share.

*--together*
	As *--all-ports*, but load all those subnets at once. *--rate* then holds for
	each port, and each subnet's tasks take the next *-t* CPUs of *--cpus*.

*--topology* _file_
	Test every link between the switches, and name the link or switch at fault. It
	also goes with *--report*. docs/user/topology.md has the formats.

*--round-time* _TIME_
	How long the load of one round lasts (1 s; 0.5 s with quick).

*--join-timeout* _TIME_
	Begin without the missing nodes once none has joined for this long (60 s).

*--outlier-latency* _factor_, *--outlier-bandwidth* _percent_
	Test a pair further if its latency is over _factor_ times the typical one (2.1), or
	its bandwidth is under _percent_ of the best (93). Both limits widen if good pairs
	miss them too.

*--max-loss* _percent_
	The share of its packets that a node or path may lose or send again (0.1, or 1
	for loss that is the same everywhere).

*--retests* _n_
	The fewest further bad tests that confirm a fault, up to 20 (2). With 0, every
	outlier fails the run, and loss is not judged.

## Remote memory

Give these to the active side. With *-D* each request offers a region,
which the responder READs or WRITEs.

*-D*, *--rdma-bytes* _n_; *-I*, *--rdma-buffers* _n_
	The size of a buffer, and the buffers in a transfer, up to 512 (1). A transfer is
	at most 1 GiB, or 1 MiB with kernel RDS. Over verbs each task locks
	2 x _depth_ times that size for each of its links, or half as much with *-o*.

*-M*, *--rdma-mode* 0|1|2
	With 0, alternate READs and WRITEs. With 1, only READ. With 2, only WRITE.

*--rdma-use-once* 0|1, *--rdma-cache-mrs* 0|1
	By default a region is registered again at each ack. The first option invalidates
	its key at first use. The second keeps one key for the whole run, and needs
	*--rdma-use-get-mr 1*.

*--rdma-use-get-mr* 0|1
	Also put the region's key in the request's header.

*--rdma-use-fence* 0|1
	With 0, which excludes *--async*, a READ's ack is sent separately once it completes.

*--rdma-alignment* _n_
	The offset of each region in its page.

## Limits

Give these to either side. The stricter limit holds for both, except that
between two hosts *--min-bandwidth* judges only the side that was given it.

*--max-outage* _TIME_
	Fail if requests go unanswered, or a process is stopped or blocked on its output,
	for longer than this (10 s).

*--max-reconnects* _n_
	Fail if more links break than this, other than by *--reset*, or if a port
	degrades: see docs/user/soak.md.

*--min-rate* _n_
	Fail if a side that sends requests gets fewer than _n_ answered a second.

*--min-bandwidth* _RATE_
	Fail if a port moves less than this in a loaded direction. Give bits (*180Gb/s*),
	bytes (*22GB/s*), or a share of an RDMA port's rate (*90%*). Headers do not count, so
	no port reaches 100%. It takes a load such as *-q 64k -d 8* to fill one.

*--max-p99* _TIME_
	Fail if the 99th percentile of either side's round trips is longer.

## Output

*-z*, *--report-summary*
	Leave out the row of each second.

*--details*
	Print what a terminal gets.

*--json*, *--log* _file_
	Print JSON Lines, or append them to a file: see docs/reference/json.md. In a
	cluster run, *%h* in _file_ is the node's name.

*--interval* _TIME_
	The time between JSON records of the rate, from 10 ms (1 s).

*-c*, *--report-cpu*
	Measure CPU use with idle-priority spinners, which may slow programs in other
	cgroups or autogroups.

*--show-params*, *--show-histogram*
	Print the options, or a histogram of the round trips, with edges accurate to 1%.

*--show-perfdata*
	Print both sides' rows, CPU use and RDS counters as CSV lines that begin with *::*.

*--show-outliers* _usec_
	Report each longer round trip on stderr.

*-V*, *--trace*
	Report each stage and link event on stderr.

*-R*, *--rtprio*
	Run each side's reporting process at real-time priority.

## Saved logs

*--report* _log_...
	Print what the logs say, and exit 0 only if every run passed. *-* is
	standard input. It takes only *--min-rate*, *--min-bandwidth*,
	*--max-p99*, *--topology*, *--json* and the next three options. See docs/user/soak.md.

*--html* _file_
	Write the report as one self-contained page.

*--baseline* _log_...
	Compare the latest run with the latest in these logs. In the form
	*--report --baseline* _old_ _new_..., only the first log is the baseline.

*--max-regression* _percent_
	Fail if the run is worse than the baseline by more than this, or cannot be
	compared with it. Otherwise the baseline does not change the verdict.

## Others

*--peer kernel*
	The other side uses kernel RDS, and this host has none. Several tasks need
	*rdsd --gateway* here. Read docs/user/kernel-peers.md first; it also covers stock peers.

*--device* _dev_[:_port_], *--wait* auto|spin|sleep, *--help*, *--version*
	As in *rds-ping*(1), for this side.

*--cpus* _list_
	Pin this side's tasks to these CPUs in turn, such as *0,2,8-11*. *--details*
	says which CPUs to use if tasks can leave the device's NUMA node. Without it, the
	tasks of a cluster run keep to that node if it has a CPU for each.

*--reset*
	Break the links of your runs on this host (as root, anyone's) that go to *-s*
	with type of service *-Q*. *-r* and *-p* narrow the choice. The links reconnect
	and lose nothing. Cluster runs are not reached.

	With no such run it resets kernel RDS's connection, unless *--transport* names
	verbs, shm or tcp. That needs root and Oracle's kernel. With nothing to reset, it exits 0.

*--cancel-sent-to*
	After a signal or their parent's death, tasks cancel their sends and print how long that took.

*--abort-after* _seconds_
	Kill the parent process with SIGALRM this long into the run.

*--use-cong-monitor* 0|1, *--disable-inq*, *--rdma-key-o-meter*, *--rdma-use-notify* 0|1
	These have no effect here. All but the last are passed on to a stock peer.

# COLUMNS

*tsks*
	Tasks on this side.

*tx/s*, *rx/s*
	Requests sent and received a second.

*tx+rx K/s*
	KiB a second of requests and acks, in both directions.

*mbi K/s*, *mbo K/s*
	KiB a second that READs and WRITEs move into and out of this side.

*tx us/c*
	Mean microseconds to fill and send a request, from a sample.

*rtt us*
	Mean round trip, with the time to handle a batch of up to 64 messages.

*cpu %*
	All use of the CPUs that the tool may run on, or -1.00 without *-c*.

The *(average)* row is left out after a damaged message, a stall or a death.

# EXIT STATUS

*0*
	The run passed.

*1*
	The run failed or could not start, and stderr has the reasons. Besides a missed
	limit, these fail it: a lost, duplicated, reordered or corrupt message; a failed
	transfer; a dead or stalled task or peer; no traffic; and output or a log that
	could not be written or read. A bad value for a stock option gives 1 too.

*2*
	Any other bad usage.

# SEE ALSO

*rds-ping*(1), *rds-info*(1), *rdsd*(8), *urds*(7)

The pages under docs/ are usually in _/usr/share/doc/urds_.
docs/reference/compatibility.md lists the differences from the stock tool.
