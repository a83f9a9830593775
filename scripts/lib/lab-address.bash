# The lab's address plan, from the ranges reserved for documentation.

# addr NODE [LINK] and addr6 NODE [LINK]. Link 0 is eth0 with rxe0, and link 1 is eth1 with rxe1.
addr() {
    local subnets=(192.0.2 198.51.100)
    echo "${subnets[${2:-0}]}.$1"
}

addr6() {
    echo "2001:db8:$((${2:-0} + 1))::$1"
}

# In a routed lab, odd nodes are on leaf 1 and even ones on leaf 2. The leaves have the subnets of
# links 0 and 1, in which their own address is that of a node 254.
subnet_of() {
    echo $((($1 + 1) % 2))
}

# uplink_addr LEAF SPINE leaf|spine, and uplink_addr6: that end of the link between the two.
uplink_addr() {
    local -A ends=([leaf]=1 [spine]=2)
    echo "203.0.113.$((16 * $1 + 4 * $2 + ${ends[$3]}))"
}

uplink_addr6() {
    local -A ends=([leaf]=1 [spine]=2)
    echo "2001:db8:$1$2::${ends[$3]}"
}
