# What rds-info --fabric does before it reaches a fabric. tests/infiniband has the rest.

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# refuses TEXT OPTION...: the device is one that no host has, so that no real fabric is ever scanned.
refuses() {
    run -1 --separate-stderr rds-info --adapter none0 "${@:2}"
    assert_contains "$stderr" "$1"
}

@test "without the port it says what is missing, and --json still ends with a summary" {
    refuses "none0 is not an InfiniBand port of this host" --route a b
    assert_equal "$output" ""
    refuses "none0 is not an InfiniBand port of this host" --fabric --json
    assert_summary '.verdict == "fail" and .findings == [] and (.reasons[0] | contains("none0"))'
}

@test "options that do not go together are refused" {
    refuses "two hosts must follow '--route'" --route a
    refuses "unexpected argument 'c'" --route a b c
    refuses "cannot be combined" --fabric --route a b
    refuses "cannot be combined" --fabric --links
    refuses "--html needs '--fabric'" --route a b --html page
    refuses "need '--fabric'" --baseline file
    refuses "--routing needs '--fabric'" --route a b --routing static
    refuses "--routing takes static or adaptive, not 'yes'" --fabric --routing yes
    refuses "--adapter takes a name" --fabric --adapter mlx5_0:x
}

@test "a file that cannot be used is refused with its cause" {
    sample=$ROOT/tests/samples/fabric.jsonl
    refuses "baseline absent: No such file" --fabric --baseline absent
    refuses "holds no scan" --fabric --baseline "$ROOT/tests/samples/ping.jsonl"
    refuses "some of its nodes or links are missing" --fabric --baseline <(head -n 8 "$sample")
    refuses "line 2: the file is cut short" --fabric --baseline <(head -c 200 "$sample")
    refuses "more than one scan" --fabric --baseline <(cat "$sample" "$sample")
    refuses "format 2, which needs a newer urds" --fabric --baseline <(sed 's/"format":1/"format":2/' "$sample")
    refuses '"time_s" is missing or bad' --fabric --baseline <(sed 's/time_s/time/' "$sample")
    refuses "save it as UTF-8" --fabric --baseline <(iconv -t UTF-16 "$sample")
    refuses "past the limit of 512 KiB" --fabric --baseline <(printf '{"a":"%0600000d"}' 0)
    refuses "past the limit of 65536" --fabric --baseline <(echo '{"type":"fabric","format":1,"nodes":65537}')
    refuses "line 2 is not a GUID and a name" --fabric --node-name-map <(printf '0x1 "a"\nleaf1 0x2\n')
    refuses "larger than the limit of 16 MiB" --fabric --node-name-map <(yes '#')
    refuses "line 1 is not a counter" --fabric --thresholds <(echo SymbolErrors=1)
}
