load ../lib/common
load ../lib/infiniband

@test "a healthy fabric passes, and the text lists its switches, hosts and links" {
    start_fabric < <(small_tree 12xHDR)
    info 0 --fabric --json
    assert_summary '[.verdict, .findings, .suspects, .switches, .hosts, .links] == ["pass", [], [], 6, 16, 24]'
    assert_json 'map(select(.manager == "master").name) == ["node0 mlx5_0"]'
    info 0 --fabric
    output=$(tr -s ' ' <<<"$output")
    grep -Eq '^leaf2 0x[0-9a-f]{16} [0-9]+ 7 - 7$' <<<"$output"
    grep -Eq '^node9 mlx5_0 0x[0-9a-f]{16} 1 [0-9]+ host - leaf2 port 2$' <<<"$output"
    assert_contains "$output" "leaf2 port 5 spine0 port 3 active 12x HDR 600 Gb/s 12x HDR none"
    assert_contains "$output" "6 switches, 16 host adapters and 24 links"
}

@test "a narrow or slow link is named, and a rate that the whole fabric has is only a note" {
    start_fabric < <(small_tree | set_rate 1xHDR leaf2 5 spine0 3 | set_rate 4xEDR leaf1 2 node5 1)
    info 1 --fabric --json
    assert_failures "link degraded leaf2:5 spine0:3" "link degraded leaf1:2 node5 mlx5_0:1"
    assert_findings false "fabric degraded"
    assert_detail degraded "leaf2 port 5 to spine0 port 3: the link runs at 1x HDR, and both ends support 12x HDR"
    assert_detail degraded "hold 22 links below"
}

@test "a counter fails only past its threshold, which a file can change, and is never cleared" {
    start_fabric < <(small_tree 12xHDR)
    plant 'PerformanceSet "leaf2"[5] PortCounters.SymbolErrorCounter=123' 'PerformanceSet "leaf1"[6] PortCounters.SymbolErrorCounter=10' \
        'PerformanceSet "leaf0"[7] PortCounters.LinkDownedCounter=40' 'PerformanceSet "leaf0"[5] PortCounters.PortXmitWait=900000'
    info 1 --fabric --json
    assert_failures "link errors leaf2:5 spine0:3" "link errors leaf0:7"
    assert_findings false
    assert_detail errors "at leaf2, SymbolErrorCounter is 123. Reseat or replace the cable"
    printf '\xef\xbb\xbf# site\r\nSymbolErrorCounter = 9\r\nlinkdownedcounter=40 # reboots\r\nPortXmitWait=1000\r\n' >limits
    info 1 --fabric --json --thresholds limits
    assert_failures "link errors leaf2:5 spine0:3" "link errors leaf1:6 spine1:2"
    assert_findings false "link errors leaf0:5 spine0:1"
}

@test "with no subnet manager ever, two findings stand for all the ports" {
    small_tree >"$BATS_TEST_TMPDIR/net"
    simulate net
    info 1 --fabric --json
    assert_failures "fabric no_manager" "fabric down"
    assert_summary '.links == 24'
    info 1 --route node1 node9
    assert_contains "$stderr" "'node1' has no LID"
}

@test "a subnet manager that has gone is found, though every port is still active" {
    start_fabric < <(small_tree)
    signal sm-node0 TERM
    finish sm-node0
    info 1 --fabric --json
    assert_failures "fabric no_manager"
}

@test "two masters are named, and so is the link between them that neither has made active" {
    fat_tree 1 2 2 1 0 >"$BATS_TEST_TMPDIR/net"
    simulate net
    plant 'Unlink "leaf1"[3]'
    start_manager node0
    start_manager node3
    plant 'ReLink "leaf1"[3]'
    info 1 --fabric --json
    assert_detail two_masters "2 subnet managers are master: node0 mlx5_0, node3 mlx5_0."
    assert_detail down "leaf1 port 3 to spine0 port 2: the link is up but not active"
}

@test "routes over a cable that is out lead nowhere until the manager sweeps" {
    start_fabric < <(small_tree)
    plant 'Unlink "leaf2"[5]'
    info 1 --fabric --json
    assert_summary '[.findings[] | select(.fault == "no_route") | .kind, .ends[0].name] == ["switch", "leaf2", "switch", "spine0"]'
    assert_summary 'all(.findings[]; .fault != "silent")'
    assert_detail no_route "leaves by leaf2 port 5, which has no link"
    sweep
    info 0 --fabric
    plant 'ReLink "leaf2"[5]'
    info 1 --fabric --json
    assert_failures "link down leaf2:5 spine0:3"
}

@test "a switch that answers nothing is one finding, which a baseline gives its name" {
    start_fabric < <(small_tree)
    ibsim-run rds-info --fabric --json >before
    plant 'Error "spine1" 100'
    info 1 --fabric --json
    assert_summary '.switches == 5 and .hosts == 16'
    assert_summary '[.findings[] | select(.fails and .fault != "untested" and .fault != "errors") | .kind, .fault] == ["switch", "silent"]'
    assert_detail silent "4 links: leaf0 port 6, leaf1 port 6, leaf2 port 6, leaf3 port 6."
    info 1 --fabric --json --baseline before
    assert_detail silent "spine1, which had 4 links in the baseline, does not answer"
    assert_summary 'all(.findings[]; .fault != "missing")'
}

@test "a switch that withholds its table or its counters is named, and its routes are not blamed" {
    start_fabric < <(small_tree)
    # 25 is the attribute LinearForwardingTable, and 18 both SwitchInfo and PortCounters.
    for attribute in 25 18; do
        plant "Error \"spine1\" 100 $attribute"
        info 1 --fabric --json
        assert_failures "switch silent spine1"
    done
}

@test "an adapter that does not answer is its link's finding" {
    start_fabric < <(small_tree)
    plant 'Error "node9"[1] 100'
    info 1 --fabric --json
    assert_failures "link silent leaf2:2"
    assert_detail silent "the adapter at its far end"
}

@test "two nodes with one GUID are named, and no cable is blamed" {
    start_fabric < <(fat_tree 1 3 1 1 0)
    # The simulator numbers adapters from 0x100000 in steps of two, and switches from 0x200000.
    plant 'Guid "node2" 0x100002'
    info 1 --fabric --json
    assert_failures
    assert_contains "$stderr" "two nodes have the GUID 0x0000000000100002 of node1 mlx5_0"
    assert_contains "$stderr" "One is cabled to leaf1 port 1"
    plant 'Guid "node2" 0x100000'
    info 1 --fabric --html page.html
    assert_contains "$stderr" "two nodes have the GUID 0x0000000000100000 of node0 mlx5_0"
    assert_contains "$stderr" "One is cabled to leaf2."
    plant 'Guid "node2" 0x100004' 'Guid "leaf2" 0x200001'
    info 1 --fabric
    assert_contains "$stderr" "two nodes have the GUID 0x0000000000200001 of leaf1"
}

@test "every LID of a host with several has its route checked" {
    start_fabric --lmc 2 < <(small_tree)
    info 0 --fabric --json
    lid=$(jq 'select(.name == "node15 mlx5_0").ports[0].lid' <<<"$output")
    info 0 --route node0 $((lid + 3)) --json
    assert_json '.[-2].ends[1].name == "node15 mlx5_0"'
    plant 'Unlink "leaf3"[5]' 'Unlink "leaf3"[4]'
    info 1 --fabric --json
    assert_detail no_route "at spine0 the routes to 6 LIDs lead nowhere"
}

@test "a node name map names the findings and the route, and names that are shared get their GUIDs" {
    start_fabric < <(small_tree | sed -E 's/# "spine[01]"/# "Quantum Switch"/')
    info 0 --fabric --json
    assert_json 'map(select(.description == "Quantum Switch") | .name == "Quantum Switch \(.guid)") == [true, true]'
    jq -r 'select(.type == "fabric_node" and (.name == "leaf2" or .name == "node9 mlx5_0")) |
        "\(.guid) \"rack7 \(.role)\" # moved in May\r"' <<<"$output" >map
    plant 'PerformanceSet "leaf2"[2] PortCounters.PortRcvErrors=50'
    info 1 --fabric --json --node-name-map map
    assert_failures "link errors rack7 switch:2 rack7 host:1"
    info 1 --route node0 'rack7 host' --node-name-map map
    assert_contains "$output" "rack7 switch: PortRcvErrors=50"
}

@test "a node description stays text in the terminal, the JSON and the page" {
    start_fabric < <(small_tree | sed $'s|# "leaf2"|# "<script>\e[2J\xff%s\\&\'</title>"|')
    plant 'PerformanceSet "leaf2"[5] PortCounters.SymbolErrorCounter=123'
    info 1 --fabric --html page.html
    assert_contains "$output" "<script>?[2J?%s&'</title> port 5"
    [[ $output != *$'\e'* ]]
    assert_contains "$(<page.html)" "&#60;script&#62;?[2J?%s&#38;&#39;&#60;/title&#62;"
    run -1 grep -F '<script' page.html
    info 1 --fabric --json
    assert_failures "link errors <script>?[2J?%s&'</title>:5 spine0:3"
}

@test "a node description cannot turn the rest of its line around" {
    start_fabric < <(fat_tree 1 2 1 1 0 | sed $'s|# "leaf1"|# "a\xe2\x80\xaeb\xe2\x81\xa7c\xc3\xa9"|')
    info 0 --fabric
    assert_contains "$output" $'a???b???c\xc3\xa9 port 2'
}

@test "the page has each tier, each host, and a numbered mark for each finding" {
    start_fabric < <(fat_tree 2 2 3 2 2 12xHDR)
    plant 'PerformanceSet "core1"[2] PortCounters.SymbolErrorCounter=123' 'PerformanceSet "node7"[1] PortCounters.PortRcvErrors=77'
    info 1 --fabric --html page.html
    assert_equal "$(sed -nE 's/^<g class="(tier.)".*<title>([a-z]+).*/\1 \2/p' page.html | sort | uniq -c | xargs)" \
        "4 tier0 leaf 4 tier1 spine 4 tier2 core"
    assert_equal "$(grep -c '^<rect class="host' page.html)" 12
    grep -q '^<path class="bad".*<title>1: core1 port 2 to spine2 port 4' page.html
    grep -q '^<rect class="host bad".*<title>node7 mlx5_0 port 1' page.html
    assert_equal "$(grep -Eo '(href="#|id=")f[0-9]+' page.html | tr -d '"' | sort | xargs)" "href=#f1 href=#f2 id=f1 id=f2"
    info 1 --fabric --html no/such/page.html
    assert_contains "$stderr" "cannot write to no/such/page.html"
}

@test "a route goes by name, GUID or LID, and shows each hop's rate and errors" {
    start_fabric < <(small_tree | set_rate 1xHDR leaf2 2 node9 1 | sed 's/"node1[45] mlx5_0"/"twin mlx5_0"/')
    plant 'PerformanceSet "leaf0"[2] PortCounters.SymbolErrorCounter=3'
    info 1 --fabric --json
    mapfile -t names < <(jq -r 'select(.name == "node9 mlx5_0") | .name, .guid, (.ports[0] | .guid, .guid[2:], .lid)' <<<"$output")
    info 1 --route node1 node9
    expected=$output
    assert_contains "$(tr -s ' ' <<<"${lines[1]}")" "4x HDR 200 Gb/s leaf0: SymbolErrorCounter=3"
    assert_contains "$(tr -s ' ' <<<"${lines[4]}")" "1x HDR 50 Gb/s none"
    assert_contains "$output" "link, degraded: leaf2 port 2 to node9 mlx5_0 port 1"
    for name in "${names[@]}" NODE9 node9.example.org; do
        info 1 --route node1 "$name"
        assert_equal "$output" "$expected"
    done
    info 0 --route node1 spine1 --json
    assert_json '.[-2].ends[1].name == "spine1" and length == 3'
    info 1 --route twin node99
    assert_contains "$stderr" "'twin' fits 2 ports, so give the LID of one"
    assert_contains "$stderr" "no node of the subnet has the name 'node99'"
    plant 'Unlink "leaf1"[5]' 'Unlink "leaf0"[5]'
    for host in node4 node5 node6 node7; do ibsim-run rds-info --route node0 $host || true; done >routes
    grep -q 'switch, no_route: the route to LID [0-9]* leaves by leaf0 port 5, which has no link' routes
}

@test "a route whose switch counters could not be read does not pass" {
    start_fabric < <(fat_tree 1 3 1 1 0)
    # The scan gets through the moved cable, but queries that go by LID do not.
    plant 'Unlink "leaf0"[2]' 'Link "leaf0"[3] "spine0"[4]'
    info 1 --route node1 node2 --json
    assert_json '.[-2].ends[1].name == "node2 mlx5_0"'
    assert_failures "fabric untested"
    assert_detail untested "the counters of 6 switch ports could not be read"
}

@test "a route's end may leave out its domain, but another domain is another host" {
    start_fabric < <(fat_tree 1 2 1 1 0 | sed 's/# "node1 /# "db.east.example /')
    info 0 --route node0 db
    info 0 --route node0 db.east.example
    info 1 --route node0 db.west.example
    assert_contains "$stderr" "no node of the subnet has the name 'db.west.example'"
}

# without_access SCRIPT: runs the script, then a scan, on a host whose one port is up.
without_access() {
    # shellcheck disable=SC2016 # for the inner shell
    run -1 unshare -m sh -ec 'mount -t tmpfs none /sys/class; mount -t tmpfs none /dev
        mkdir -p /sys/class/infiniband/mlx5_0/ports/1/gids /sys/class/infiniband/mlx5_0/ports/1/pkeys
        cd /sys/class/infiniband/mlx5_0
        echo "1: CA" >node_type; echo 0:0:0:1 | tee node_guid >sys_image_guid
        cd ports/1
        for file in lid_mask_count sm_lid sm_sl lid rate cap_mask pkeys/0; do echo 1 >$file; done
        echo "4: ACTIVE" >state; echo "5: LinkUp" >phys_state; echo InfiniBand >link_layer
        echo fe80:0:0:0:0:0:0:1 >gids/0
        eval "$1"
        exec setpriv --bounding-set -dac_override rds-info --fabric' sh "$1"
}

@test "without the management device, or without access to it, a scan says what is needed" {
    local -r module='mkdir -p /sys/class/infiniband_mad/umad0; cd /sys/class/infiniband_mad
        echo 5 >abi_version; echo mlx5_0 >umad0/ibdev; echo 1 >umad0/port'
    without_access :
    assert_contains "$output" "modprobe ib_umad"
    without_access "$module"
    assert_contains "$output" "a container also needs /dev/infiniband/umad*"
    without_access "$module; install -D -m 0 /sys/class/infiniband_mad/abi_version /dev/infiniband/umad0"
    assert_contains "$output" "mlx5_0:1: Permission denied. Run this as root"
}

@test "--adapter chooses the local port" {
    start_fabric < <(small_tree)
    info 0 --fabric --adapter ibsim0:1
    assert_contains "$output" "seen from ibsim0:1"
    info 1 --fabric --adapter mlx5_7
    assert_contains "$stderr" "mlx5_7 is not an InfiniBand port of this host"
}
