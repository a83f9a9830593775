#!/bin/sh
# Runs the conformance suite beside it on the transport and family in its name, such as
# conformance-tcp-ipv6, with a state folder of its own.
set -eu

variant=${0##*/conformance-}
case $variant in
*-ipv6) address=::1 ;;
*) address=127.0.0.1 ;;
esac
RDS_STATE_DIR=$(mktemp -d)
export RDS_STATE_DIR
trap 'rm -rf "$RDS_STATE_DIR"' EXIT
"${0%/*}/conformance" "${variant%-*}" "$address" "$@"
