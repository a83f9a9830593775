# Simulated InfiniBand fabrics, for tests/infiniband and scripts/bench: ibsim, with the real OpenSM.
# A program joins one through ibsim-run, as the node that SIM_HOST names. It then keeps a sysfs of its
# own in the current folder.

OPENSM_ROOT=${XDG_CACHE_HOME:-$HOME/.cache}/urds/ibsim

# fat_tree PODS LEAVES HOSTS SPINES CORES [RATE]: prints the file for ibsim. Each pod has so many
# leaves and spines, and each leaf so many hosts. Each spine has so many cores above it, which is 0
# for two tiers. Hosts are on a leaf's first ports, and every switch has one port to spare.
fat_tree() {
    awk -v pods="$1" -v leaves="$2" -v hosts="$3" -v spines="$4" -v cores="$5" -v rate="${6:-4xHDR}" '
        function node(kind, name, ports, description) {
            printf "\n%s %d \"%s\" # \"%s\"\n", kind, ports, name, description
        }
        function cable(port, name, far_port) {
            printf "[%d] \"%s\"[%d] # lid 0 %s\n", port, name, far_port, rate
        }
        BEGIN {
            for (h = 0; h < pods * leaves * hosts; h++) {
                node("Hca", "node" h, 1, "node" h " mlx5_0")
                cable(1, "leaf" int(h / hosts), h % hosts + 1)
            }
            for (l = 0; l < pods * leaves; l++) {
                node("Switch", "leaf" l, hosts + spines + 1, "leaf" l)
                for (i = 0; i < hosts; i++) cable(i + 1, "node" (l * hosts + i), 1)
                for (i = 0; i < spines; i++) cable(hosts + i + 1, "spine" (int(l / leaves) * spines + i), l % leaves + 1)
            }
            for (s = 0; s < pods * spines; s++) {
                node("Switch", "spine" s, leaves + cores + 1, "spine" s)
                for (i = 0; i < leaves; i++) cable(i + 1, "leaf" (int(s / spines) * leaves + i), hosts + s % spines + 1)
                for (i = 0; i < cores; i++) cable(leaves + i + 1, "core" (s % spines * cores + i), int(s / spines) + 1)
            }
            for (c = 0; c < spines * cores; c++) {
                node("Switch", "core" c, pods + 1, "core" c)
                for (i = 0; i < pods; i++) cable(i + 1, "spine" (i * spines + int(c / cores)), leaves + c % cores + 1)
            }
        }'
}

# shellcheck disable=SC2034 # for those who source this
IBSIM=(ibsim -s -N 2048 -S 512 -P 16384)

# opensm_command FOLDER: sets OPENSM to a command that keeps all its files there. It sweeps once, and
# then only on SIGHUP, so a planted fault stays as it is.
# shellcheck disable=SC2034
opensm_command() {
    mkdir -p "$1"
    printf '%s\n' 'sweep_interval 0' 'sweep_on_trap FALSE' 'force_log_flush TRUE' >"$1/opensm.conf"
    OPENSM=(env "LD_LIBRARY_PATH=$OPENSM_ROOT/usr/lib/$(uname -m)-linux-gnu" "OSM_CACHE_DIR=$1" "OSM_TMP_DIR=$1"
        ibsim-run "$OPENSM_ROOT/usr/sbin/opensm" -F "$1/opensm.conf" -f "$1/opensm.log")
}
