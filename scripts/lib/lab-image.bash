# What a lab guest boots: Debian's kernel, unpacked into a cache but never installed, and an
# initramfs that mounts the host's files.

KERNEL=${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/urds-lab}
BOOT_MODULES=(virtio_pci 9pnet_virtio 9p overlay virtio_console virtio_net crc32_generic rdma_rxe
    rdma_ucm ib_uverbs sch_netem)

download_kernel_package() {
    local package
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2; exit}')
    [[ $package ]] && apt-get download -qq -o APT::Sandbox::User=root "$package"
}

fetch_kernel() (
    echo "Fetching Debian's kernel into $KERNEL" >&2
    mkdir -p "${KERNEL%/*}"
    work=$(mktemp -d "$KERNEL.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    download_kernel_package || { apt_get update && download_kernel_package; } ||
        die "could not download the package that linux-image-amd64 depends on"
    dpkg-deb -x ./*.deb .
    rm ./*.deb
    [[ -d lib ]] || ln -s usr/lib lib
    depmod -b . "$(ls lib/modules)"
    cp boot/vmlinuz-* vmlinuz
    mv -T "$work" "$KERNEL" || [[ -d $KERNEL ]] # Another lab may have been first.
)

# make_initramfs FOLDER: writes FOLDER/initramfs.
make_initramfs() {
    local tree=$1/initramfs.tree module number=100
    [[ -d $KERNEL ]] || fetch_kernel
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
