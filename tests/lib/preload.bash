# What the tests of urds-run share, on this host and in the lab.
# shellcheck disable=SC2034,SC2154 # the tests use these names, and `run` sets $output

# shellcheck source=scripts/lib/qperf.bash
source "$ROOT/scripts/lib/qperf.bash"

# CPython's own RDS tests, as they are, on the address that follows.
CPYTHON_TESTS=(/usr/bin/python3.11 -c 'import sys, unittest
from test.support import socket_helper
socket_helper.HOST = sys.argv[1]
socket_helper.bind_port.__defaults__ = (sys.argv[1],)
unittest.main("test.test_socket", argv=["", "BasicRDSTest", "RDSTest"])')

assert_cpython_passed() {
    assert_contains "$output" "Ran 8 tests"
    assert_equal "${lines[-1]}" OK
}

assert_qperf_measured() {
    [[ $output =~ rds_lat:[[:space:]]+latency\ +=\ +[0-9.]*[1-9].*rds_bw:[[:space:]]+bw\ +=\ +[0-9.]*[1-9] ]] ||
        fail "qperf gave no figures: $output"
    [[ $output != *errors* ]]
}

# assert_cases_passed LEAST: of rds_cases.
assert_cases_passed() {
    [[ $output =~ PASSED\ +\]\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= $1))
}

# assert_stock_stress_moved COLUMN: the average of that column and the next is above 0.
assert_stock_stress_moved() {
    assert_equal "$status $(grep -v RDS_INQ <<<"$stderr")" "0 "
    awk -v n="$1" '/average/ { ok = $n > 0 && $(n + 1) > 0 } END { exit !ok }' <<<"$output"
}

# What rds_transcript prints for "differences", which docs/user/porting.md lists.
OUR_DIFFERENCES='s0 RDS_GET_MR: 0
s0 write: 1
s0 sendmmsg: 2
s0 SO_TIMESTAMP: Protocol not available
s0 SO_ZEROCOPY: Operation not supported
s0 SO_RDS_MSG_RXPATH_LATENCY: Protocol not available'
