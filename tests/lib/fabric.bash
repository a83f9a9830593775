# A made-up Ethernet fabric inside a test's own network namespace. Load it after common and
# cluster. Node N, counted from 0, is a namespace with the address 192.0.2.(N+1), and is rank N.
# Bridges are the switches: each leaf has an uplink to one spine. The ports are shaped, so the
# bandwidth that a run measures does not depend on how busy the processors are.
# shellcheck disable=SC2154,SC2034

CONTROL_PORT=4000
DATA_PORTS=4001-4099
ALL_PORTS=4000-4099
# A load that fills a shaped port and takes little processor time.
SHAPED=(--transport tcp --wait sleep -q 16k -d 4)
# For runs that test the control connection, and so keep the shipped --max-outage.
LIGHT=("${SHAPED[@]}" --pattern all-to-all --rate 50 --interval 100ms)

node_address() {
    echo "192.0.2.$(($1 + 1))"
}

# make_fabric NODES [NODES_PER_LEAF]: every node sends at PORT_RATE (20mbit). Writes $HOSTS.
make_fabric() {
    local node leaf per_leaf=${2:-$1}
    NODES=$1
    for ((node = 0; node < NODES; node++)); do start "net$node" unshare -n sleep 3600; done
    ip link add spine up type bridge
    for ((leaf = 0; leaf * per_leaf < NODES; leaf++)); do add_leaf "$leaf"; done
    for ((node = 0; node < NODES; node++)); do
        wait_until 60 has_own_network "net$node"
        plug_in_node "$node" "leaf$((node / per_leaf))"
    done
    echo "192.0.2.[1-$NODES]" >"$HOSTS"
}

add_leaf() {
    ip -batch - <<END
link add leaf$1 up type bridge
link add tospine$1 up master leaf$1 type veth peer name toleaf$1
link set toleaf$1 up master spine
END
}

# plug_in_node NODE BRIDGE
plug_in_node() {
    ip link add "to$1" up master "$2" type veth peer name eth0 netns "${PID[net$1]}"
    in_node "$1" ip -batch - <<END
address add $(node_address "$1")/24 dev eth0
link set lo up
link set eth0 up
END
    limit_sending "$1" "${PORT_RATE:-20mbit}"
}

# slurm_topology NODES_PER_LEAF: prints the fabric as Slurm's topology.conf would have it.
slurm_topology() {
    local leaf
    for ((leaf = 0; leaf * $1 < NODES; leaf++)); do
        echo "SwitchName=leaf$leaf Nodes=192.0.2.[$((leaf * $1 + 1))-$((leaf * $1 + $1))]"
    done
    echo "SwitchName=spine Switches=leaf[0-$((leaf - 1))]"
}

# discovered_topology NODES_PER_LEAF: prints it in the form of ibnetdiscover's output. A leaf's port
# 9 leads to the spine.
discovered_topology() {
    local leaf node
    echo 'Switch 9 "spine" # "spine"'
    for ((leaf = 0; leaf * $1 < NODES; leaf++)); do echo "[$((leaf + 1))] \"leaf$leaf\"[9]"; done
    for ((leaf = 0; leaf * $1 < NODES; leaf++)); do
        printf '\nSwitch 9 "leaf%d" # "leaf%d"\n[9] "spine"[%d]\n' "$leaf" "$leaf" $((leaf + 1))
        for ((node = 0; node < $1; node++)); do echo "[$((node + 1))] \"node$((leaf * $1 + node))\"[1]"; done
    done
    for ((node = 0; node < NODES; node++)); do
        printf '\nHca 1 "node%d" # "%s eth0"\n' "$node" "$(node_address "$node")"
        echo "[1] \"leaf$((node / $1))\"[$((node % $1 + 1))]"
    done
}

# token_bucket INTERFACE RATE: prints the arguments that make tc shape an interface.
token_bucket() {
    echo "qdisc replace dev $1 root tbf rate $2 burst 16k limit 2m"
}

# limit_sending NODE RATE, limit_uplink LEAF RATE: a rate is as tc takes it.
limit_sending() {
    token_bucket eth0 "$2" | in_node "$1" tc -batch -
}

limit_uplink() {
    { token_bucket "tospine$1" "$2" && token_bucket "toleaf$1" "$2"; } | tc -batch -
}

# filter_arriving NODE RULE...: each is a rule of nftables for the packets that reach the node.
filter_arriving() {
    in_node "$1" nft -f - <<END
add table ip faults
add chain ip faults arriving { type filter hook input priority 0; }
$(printf 'add rule ip faults arriving %s\n' "${@:2}")
END
}

# drop_arriving NODE PORTS [MATCH...]: silently drops the TCP packets that reach a node from or for
# those ports. MATCH narrows the rule in the words of nftables, as in `ip saddr 192.0.2.1`.
drop_arriving() {
    filter_arriving "$1" "tcp sport $2 ${*:3} drop" "tcp sport != $2 tcp dport $2 ${*:3} drop"
}

# lose_arriving NODE PERCENT: drops that share of the data packets, at random.
lose_arriving() {
    drop_arriving "$1" "$DATA_PORTS" numgen random mod 100 '<' "$2"
}

# stop_dropping NODE: undoes the three above.
stop_dropping() {
    in_node "$1" nft delete table ip faults
}

# set_cable NODE up|down
set_cable() {
    ip link set "to$1" "$2"
}

# start_fabric_ranks "NODE..." OPTION...: PROGRAM replaces rds-stress.
start_fabric_ranks() {
    local node
    for node in $1; do
        start_on "$node" "rank$node" "${PROGRAM:-rds-stress}" --hosts "$HOSTS" --json \
            --log "$(log "rank$node" log)" "${@:2}"
    done
}

# report_on_ranks: waits for every rank, and leaves the JSON report on all their logs in $output.
report_on_ranks() {
    local name
    for name in "${!PID[@]}"; do
        [[ $name != rank* ]] || wait_until 300 has_ended "$name"
    done
    run --separate-stderr rds-stress --report "$BATS_TEST_TMPDIR"/rank*.log --json
}
