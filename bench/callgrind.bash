# Counts what the library does for each message, which no load on the machine can change.

# profile FILE TRANSPORT PEERS BURST ROUNDS [BYTES]: prints the number of messages.
profile() {
    ulimit -n "$(ulimit -Hn)"
    timeout 300 valgrind -q --tool=callgrind --callgrind-out-file="$1" --separate-threads=yes \
        --separate-callers=20 --instr-atstart=no "$BUILD/bench/cost" "${@:2}"
    mv "$1.1-01" "$1"
}

# functions_in FILE: lines of instructions and file:function, for all that the library's calls ran.
# The provider's own work is left out, which makes the fake a null provider. So are the timers,
# which can still run once after the program has stopped its clock.
functions_in() {
    callgrind_annotate --auto=no --threshold=100 --show-percs=no "$1" |
        awk '$1 ~ /^[0-9,]+$/ && $2 ~ /:/ && $2 !~ /bench\/|fake_|native_service/ {
            gsub(",", ""); sub("\047.*", "", $2); print $1, $2 }'
}

# instructions MODE TRANSPORT PEERS BURST [BYTES [ROUNDS]]: for a send and its receive.
instructions() {
    local messages
    messages=$(profile "$WORK/profile" "${@:2:3}" "${6:-$((1 + 8000 / $3 / $4))}" "${5:-64}")
    functions_in "$WORK/profile" | awk -v messages="$messages" '{sum += $1} END {print sum / messages}'
}
