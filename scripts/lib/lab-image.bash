# What a lab guest boots: Debian's kernel, unpacked into a cache but never installed, and an
# initramfs that mounts the host's files.

KERNEL=${LAB_CACHE:-$CACHE}/kernel-${LAB_KERNEL:-default}
BOOT_MODULES=(virtio_pci 9pnet_virtio 9p overlay virtio_console virtio_net crc32_generic rdma_rxe
    rdma_ucm ib_uverbs sch_netem)

# Prints the name of the package with the kernel itself: Debian's default, or the newest of LAB_KERNEL.
kernel_package() {
    if [[ ${LAB_KERNEL-} ]]; then
        apt-cache pkgnames "linux-image-$LAB_KERNEL." | grep -E '[0-9](\+bpo)?-amd64$' | sort -V | tail -n 1
    else
        apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ && !seen++ {print $2}'
    fi | grep .
}

unpack_kernel() {
    local package
    # A kernel's name changes with each update, and Debian soon drops the old one.
    ((EUID != 0)) || apt_get update || echo "Going on with the package lists at hand" >&2
    package=$(kernel_package) ||
        die "apt knows no kernel ${LAB_KERNEL:-for amd64}; Debian 12 has 6.12 in bookworm-security" \
            "and bookworm-backports, so add one of those to apt's sources and run apt-get update"
    echo "Fetching $package into $KERNEL" >&2
    unpack "$KERNEL" "$package" && cd "$KERNEL" && cp boot/vmlinuz-* vmlinuz || return
    [[ -d lib ]] || ln -s usr/lib lib
    depmod -b . "$(ls lib/modules)"
}

fetch_kernel() {
    cached "$KERNEL" kernel unpack_kernel
}

# make_initramfs FOLDER: writes FOLDER/initramfs.
make_initramfs() {
    local tree=$1/initramfs.tree module number=100
    fetch_kernel
    mkdir -p "$tree"/{bin,modules,host,changes,root}
    cp /bin/busybox "$tree/bin"
    cp "$ROOT/scripts/lib/lab-init" "$tree/init"
    printf '%s\n' "$ROOT" "$1" >"$tree/paths"
    modprobe -d "$KERNEL" -S "$(ls "$KERNEL/lib/modules")" --show-depends -a "${BOOT_MODULES[@]}" |
        sed -n 's/^insmod \(.*\.ko[.a-z]*\).*/\1/p' | awk '!seen[$0]++' |
        while read -r module; do
            number=$((number + 1))
            xz -dcf "$module" >"$tree/modules/$number.ko"
        done
    (cd "$tree" && find . | cpio --quiet -o -H newc) >"$1/initramfs"
    rm -r "$tree"
}
