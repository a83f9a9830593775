urds_kernel_visit(3)

# NAME

urds_kernel_visit - read the tables of kernel RDS

# SYNOPSIS

; synopsis

# DESCRIPTION

Endpoints of the kernel transport appear in these tables. They do not appear in
a snapshot from *urds_snapshot_take*(3).

; header urds_kernel_visit urds_kernel_visitor urds_kernel_table
; header urds_kernel_row urds_kernel_rdma urds_kernel_connection

# SEE ALSO

*urds*(7), *urds_snapshot_take*(3), *rds-info*(1), *rds*(7)
