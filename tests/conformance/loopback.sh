#!/bin/sh
# Runs the conformance suite beside it on shm and tcp, over IPv4 and IPv6, and through gateways over
# TCP. The suite mostly waits for timers, so the five runs share the time.
set -u

folder=$(mktemp -d) || exit 1
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/state"

runs=
for transport in shm tcp; do
    for address in 127.0.0.1 ::1; do
        RDS_STATE_DIR=$folder/state "${0%/*}/conformance" "$transport" "$address" "$@" \
            >"$folder/$transport-$address.log" 2>&1 &
        runs="$runs $!"
    done
done

# Gateways all listen on one port, so this run takes loopback addresses that depend on its pid.
RDS_STATE_DIR=$folder/state "${0%/*}/conformance" --kernel-peers tcp \
    "127.$((128 + $$ / 256 % 127)).$(($$ % 256)).1" "$@" >"$folder/relayed.log" 2>&1 &
runs="$runs $!"

status=0
for run in $runs; do
    wait "$run" || status=1
done
cat "$folder"/*.log
exit "$status"
