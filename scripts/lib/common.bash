# Sourced by every script: where things are, and the one installer.

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../..")
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
PATH=$PATH:/usr/sbin:/sbin
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/urds

declare -gA PACKAGES=(
    [build]="gcc make libc6-dev libibverbs-dev librdmacm-dev liburcu-dev libjson-c-dev ibverbs-providers scdoc
        libibnetdisc-dev libibmad-dev libibumad-dev libmicrohttpd-dev"
    [deb]="build-essential debhelper pkgconf libopenmpi-dev libmpich-dev"
    [rpm]="rpm"
    [abi]="abigail-tools"
    [package]="git g++ clang pkgconf lintian man-db systemd gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
    [demo]="iproute2"
    [lab]="qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers procps nftables"
    [guest]="systemd openssh-client libwrap0"
    [mpi]="pkgconf libopenmpi-dev libmpich-dev gfortran"
    [release]="git"
    [preload]="qperf libpython3.11-testsuite"
    [test]="bats jq valgrind libcmocka-dev iproute2 iputils-ping nftables procps ibverbs-utils openmpi-bin
        curl libhwloc15 libmunge2"
    [lint]="valgrind clang-format clang-tidy shellcheck libcmocka-dev"
    [fuzz]="clang libclang-rt-dev libcmocka-dev"
    [bench]="libcmocka-dev perftest qperf jq"
    [bench_host]="ucx-utils sockperf valgrind curl iproute2 nftables"
    [ibsim]="ibsim-utils infiniband-diags libwrap0"
    [ssh]="openssh-client iproute2"
)

# Installing these would start a service, so each is only unpacked, in $CACHE/GROUP.
declare -gA UNPACKED=(
    [test]="prometheus munge slurmctld slurmd slurm-client slurm-wlm-basic-plugins"
    [guest]="openssh-server"
    [ibsim]="opensm libopensm9 libosmcomp5 libosmvendor5"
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

# unpack FOLDER PACKAGE...: downloads the packages and unpacks them there, and runs none of their scripts.
unpack() (
    mkdir -p "$1" && cd "$1" || exit
    download=(apt-get download -qq -o APT::Sandbox::User=root "${@:2}")
    "${download[@]}" || { apt_get update; "${download[@]}"; } || die "could not download ${*:2}"
    for package in *.deb; do dpkg-deb -x "$package" . && rm "$package" || exit; done
)

# cached FOLDER RECIPE COMMAND...: runs the command to fill the folder, unless the same recipe did so before.
# One lock serves all the folders, since two runs of apt-get update cannot overlap.
cached() (
    ! grep -qsxFe "$2" "$1/.recipe" || exit 0
    mkdir -p "${1%/*}"
    exec 9>"${1%/*}/lock"
    flock 9
    ! grep -qsxFe "$2" "$1/.recipe" || exit 0
    rm -rf "$1"
    "${@:3}" && echo "$2" >"$1/.recipe"
)

# need GROUP...: installs the missing packages of these groups, and unpacks those with a service.
need() {
    local group unpacked
    install_missing "$@"
    command -v apt-get >/dev/null || return 0
    for group; do
        read -ra unpacked <<<"${UNPACKED[$group]-}"
        ((${#unpacked[@]} == 0)) || cached "$CACHE/$group" "${unpacked[*]}" unpack "$CACHE/$group" "${unpacked[@]}"
    done
}

install_missing() {
    local group package installed missing=()
    if ! installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 2>/dev/null); then
        for group; do echo "Not Debian, so assuming the like of: ${PACKAGES[$group]}" >&2; done
        return
    fi
    for package in $(for group; do echo "${PACKAGES[$group]}"; done | tr ' ' '\n' | sort -u); do
        [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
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
