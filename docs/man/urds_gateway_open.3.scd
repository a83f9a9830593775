urds_gateway_open(3)

# NAME

urds_gateway_open, urds_gateway_serves, urds_gateway_close - speak kernel RDS's
protocol without its modules

# SYNOPSIS

; synopsis

# DESCRIPTION

A kernel allows one link for each pair of addresses and type of service, so one
process must own that link. A gateway is that owner, and runs on a thread of its
own. It answers the kernel's pings, and relays for every local endpoint that was
opened with *URDS_OPEN_KERNEL_PEERS*. Most programs leave this to *rdsd --gateway*.

Read _docs/user/kernel-peers.md_ before you connect to a kernel.

; header urds_gateway_open urds_gateway_serves urds_gateway_close urds_gateway_attr

# SEE ALSO

*urds*(7), *urds_open*(3), *rdsd*(8)
