<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='liburds.so.0'>
  <elf-function-symbols>
    <elf-symbol name='urds_addr_from_sockaddr' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_addr_host' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_addr_is_ipv4' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_addr_is_local' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_addr_resolve' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_addr_source_for' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_addr_text' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_addr_to_sockaddr' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_arm' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_cancel' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_close' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_counter_name' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_counters' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_event_text' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_fd' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_flush' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_gateway_close' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_gateway_open' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_gateway_serves' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_interrupt' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_kernel_visit' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_last_error' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_last_id' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_link' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_link_capacity' version='URDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_link_state_name' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_local' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_next_event' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_next_notices' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_note_visit' version='URDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_note_write' version='URDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_open' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_reason_name' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_reason_remedy' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_recv' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_recv_batch' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_recv_borrow' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_recv_cookie' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_recv_release' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_region_cookie' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_region_register' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_region_release' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_reset' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_retire' version='URDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_send' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_send_batch' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_send_commit' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_send_request' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_send_reserve' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_serves' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_set' version='URDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_counter' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_endpoint' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_free' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_history' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_link' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_message' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_pair' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_take' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_snapshot_warning' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_status_text' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_transport_for' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_transport_name' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_transport_parse' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_version' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='urds_wait' version='URDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='rds/api/links.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='1568' id='3581cd0d'>
      <subrange length='196' type-id='f0981eeb' id='3ff32305'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='512' id='59daf3ef'>
      <subrange length='64' type-id='f0981eeb' id='b10be967'/>
    </array-type-def>
    <enum-decl name='urds_transport' id='63079668'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='URDS_TRANSPORT_AUTO' value='0'/>
      <enumerator name='URDS_TRANSPORT_VERBS' value='1'/>
      <enumerator name='URDS_TRANSPORT_SHM' value='2'/>
      <enumerator name='URDS_TRANSPORT_TCP' value='3'/>
      <enumerator name='URDS_TRANSPORT_KERNEL' value='4'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='in6_addr' size-in-bits='128' is-struct='yes' visibility='default' id='f6ed712a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='__in6_u' type-id='ac5ab595' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_addr' size-in-bits='192' is-struct='yes' visibility='default' id='2beb199b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ip' type-id='f6ed712a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='scope_id' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='port' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='176'>
        <var-decl name='via' type-id='149c6638' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_event' size-in-bits='3392' is-struct='yes' visibility='default' id='7de31b00'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='type' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='48'>
        <var-decl name='reason' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='time_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='local' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='peer' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='path' type-id='241603ef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='outage_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='first_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='last_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='in_doubt' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='unsent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='was_up' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1824'>
        <var-decl name='detail' type-id='3581cd0d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_link_info' size-in-bits='2368' is-struct='yes' visibility='default' id='0444a8b5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='state' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='48'>
        <var-decl name='reason' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='local' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='peer' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='path' type-id='241603ef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='sent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='sent_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='received' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='received_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='queued' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='unacknowledged' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='attempts' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='resets' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='attempt_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='connected_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='reset_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='send_credits' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2144'>
        <var-decl name='receive_credits' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='packets_sent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='packets_resent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='packets_duplicated' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_path' size-in-bits='960' is-struct='yes' visibility='default' id='241603ef'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='transport' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='mtu' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='59daf3ef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='gid' type-id='f6ed712a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='peer_gid' type-id='f6ed712a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='qp_number' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='864'>
        <var-decl name='peer_qp_number' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='tcp_port' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='912'>
        <var-decl name='peer_tcp_port' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='port' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='936'>
        <var-decl name='tos' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='944'>
        <var-decl name='service_level' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='952'>
        <var-decl name='reserved' type-id='b96825af' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint16_t' type-id='f0981eec' id='253c2d2a'/>
    <typedef-decl name='__uint32_t' type-id='f0981eed' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='uint16_t' type-id='253c2d2a' id='149c6638'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='149c6638' size-in-bits='128' id='8559ca65'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='128' id='6f6d70c7'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='128' id='fa9986a5'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <union-decl name='__anonymous_union__' size-in-bits='128' is-anonymous='yes' visibility='default' id='ac5ab595'>
      <data-member access='public'>
        <var-decl name='__u6_addr8' type-id='fa9986a5' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='__u6_addr16' type-id='8559ca65' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='__u6_addr32' type-id='6f6d70c7' visibility='default'/>
      </data-member>
    </union-decl>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eed'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eec'/>
    <qualified-type-def type-id='2beb199b' const='yes' id='b2cd8038'/>
    <pointer-type-def type-id='b2cd8038' size-in-bits='64' id='8b809c56'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <pointer-type-def type-id='1c984589' size-in-bits='64' id='258727b1'/>
    <pointer-type-def type-id='7de31b00' size-in-bits='64' id='fd458156'/>
    <pointer-type-def type-id='0444a8b5' size-in-bits='64' id='c5ee3ef5'/>
    <class-decl name='urds_endpoint' is-struct='yes' visibility='default' is-declaration-only='yes' id='1c984589'/>
    <function-decl name='urds_cancel' mangled-name='urds_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_cancel@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='8b809c56'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_reset' mangled-name='urds_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_reset@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='8b809c56'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_next_event' mangled-name='urds_next_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_next_event@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='fd458156'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_counters' mangled-name='urds_counters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_counters@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='f0981eed'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_serves' mangled-name='urds_serves' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_serves@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='63079668'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_link_capacity' mangled-name='urds_link_capacity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_link_capacity@@URDS_0.2'>
      <parameter type-id='258727b1'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_link' mangled-name='urds_link' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_link@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='8b809c56'/>
      <parameter type-id='c5ee3ef5'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/api/messages.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='urds_message' size-in-bits='320' is-struct='yes' visibility='default' id='8f69facf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='peer' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__ssize_t' type-id='95e97e5f' id='41060289'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='ssize_t' type-id='41060289' id='79a0948f'/>
    <qualified-type-def type-id='1c984589' const='yes' id='3e6e8722'/>
    <pointer-type-def type-id='3e6e8722' size-in-bits='64' id='4ffe9198'/>
    <qualified-type-def type-id='8f69facf' const='yes' id='a6f8b0de'/>
    <pointer-type-def type-id='a6f8b0de' size-in-bits='64' id='cd7e901c'/>
    <pointer-type-def type-id='2beb199b' size-in-bits='64' id='600867bb'/>
    <pointer-type-def type-id='8f69facf' size-in-bits='64' id='29020a57'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='urds_send' mangled-name='urds_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_send@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='8b809c56'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_send_batch' mangled-name='urds_send_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_send_batch@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='cd7e901c'/>
      <parameter type-id='f0981eed'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_send_reserve' mangled-name='urds_send_reserve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_send_reserve@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='8b809c56'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_send_commit' mangled-name='urds_send_commit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_send_commit@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_last_id' mangled-name='urds_last_id' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_last_id@@URDS_0.1'>
      <parameter type-id='4ffe9198'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='urds_recv' mangled-name='urds_recv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_recv@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='600867bb'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='79a0948f'/>
    </function-decl>
    <function-decl name='urds_recv_batch' mangled-name='urds_recv_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_recv_batch@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='29020a57'/>
      <parameter type-id='f0981eed'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_recv_borrow' mangled-name='urds_recv_borrow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_recv_borrow@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='600867bb'/>
      <parameter type-id='63e171df'/>
      <return type-id='79a0948f'/>
    </function-decl>
    <function-decl name='urds_recv_release' mangled-name='urds_recv_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_recv_release@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/api/open.c' language='LANG_C11'>
    <enum-decl name='urds_setting' id='b0fe6f59'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='URDS_SET_TOS' value='0'/>
      <enumerator name='URDS_SET_SEND_BUFFER' value='1'/>
      <enumerator name='URDS_SET_RECEIVE_BUFFER' value='2'/>
    </enum-decl>
    <class-decl name='urds_attr' size-in-bits='832' is-struct='yes' visibility='default' id='5e94a95b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='local' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='transport' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='wait_mode' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='tos' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='send_buffer' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='receive_buffer' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='receive_frames' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='max_message' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='max_peers' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='keepalive_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='give_up_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='idle_close_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='linger_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='first_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='frame_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='800'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='5e94a95b' const='yes' id='e5275e18'/>
    <pointer-type-def type-id='e5275e18' size-in-bits='64' id='eef948b6'/>
    <pointer-type-def type-id='258727b1' size-in-bits='64' id='aec35901'/>
    <function-decl name='urds_open' mangled-name='urds_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_open@@URDS_0.1'>
      <parameter type-id='aec35901'/>
      <parameter type-id='eef948b6'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_transport_for' mangled-name='urds_transport_for' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_transport_for@@URDS_0.1'>
      <parameter type-id='8b809c56'/>
      <parameter type-id='8b809c56'/>
      <return type-id='63079668'/>
    </function-decl>
    <function-decl name='urds_close' mangled-name='urds_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_close@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_set' mangled-name='urds_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_set@@URDS_0.2'>
      <parameter type-id='258727b1'/>
      <parameter type-id='b0fe6f59'/>
      <parameter type-id='8f92235e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_retire' mangled-name='urds_retire' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_retire@@URDS_0.2'>
      <parameter type-id='258727b1'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_local' mangled-name='urds_local' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_local@@URDS_0.1'>
      <parameter type-id='4ffe9198'/>
      <return type-id='8b809c56'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/api/remote.c' language='LANG_C11'>
    <enum-decl name='urds_status' id='29831f25'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='URDS_STATUS_DONE' value='0'/>
      <enumerator name='URDS_STATUS_REFUSED' value='1'/>
      <enumerator name='URDS_STATUS_CANCELLED' value='2'/>
      <enumerator name='URDS_STATUS_DROPPED' value='3'/>
      <enumerator name='URDS_STATUS_FAILED' value='4'/>
    </enum-decl>
    <class-decl name='urds_buffer' size-in-bits='192' is-struct='yes' visibility='default' id='e098c052'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='region' type-id='4e0a07ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_notice' size-in-bits='128' is-struct='yes' visibility='default' id='698d8364'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='token' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='status' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_request' size-in-bits='768' is-struct='yes' visibility='default' id='397cc2e9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='peer' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='offer' type-id='4e0a07ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='token' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='transfer' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='buffer_count' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='buffers' type-id='4f04936d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='cookie' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='e098c052' const='yes' id='765a36d5'/>
    <pointer-type-def type-id='765a36d5' size-in-bits='64' id='4f04936d'/>
    <qualified-type-def type-id='881d2dac' const='yes' id='de3334b7'/>
    <pointer-type-def type-id='de3334b7' size-in-bits='64' id='679bd327'/>
    <qualified-type-def type-id='397cc2e9' const='yes' id='073e0060'/>
    <pointer-type-def type-id='073e0060' size-in-bits='64' id='b09a747e'/>
    <pointer-type-def type-id='698d8364' size-in-bits='64' id='25b55e32'/>
    <pointer-type-def type-id='881d2dac' size-in-bits='64' id='4e0a07ba'/>
    <pointer-type-def type-id='4e0a07ba' size-in-bits='64' id='69c9e7b0'/>
    <class-decl name='urds_region' is-struct='yes' visibility='default' is-declaration-only='yes' id='881d2dac'/>
    <function-decl name='urds_region_register' mangled-name='urds_region_register' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_region_register@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='69c9e7b0'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_region_release' mangled-name='urds_region_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_region_release@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='4e0a07ba'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_region_cookie' mangled-name='urds_region_cookie' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_region_cookie@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='679bd327'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='urds_send_request' mangled-name='urds_send_request' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_send_request@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='b09a747e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_recv_cookie' mangled-name='urds_recv_cookie' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_recv_cookie@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='urds_next_notices' mangled-name='urds_next_notices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_next_notices@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='25b55e32'/>
      <parameter type-id='f0981eed'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_status_text' mangled-name='urds_status_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_status_text@@URDS_0.1'>
      <parameter type-id='29831f25'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/api/wait.c' language='LANG_C11'>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <function-decl name='urds_wait' mangled-name='urds_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_wait@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9da381c4'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_arm' mangled-name='urds_arm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_arm@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='f0981eed'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_fd' mangled-name='urds_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_fd@@URDS_0.1'>
      <parameter type-id='4ffe9198'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_interrupt' mangled-name='urds_interrupt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_interrupt@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='urds_flush' mangled-name='urds_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_flush@@URDS_0.1'>
      <parameter type-id='258727b1'/>
      <parameter type-id='8b809c56'/>
      <parameter type-id='9da381c4'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/backend/af_rds/records.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='264' id='12da2087'>
      <subrange length='33' type-id='f0981eeb' id='6a5934df'/>
    </array-type-def>
    <enum-decl name='urds_kernel_table' id='f9ad0411'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='URDS_KERNEL_RDMA' value='0'/>
      <enumerator name='URDS_KERNEL_TCP' value='1'/>
      <enumerator name='URDS_KERNEL_COUNTERS' value='2'/>
      <enumerator name='URDS_KERNEL_SOCKETS' value='3'/>
      <enumerator name='URDS_KERNEL_CONNECTIONS' value='4'/>
      <enumerator name='URDS_KERNEL_PATHS' value='5'/>
      <enumerator name='URDS_KERNEL_RECEIVE_QUEUE' value='6'/>
      <enumerator name='URDS_KERNEL_SEND_QUEUE' value='7'/>
      <enumerator name='URDS_KERNEL_RETRANSMIT_QUEUE' value='8'/>
    </enum-decl>
    <class-decl name='urds_kernel_connection' size-in-bits='640' is-struct='yes' visibility='default' id='a9719a32'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='transport' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='flags' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='136'>
        <var-decl name='has_tos' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='next_send' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='next_receive' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='attempt_s' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='connected_s' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reset_s' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='index' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='attempts' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='reason' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_kernel_rdma' size-in-bits='1088' is-struct='yes' visibility='default' id='1a4b6f6a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='gid' type-id='f6ed712a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='peer_gid' type-id='f6ed712a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='service_level' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='has_rings' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='272'>
        <var-decl name='has_traffic' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='280'>
        <var-decl name='has_vectors' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='cache_allocs' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='qp_number' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='peer_qp_number' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='receive_allocs' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='receive_frees' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='send_allocs' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='send_frees' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='sent_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='received_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='read_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='written_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='send_poll_ms' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='receive_poll_ms' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='send_polls' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='receive_polls' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='send_vector' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1056'>
        <var-decl name='receive_vector' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_kernel_row' size-in-bits='1536' is-struct='yes' visibility='default' id='c5cfc7ea'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='local' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='peer' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='tos' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='' type-id='ac5ab596' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__1' size-in-bits='384' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='12da2087' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__2' size-in-bits='192' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f73'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='send_buffer' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='receive_buffer' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pid' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='congestion' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='inode' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__' size-in-bits='256' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f74'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='header_remaining' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data_remaining' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='sent_next' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='expected_unacknowledged' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='seen_unacknowledged' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__3' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f75'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sequence' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='urds_kernel_visitor' type-id='aba133c8' id='6cc1a29b'/>
    <union-decl name='__anonymous_union__' size-in-bits='1088' is-anonymous='yes' visibility='default' id='ac5ab596'>
      <data-member access='public'>
        <var-decl name='rdma' type-id='1a4b6f6a' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='connection' type-id='a9719a32' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='tcp' type-id='e7f43f74' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='counter' type-id='e7f43f72' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='socket' type-id='e7f43f73' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='message' type-id='e7f43f75' visibility='default'/>
      </data-member>
    </union-decl>
    <qualified-type-def type-id='c5cfc7ea' const='yes' id='568e52c1'/>
    <pointer-type-def type-id='568e52c1' size-in-bits='64' id='2d0c87f1'/>
    <pointer-type-def type-id='6cc1a29b' size-in-bits='64' id='d803a912'/>
    <function-decl name='urds_kernel_visit' mangled-name='urds_kernel_visit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_kernel_visit@@URDS_0.1'>
      <parameter type-id='f9ad0411'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='d803a912'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='aba133c8'>
      <parameter type-id='2d0c87f1'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='rds/base/addr.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='944' id='d8449f07'>
      <subrange length='118' type-id='f0981eeb' id='d3d55f9f'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='112' id='f01a039e'>
      <subrange length='14' type-id='f0981eeb' id='48882d96'/>
    </array-type-def>
    <class-decl name='sockaddr' size-in-bits='128' is-struct='yes' visibility='default' id='5221b18a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sa_family' type-id='376fda66' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='sa_data' type-id='f01a039e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sockaddr_storage' size-in-bits='1024' is-struct='yes' visibility='default' id='06b72fe4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ss_family' type-id='376fda66' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='__ss_padding' type-id='d8449f07' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='__ss_align' type-id='f0981eeb' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__socklen_t' type-id='f0981eed' id='83f97a0a'/>
    <typedef-decl name='sa_family_t' type-id='f0981eec' id='376fda66'/>
    <typedef-decl name='socklen_t' type-id='83f97a0a' id='6b2697b0'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='5221b18a' const='yes' id='9fb24b7f'/>
    <pointer-type-def type-id='9fb24b7f' size-in-bits='64' id='baac96cf'/>
    <pointer-type-def type-id='06b72fe4' size-in-bits='64' id='e37f0342'/>
    <function-decl name='urds_addr_is_ipv4' mangled-name='urds_addr_is_ipv4' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_is_ipv4@@URDS_0.1'>
      <parameter type-id='8b809c56'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_addr_from_sockaddr' mangled-name='urds_addr_from_sockaddr' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_from_sockaddr@@URDS_0.1'>
      <parameter type-id='600867bb'/>
      <parameter type-id='baac96cf'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_addr_to_sockaddr' mangled-name='urds_addr_to_sockaddr' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_to_sockaddr@@URDS_0.1'>
      <parameter type-id='8b809c56'/>
      <parameter type-id='e37f0342'/>
      <return type-id='6b2697b0'/>
    </function-decl>
    <function-decl name='urds_addr_resolve' mangled-name='urds_addr_resolve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_resolve@@URDS_0.1'>
      <parameter type-id='600867bb'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='149c6638'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_addr_host' mangled-name='urds_addr_host' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_host@@URDS_0.1'>
      <parameter type-id='8b809c56'/>
      <parameter type-id='26a90f95'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='urds_addr_text' mangled-name='urds_addr_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_text@@URDS_0.1'>
      <parameter type-id='8b809c56'/>
      <parameter type-id='26a90f95'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/base/error.c' language='LANG_C11'>
    <function-decl name='urds_last_error' mangled-name='urds_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_last_error@@URDS_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/base/interfaces.c' language='LANG_C11'>
    <function-decl name='urds_addr_is_local' mangled-name='urds_addr_is_local' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_is_local@@URDS_0.1'>
      <parameter type-id='8b809c56'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_addr_source_for' mangled-name='urds_addr_source_for' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_addr_source_for@@URDS_0.1'>
      <parameter type-id='600867bb'/>
      <parameter type-id='8b809c56'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/base/names.c' language='LANG_C11'>
    <enum-decl name='urds_counter' id='4f23bd65'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='URDS_SEND_QUEUED' value='0'/>
      <enumerator name='URDS_SEND_BYTES' value='1'/>
      <enumerator name='URDS_RECV_QUEUED' value='2'/>
      <enumerator name='URDS_RECV_BYTES' value='3'/>
      <enumerator name='URDS_CONN_RESET' value='4'/>
      <enumerator name='URDS_CONN_ESTABLISHED' value='5'/>
      <enumerator name='URDS_CONN_DIAL_FAILED' value='6'/>
      <enumerator name='URDS_CONN_REFUSED' value='7'/>
      <enumerator name='URDS_SEND_QUEUE_FULL' value='8'/>
      <enumerator name='URDS_SEND_RETRANSMITTED' value='9'/>
      <enumerator name='URDS_SEND_UNDELIVERABLE' value='10'/>
      <enumerator name='URDS_SEND_CONTROL' value='11'/>
      <enumerator name='URDS_RECV_CONTROL' value='12'/>
      <enumerator name='URDS_RECV_DROP_OLD_SEQ' value='13'/>
      <enumerator name='URDS_RECV_DROP_MALFORMED' value='14'/>
      <enumerator name='URDS_CONG_SEND_BLOCKED' value='15'/>
      <enumerator name='URDS_RECV_PING' value='16'/>
      <enumerator name='URDS_SEND_PONG' value='17'/>
      <enumerator name='URDS_COUNTERS' value='18'/>
    </enum-decl>
    <enum-decl name='urds_link_state' id='b4b0fe9d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='URDS_LINK_DOWN' value='0'/>
      <enumerator name='URDS_LINK_CONNECTING' value='1'/>
      <enumerator name='URDS_LINK_UP' value='2'/>
      <enumerator name='URDS_LINK_CONGESTED' value='3'/>
      <enumerator name='URDS_LINK_CLOSED' value='4'/>
    </enum-decl>
    <enum-decl name='urds_reason' id='065294d7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='URDS_REASON_NONE' value='0'/>
      <enumerator name='URDS_REASON_NO_ROUTE' value='1'/>
      <enumerator name='URDS_REASON_NO_LISTENER' value='2'/>
      <enumerator name='URDS_REASON_NO_ANSWER' value='3'/>
      <enumerator name='URDS_REASON_REJECTED' value='4'/>
      <enumerator name='URDS_REASON_PORT_DOWN' value='5'/>
      <enumerator name='URDS_REASON_DEVICE_GONE' value='6'/>
      <enumerator name='URDS_REASON_RESOURCES' value='7'/>
      <enumerator name='URDS_REASON_TRANSFER' value='8'/>
      <enumerator name='URDS_REASON_DISCONNECTED' value='9'/>
      <enumerator name='URDS_REASON_SILENT' value='10'/>
      <enumerator name='URDS_REASON_PROTOCOL' value='11'/>
      <enumerator name='URDS_REASON_RESET' value='12'/>
      <enumerator name='URDS_REASON_RESTARTED' value='13'/>
      <enumerator name='URDS_REASON_CLOSED' value='14'/>
      <enumerator name='URDS_REASON_KERNEL' value='15'/>
    </enum-decl>
    <qualified-type-def type-id='7de31b00' const='yes' id='25f4ab3d'/>
    <pointer-type-def type-id='25f4ab3d' size-in-bits='64' id='d7295535'/>
    <function-decl name='urds_version' mangled-name='urds_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_version@@URDS_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='urds_transport_name' mangled-name='urds_transport_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_transport_name@@URDS_0.1'>
      <parameter type-id='63079668'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='urds_transport_parse' mangled-name='urds_transport_parse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_transport_parse@@URDS_0.1'>
      <parameter type-id='80f4b756'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_link_state_name' mangled-name='urds_link_state_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_link_state_name@@URDS_0.1'>
      <parameter type-id='b4b0fe9d'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='urds_counter_name' mangled-name='urds_counter_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_counter_name@@URDS_0.1'>
      <parameter type-id='4f23bd65'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='urds_reason_name' mangled-name='urds_reason_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_reason_name@@URDS_0.1'>
      <parameter type-id='065294d7'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='urds_reason_remedy' mangled-name='urds_reason_remedy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_reason_remedy@@URDS_0.1'>
      <parameter type-id='065294d7'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='urds_event_text' mangled-name='urds_event_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_event_text@@URDS_0.1'>
      <parameter type-id='d7295535'/>
      <parameter type-id='26a90f95'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rds/gateway/gateway.c' language='LANG_C11'>
    <class-decl name='urds_gateway_attr' size-in-bits='384' is-struct='yes' visibility='default' id='130f2244'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='transport' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='local' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='report' type-id='29073ce6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='0ff56af6' const='yes' id='b4b9e5b7'/>
    <pointer-type-def type-id='b4b9e5b7' size-in-bits='64' id='1da47627'/>
    <qualified-type-def type-id='130f2244' const='yes' id='1239a95b'/>
    <pointer-type-def type-id='1239a95b' size-in-bits='64' id='21c5bce3'/>
    <pointer-type-def type-id='0ff56af6' size-in-bits='64' id='8885f92c'/>
    <pointer-type-def type-id='8885f92c' size-in-bits='64' id='f0e70472'/>
    <pointer-type-def type-id='dbad06f4' size-in-bits='64' id='29073ce6'/>
    <class-decl name='urds_gateway' is-struct='yes' visibility='default' is-declaration-only='yes' id='0ff56af6'/>
    <function-decl name='urds_gateway_open' mangled-name='urds_gateway_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_gateway_open@@URDS_0.1'>
      <parameter type-id='f0e70472'/>
      <parameter type-id='21c5bce3'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_gateway_serves' mangled-name='urds_gateway_serves' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_gateway_serves@@URDS_0.1'>
      <parameter type-id='1da47627'/>
      <parameter type-id='63079668'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_gateway_close' mangled-name='urds_gateway_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_gateway_close@@URDS_0.1'>
      <parameter type-id='8885f92c'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='dbad06f4'>
      <parameter type-id='d7295535'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='rds/state/notes.c' language='LANG_C11'>
    <typedef-decl name='urds_note_visitor' type-id='6dfa5cc6' id='181e245a'/>
    <pointer-type-def type-id='181e245a' size-in-bits='64' id='f349836d'/>
    <function-decl name='urds_note_write' mangled-name='urds_note_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_note_write@@URDS_0.2'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_note_visit' mangled-name='urds_note_visit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_note_visit@@URDS_0.2'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='f349836d'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='6dfa5cc6'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='rds/state/snapshot.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='128' id='ac1fa8c0'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <class-decl name='urds_endpoint_view' size-in-bits='832' is-struct='yes' visibility='default' id='a789618b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='owner' type-id='5faf66af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='local' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='transport' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='tos' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='send_buffer' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='receive_buffer' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='congested' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='stopped' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='inode' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='opened_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='updated_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_history_view' size-in-bits='3712' is-struct='yes' visibility='default' id='014c7630'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='owner' type-id='5faf66af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='kind' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='open_links' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='event' type-id='7de31b00' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_link_view' size-in-bits='2432' is-struct='yes' visibility='default' id='337b7d28'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='endpoint' type-id='bd04ac38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='info' type-id='0444a8b5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_owner' size-in-bits='256' is-struct='yes' visibility='default' id='5faf66af'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='endpoint_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='uid' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='pid' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='command' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_pair_view' size-in-bits='896' is-struct='yes' visibility='default' id='f90cb6f4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='local' type-id='f6ed712a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='peer' type-id='f6ed712a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='scope_id' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='tos' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='296'>
        <var-decl name='transport' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='304'>
        <var-decl name='reason' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='sent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='sent_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='received' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='received_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='attempts' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='resets' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='attempt_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='connected_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reset_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='urds_queued_message' size-in-bits='512' is-struct='yes' visibility='default' id='007237a9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='local' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='peer' type-id='2beb199b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='sequence' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='length' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='queue' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='488'>
        <var-decl name='tos' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='496'>
        <var-decl name='reserved' type-id='149c6638' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='a789618b' const='yes' id='39b325c2'/>
    <pointer-type-def type-id='39b325c2' size-in-bits='64' id='bd04ac38'/>
    <qualified-type-def type-id='014c7630' const='yes' id='7f653b73'/>
    <pointer-type-def type-id='7f653b73' size-in-bits='64' id='e55c6d1b'/>
    <qualified-type-def type-id='337b7d28' const='yes' id='04616c9d'/>
    <pointer-type-def type-id='04616c9d' size-in-bits='64' id='9c5e2415'/>
    <qualified-type-def type-id='f90cb6f4' const='yes' id='e0347ca1'/>
    <pointer-type-def type-id='e0347ca1' size-in-bits='64' id='7da00ed1'/>
    <qualified-type-def type-id='007237a9' const='yes' id='6c2a2af2'/>
    <pointer-type-def type-id='6c2a2af2' size-in-bits='64' id='1e617208'/>
    <qualified-type-def type-id='b1ddb1dc' const='yes' id='df53d867'/>
    <pointer-type-def type-id='df53d867' size-in-bits='64' id='ddfd8137'/>
    <pointer-type-def type-id='b1ddb1dc' size-in-bits='64' id='7923c3ca'/>
    <pointer-type-def type-id='7923c3ca' size-in-bits='64' id='934d59a0'/>
    <class-decl name='urds_snapshot' is-struct='yes' visibility='default' is-declaration-only='yes' id='b1ddb1dc'/>
    <function-decl name='urds_snapshot_take' mangled-name='urds_snapshot_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_take@@URDS_0.1'>
      <parameter type-id='934d59a0'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='urds_snapshot_free' mangled-name='urds_snapshot_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_free@@URDS_0.1'>
      <parameter type-id='7923c3ca'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='urds_snapshot_counter' mangled-name='urds_snapshot_counter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_counter@@URDS_0.1'>
      <parameter type-id='ddfd8137'/>
      <parameter type-id='4f23bd65'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='urds_snapshot_endpoint' mangled-name='urds_snapshot_endpoint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_endpoint@@URDS_0.1'>
      <parameter type-id='ddfd8137'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='bd04ac38'/>
    </function-decl>
    <function-decl name='urds_snapshot_link' mangled-name='urds_snapshot_link' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_link@@URDS_0.1'>
      <parameter type-id='ddfd8137'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='9c5e2415'/>
    </function-decl>
    <function-decl name='urds_snapshot_pair' mangled-name='urds_snapshot_pair' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_pair@@URDS_0.1'>
      <parameter type-id='ddfd8137'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7da00ed1'/>
    </function-decl>
    <function-decl name='urds_snapshot_message' mangled-name='urds_snapshot_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_message@@URDS_0.1'>
      <parameter type-id='ddfd8137'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='1e617208'/>
    </function-decl>
    <function-decl name='urds_snapshot_history' mangled-name='urds_snapshot_history' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_history@@URDS_0.1'>
      <parameter type-id='ddfd8137'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='e55c6d1b'/>
    </function-decl>
    <function-decl name='urds_snapshot_warning' mangled-name='urds_snapshot_warning' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='urds_snapshot_warning@@URDS_0.1'>
      <parameter type-id='ddfd8137'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
