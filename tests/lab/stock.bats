# The stock tools on node 2's kernel against ours on node 1. scripts/lib/stock.bash explains STOCK.
# shellcheck disable=SC2154

load ../lib/lab
load ../lib/lab_kernel

if [[ -z ${STOCK-} ]]; then
    setup_file() { :; }
    teardown() { :; }
    teardown_file() { :; }
fi

setup() {
    [[ -n ${STOCK-} ]] || skip "STOCK does not name a folder of stock rds-tools"
    mapfile -t RELEASES < <(stock_releases)
    [[ -x ${RELEASES[0]}/rds-stress ]] || fail "$STOCK has no rds-stress"
    FAMILY=addr LINK=0 ROUTE=--transport=auto
}

use_gateway() {
    start_rdsd 1 --gateway
    ROUTE=--peer=kernel
}

masked() {
    sed -E 's/[0-9a-f]*:[0-9a-f:]*:[0-9]+/N:N/g; s/[0-9]+(\.[0-9]+)*/N/g; s/ +/ /g' | uniq
}

assert_alike() {
    assert_equal "$(masked <<<"$1")" "$(masked <<<"$2")"
}

# meet RELEASE OPTION...: two runs at once, one with stock in each role. Each side passes, moves
# data, and prints what the other tool prints in its role.
meet() {
    local stock=$1/rds-stress ours theirs name column=2
    local run=(-T 2 -v --connect-retries 30 "${@:2}") listen1=() listen2=()
    echo "meeting: $*"
    ours=$($FAMILY 1 "$LINK") theirs=$($FAMILY 2 "$LINK")
    [[ $FAMILY == addr ]] || listen1=(-r "$ours") listen2=(-r "$theirs")
    start -u 1 our_passive rds-stress "$ROUTE" -p 4000 "${listen1[@]}"
    start -u 2 stock_passive "$stock" -p 5000 "${listen2[@]}"
    wait_for_output our_passive waiting
    wait_for_output stock_passive waiting
    start -u 2 stock_active "$stock" -p 4000 -s "$ours" -r "$theirs" "${run[@]}"
    start -u 1 our_active rds-stress "$ROUTE" -p 5000 -s "$theirs" "${run[@]}"
    [[ " $* " != *" -D "* ]] || column=5
    for name in {our,stock}_{active,passive}; do
        finish "$name"
        assert_equal "$name: $status $(grep -v RDS_INQ <<<"$stderr")" "$name: 0 "
        awk -v n=$column '/average/ { ok = $n > 0 && $(n + 1) > 0 } END { exit !ok }' <<<"$output"
    done
    for name in active passive; do
        assert_alike "$(<"$(log "our_$name")")" "$(<"$(log "stock_$name")")"
    done
}

@test "through the gateway, each release passes in both roles, with and without -D" {
    use_gateway
    for release in "${RELEASES[@]}"; do
        meet "$release" -t 2 -d 2
        meet "$release" -D 16k -d 2
    done
}

@test "the other forms of the handshake pass with the newest release" {
    use_gateway
    meet "${RELEASES[-1]}" -Q 32 -D 4k -I 2 --rdma-use-fence 0 --rdma-use-once 1 --show-params
    FAMILY=addr6 meet "${RELEASES[-1]}" -q 10k --show-histogram
    LINK=1 meet "${RELEASES[-1]}" -d 4 --always-bursty --disable-inq
}

@test "stock rds-ping gets its replies from the gateway, and ours prints the same" {
    use_gateway
    for release in "${RELEASES[@]}"; do
        run -0 on -u 2 "$release/rds-ping" -c 3 -i 1 "$(addr 1)"
        assert_alike "$(on -u 2 rds-ping -c 3 -i 0.1 "$(addr 1)")" "$output"
        assert_alike "$(on -u 1 rds-ping --peer kernel -c 3 -i 0.1 "$(addr 2)")" "$output"
    done
}

@test "on the kernel transport, each release passes in both roles, with and without -D" {
    load_kernel_rds 1
    for release in "${RELEASES[@]}"; do
        meet "$release" -t 2 -d 2
        meet "$release" -D 16k -d 2
    done
}
