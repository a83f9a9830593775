urds_snapshot_take(3)

# NAME

urds_snapshot_take, urds_snapshot_free, urds_snapshot_counter,
urds_snapshot_endpoint, urds_snapshot_link, urds_snapshot_pair,
urds_snapshot_message, urds_snapshot_history, urds_snapshot_warning - read what
all endpoints publish

# SYNOPSIS

; synopsis

# DESCRIPTION

A snapshot covers the endpoints of all users in this network namespace. Taking one
needs no privileges, never waits for an endpoint, and works when one is stopped or
was killed.

; header urds_snapshot_take urds_snapshot_free urds_snapshot_counter

## Items

Each of these calls returns the item at an index, or NULL past the last one.
Items live as long as the
snapshot, and later versions may add fields at their end. All text is printable
ASCII. Times count from 1970, and are 0 for never.

; header urds_snapshot_endpoint urds_snapshot_link urds_snapshot_pair urds_snapshot_message
; header urds_snapshot_history urds_snapshot_warning

## Types

; header urds_owner urds_endpoint_view urds_link_view urds_pair_view
; header urds_queued_message urds_queue urds_history_view urds_history_kind

# SEE ALSO

*urds*(7), *urds_link*(3), *urds_kernel_visit*(3), *rds-info*(1)
