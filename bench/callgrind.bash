# Counts what the library does for each message, which no load on the machine can change.

# profile FILE TRANSPORT PEERS BURST ROUNDS: prints the number of messages.
# The provider's own work is left out, which makes the fake a null provider. So are the timers,
# which run 20 times a second whatever the traffic: valgrind slows the program but not the clock.
profile() {
    local left_out=(fake_post_send fake_poll_cq fake_post_srq_recv gate_pass)
    ulimit -n "$(ulimit -Hn)"
    timeout 300 valgrind -q --tool=callgrind --callgrind-out-file="$1" --separate-threads=yes \
        "${left_out[@]/#/--toggle-collect=}" --collect-atstart=yes \
        --instr-atstart=no "$BUILD/bench/cost" "${@:2}"
    mv "$1.1-01" "$1"
}

# functions_in FILE: a line for each function but the benchmark's: instructions, and file:function.
functions_in() {
    callgrind_annotate --auto=no --threshold=100 --show-percs=no "$1" |
        awk '$1 ~ /^[0-9,]+$/ && $2 ~ /:/ && $2 !~ /(bench|tests)\// {gsub(",", ""); print $1, $2}'
}

# instructions MODE TRANSPORT PEERS BURST: for a send and its receive.
instructions() {
    local messages
    messages=$(profile "$WORK/profile" "${@:2}" $((1 + 8000 / $3 / $4)))
    functions_in "$WORK/profile" | awk -v messages="$messages" '{sum += $1} END {print sum / messages}'
}
