urds_link(3)

# NAME

urds_link, urds_link_capacity, urds_link_state_name, urds_counters,
urds_counter_name - the state of a link, and statistics

# SYNOPSIS

; synopsis

# DESCRIPTION

## Links

; header urds_link urds_link_capacity urds_link_state_name urds_link_info urds_link_state

## Counters

; header urds_counters urds_counter_name urds_counter

# ERRORS

*-EINVAL*
	*urds_link*() was given no peer, or _size_ is not set.

*-EOPNOTSUPP*
	*urds_link_capacity*() needs an endpoint that uses verbs from one address.

*-ENETDOWN*
	*urds_link_capacity*() was called while the endpoint's device was missing.

# SEE ALSO

*urds*(7), *urds_next_event*(3), *urds_snapshot_take*(3), *rds-info*(1)
