load ../lib/common
load ../lib/infiniband

save() {
    ibsim-run rds-info --fabric --json >before || (($? == 1))
}

# Starts the simulator again from standard input. Nodes keep their GUIDs, which go by their order.
rebuild() {
    stop_all >/dev/null
    rm -r console sm-node0
    start_fabric
}

@test "an unchanged fabric passes, however the baseline was saved" {
    start_fabric < <(small_tree 12xHDR)
    save
    { printf '\xef\xbb\xbfBefore the work\r\n\r\n' && jq . before | sed 's/$/\r/'; } >edited
    for file in before edited; do
        info 0 --fabric --json --baseline $file
        assert_summary '.findings == []'
    done
}

@test "a baseline in the first stored format still reads" {
    start_fabric < <(fat_tree 1 2 1 1 0 12xHDR)
    info 0 --fabric --json --baseline "$ROOT/tests/samples/fabric.jsonl"
    assert_summary '.findings == []'
    plant 'Unlink "node1"[1]'
    info 1 --fabric --json --baseline "$ROOT/tests/samples/fabric.jsonl"
    assert_failures "link missing leaf1:1 node1 mlx5_0:1"
}

@test "links that went missing or moved are named, and new ones noted" {
    # These lines enable 12x HDR on the spare ports too.
    start_fabric < <(printf '%s\n' width=11 speed=7 extspeed=7 && small_tree 12xHDR)
    save
    plant 'Unlink "leaf2"[5]' 'Unlink "node6"[1]' 'Unlink "node13"[1]' 'Link "node13"[1] "leaf1"[3]' \
        'Unlink "leaf0"[6]' 'Link "leaf0"[6] "spine1"[5]' 'Link "leaf2"[7] "leaf3"[7]'
    sweep
    info 1 --fabric --json --baseline before
    assert_failures "link missing leaf2:5 spine0:3" "link missing leaf1:3 node6 mlx5_0:1" \
        "link moved node13 mlx5_0:1 leaf1:3" "link moved leaf0:6 spine1:5"
    assert_summary '[.findings[] | select(.fault == "added").ends[] | .name, .port] == ["leaf2", 7, "leaf3", 7]'
    assert_detail moved "In the baseline it joined leaf3 port 2 to node13 mlx5_0 port 1"
}

@test "a switch that is gone is one finding" {
    start_fabric < <(small_tree)
    save
    plant 'Unlink "leaf3"'
    sweep
    info 1 --fabric --json --baseline before
    assert_failures "switch missing leaf3"
}

@test "switches that lie only behind a missing one are not blamed" {
    start_fabric < <(fat_tree 1 3 1 1 0)
    save
    plant 'Unlink "spine0"'
    info 1 --fabric --json --baseline before
    assert_failures "switch missing spine0" "fabric untested"
    assert_detail missing "such as that to leaf0 port 2"
    assert_detail untested "cannot reach 2 more of the baseline's switches, such as leaf1"
}

@test "links that slowed are named, even if all of them did" {
    start_fabric < <(fat_tree 1 2 1 1 0 4xHDR)
    save
    rebuild < <(fat_tree 1 2 1 1 0 4xEDR)
    info 0 --fabric
    info 1 --fabric --json --baseline before
    assert_summary '[.findings[] | select(.fails).fault] == ["slowed", "slowed", "slowed", "slowed"]'
    assert_detail slowed "leaf1 port 2 to spine0 port 2: the link has slowed from 4x HDR to 4x EDR"
    info 1 --route node0 spine0 --json --baseline before
    assert_failures "link slowed node0 mlx5_0:1 leaf0:1" "link slowed leaf0:2 spine0:1"
}

@test "a switch and an adapter that were replaced are notes" {
    start_fabric < <(small_tree 12xHDR)
    save
    rebuild < <(small_tree 12xHDR | sed -e '/^Switch.*"spine1"/i switchguid=0x900000' -e '/^Hca.*"node15"/i caguid=0x800000')
    info 0 --fabric --json --baseline before
    assert_findings false "switch replaced spine1" "link replaced node15 mlx5_0:1 leaf3:4"
}

@test "counters are judged by their rise, but one that is stuck at its maximum still fails" {
    start_fabric < <(small_tree 12xHDR)
    plant 'PerformanceSet "leaf2"[5] PortCounters.SymbolErrorCounter=123' 'PerformanceSet "leaf3"[5] PortCounters.SymbolErrorCounter=500'
    save
    info 0 --fabric --json --baseline before
    assert_detail errors "SymbolErrorCounter is still 123"
    plant 'PerformanceSet "leaf2"[5] PortCounters.SymbolErrorCounter=200' 'PerformanceSet "leaf1"[1] PortCounters.LinkDownedCounter=1' \
        'PerformanceSet "leaf3"[5] PortCounters.SymbolErrorCounter=0' 'PerformanceSet "leaf0"[6] PortCounters.SymbolErrorCounter=65535'
    info 1 --fabric --json --baseline before
    assert_failures "link errors leaf2:5 spine0:3" "link errors leaf0:6 spine1:1"
    assert_findings false "link errors leaf1:1 node4 mlx5_0:1"
    assert_detail errors "SymbolErrorCounter rose by 77 to 200"
    save
    info 1 --fabric --json --baseline before
    assert_failures "link errors leaf0:6 spine1:1"
    assert_detail errors "is stuck at 65535"
}

@test "a baseline of another subnet is refused" {
    start_fabric < <(small_tree)
    ibsim-run rds-info --fabric --json | sed 's/"0x0/"0xf/g' >other
    info 1 --fabric --baseline other
    assert_contains "$stderr" "the baseline other is of another subnet"
}

@test "the guide's recipe runs as it is written" {
    start_fabric < <(small_tree)
    count=0
    while read -r command; do
        run -0 sh -c "ibsim-run $command"
        count=$((count + 1))
    done < <(sed -nE 's/^node1\$ sudo (rds-info --(fabric|route).*)/\1/p' "$ROOT/docs/user/guide.md")
    ((count >= 4))
    [[ -s fabric.html ]]
}
