urds_open(3)

# NAME

urds_open, urds_close, urds_local, urds_serves, urds_set, urds_retire,
urds_transport_for, urds_transport_name, urds_transport_parse - open, change and close
an endpoint

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_open urds_close urds_local urds_serves

## Attributes

; header urds_attr URDS_FRAME_HEADER URDS_MIN_FRAME_SIZE URDS_MAX_FRAME_SIZE
; header URDS_OPEN_PACK URDS_OPEN_NO_PACK URDS_OPEN_KERNEL_PEERS urds_wait_mode URDS_PING_PORT
; header URDS_OPEN_SMALL

## Changes

; header urds_set urds_setting urds_retire

## Transports

; header urds_transport urds_transport_for urds_transport_name urds_transport_parse

# ERRORS

*-EINVAL*
	An attribute is out of range, _size_ is not set, or a variable of *urds*(7)
	has a bad value. Or the address is a wildcard, and the endpoint is for kernel peers.

*-E2BIG*
	The attributes set a field that this version of the library lacks.

*-EADDRNOTAVAIL*
	The address is not one of this host's.

*-EADDRINUSE*
	The port is taken, on one of the endpoint's transports.

*-ENODEV*
	The transport is verbs, and the address belongs to no RDMA device.

*-ENXIO*
	There is no such _device_, or the address does not belong to it.

*-ENETDOWN*
	The address's RDMA port is down, and has no GID for it.

*-ENOMEM*, *-EMFILE*
	The process has reached its limit on locked memory, descriptors or endpoints.

*-EAFNOSUPPORT*, *-EPROTONOSUPPORT*
	The transport is kernel, and the modules for this address are not loaded.

*-EBUSY*
	With *URDS_OPEN_KERNEL_PEERS*: another process has a gateway of its own for the
	address. Run *rdsd --gateway* to share one.

# EXAMPLE

```
struct urds_attr attr = {.size = sizeof(attr)};
struct urds_endpoint *endpoint;

if (urds_addr_resolve(&attr.local, "192.0.2.1", 4000) ||
    urds_open(&endpoint, &attr))
        errx(1, "%s", urds_last_error());
```

# SEE ALSO

*urds*(7), *urds_addr_resolve*(3), *urds_send*(3), *urds_recv*(3)
