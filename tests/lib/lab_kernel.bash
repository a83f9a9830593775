# A lab for kernel peers. Node 2 has kernel RDS. Link 1 has no RDMA device, so kernels and gateways
# use RC on link 0 and TCP on link 1. Load it after lab.

# load_kernel_rds NODE: an ordinary user's sockets may have the buffers for messages of 1 MiB.
load_kernel_rds() {
    on "$1" 'modprobe rds_rdma && modprobe rds_tcp &&
        echo 33554432 | tee /proc/sys/net/core/wmem_max >/proc/sys/net/core/rmem_max'
}

setup_file() {
    lab up -l 2
    on 1 rdma link delete rxe1
    on 2 rdma link delete rxe1
    load_kernel_rds 2
}
