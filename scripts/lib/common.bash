# Sourced by every script: where things are, and the one installer.

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../..")
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
PATH=$PATH:/usr/sbin:/sbin

declare -gA PACKAGES=(
    [build]="gcc make libc6-dev libibverbs-dev librdmacm-dev liburcu-dev libjson-c-dev ibverbs-providers scdoc"
    [deb]="build-essential debhelper"
    [rpm]="rpm"
    [abi]="abigail-tools"
    [package]="git g++ clang pkgconf lintian man-db systemd gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
    [demo]="iproute2"
    [lab]="qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers procps"
    [test]="systemd bats jq valgrind libcmocka-dev iproute2 nftables iputils-ping procps ibverbs-utils openmpi-bin slurmctld slurmd slurm-client munge prometheus"
    [lint]="valgrind clang-format clang-tidy shellcheck libcmocka-dev"
    [fuzz]="clang libclang-rt-dev libcmocka-dev"
    [bench]="libcmocka-dev perftest jq ucx-utils sockperf valgrind"
)

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Prints the comment at the top of the running script, and exits with the given status.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0" >&$(($1 ? 2 : 1))
    exit "$1"
}

apt_get() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

# need GROUP...: installs the missing packages of these groups.
need() {
    local group package installed missing=()
    if ! installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 2>/dev/null); then
        for group; do echo "Not Debian, so assuming the like of: ${PACKAGES[$group]}" >&2; done
        return
    fi
    for group; do
        for package in ${PACKAGES[$group]}; do
            [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
        done
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    apt_get update || echo "Going on with the package lists at hand" >&2
    apt_get install -y --no-install-recommends "${missing[@]}" ||
        die "could not install the packages; as root, run: apt-get install ${missing[*]}"
}

# build [MAKE_ARGUMENT...]
build() {
    make -s -C "$ROOT" -j "$(nproc)" "$@"
}
