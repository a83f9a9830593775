# The lab's address plan, from the ranges reserved for documentation.

# addr NODE [LINK] and addr6 NODE [LINK]. Link 0 is eth0 with rxe0, and link 1 is eth1 with rxe1.
addr() {
    local subnets=(192.0.2 198.51.100)
    echo "${subnets[${2:-0}]}.$1"
}

addr6() {
    echo "2001:db8:$((${2:-0} + 1))::$1"
}
