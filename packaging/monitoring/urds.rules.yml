# Alerts on what `rdsd --probe HOSTS --metrics ADDRESS:PORT` sees. docs/user/monitoring.md explains
# each one. They assume the default --probe-interval, and a scrape at least every 15 s.
#
# Several nodes watch each port. A port is blamed only on what most of its watchers see, so a bad
# node raises one alert, and none about the peers that it watches. Each job is a mesh of its own.
groups:
  - name: urds-mesh
    interval: 5s
    rules:
      # ---- Ports that nobody reaches. ----
      # A watcher has no say if its own port is down, or it cannot look up the name.
      - record: urds:port_watchers:count
        expr: |
          count by (job, peer, peer_port) (
            urds_probe_up unless ignoring (cause) urds_probe_fault{cause=~"local_fault|unknown_host"})

      - record: urds:port_reached:max
        expr: |
          max by (job, peer, peer_port) (
            urds_probe_up unless ignoring (cause) urds_probe_fault{cause=~"local_fault|unknown_host"})

      - record: urds:node_silent
        expr: max by (job, peer) (urds:port_reached:max) == 0

      - alert: UrdsResponderStopped
        expr: urds:node_silent and on (job, peer) urds_probe_fault{cause="no_responder"}
        for: 15s
        labels: {severity: warning, scope: host}
        annotations:
          summary: "{{ $labels.peer }} is up, but its rdsd is not answering"
          description: "The network reaches the host. Run systemctl status rdsd there."

      - alert: UrdsNodeDown
        expr: urds:node_silent unless on (job, peer) urds_probe_fault{cause="no_responder"}
        for: 15s
        labels: {severity: critical, scope: network}
        annotations:
          summary: "No port of {{ $labels.peer }} answers any node that probes it"
          description: "The host is down, or its cable is out. If you can log in, run rds-info --check there."

      - alert: UrdsPortDown
        expr: |
          urds:port_reached:max{peer_port!=""} == 0
            and on (job, peer) urds:port_reached:max == 1
            unless on (job, peer) urds_probe_fault{cause="no_responder"}
        for: 20s
        labels: {severity: critical, scope: network}
        annotations:
          summary: "Port {{ $labels.peer_port }} of {{ $labels.peer }} answers no node that probes it"
          description: "Its other ports do. Check the cable and the switch port, and run rds-info --check there."

      # ---- Loss. What a watcher loses on the way out, the watched port fails to receive. ----
      # A path carries 600 probes a minute, so 2% loss passes both limits in about 15 s, and one
      # stray drop on every path passes neither.
      - record: urds:path_dropped:ratio1m
        expr: |
          rate(urds_probes_dropped_total[1m])
            / ignoring (direction) group_left () (rate(urds_probes_sent_total[1m]) > 0)
            and ignoring (direction) urds_probe_up == 1

      - record: urds:port_dropped:ratio1m
        expr: avg by (job, peer, peer_port, direction) (urds:path_dropped:ratio1m)

      - record: urds:port_lossy:ratio1m
        expr: |
          urds:port_dropped:ratio1m > 0.005
            and avg by (job, peer, peer_port, direction) (urds:path_dropped:ratio1m > bool 0.003) > 0.6

      - record: urds:fabric_lossy:count
        expr: |
          count by (job) (count by (job, peer) (urds:port_lossy:ratio1m)) >= 4
            > count by (job) (count by (job, peer) (urds:port_reached:max)) / 4

      - alert: UrdsPortLossy
        expr: |
          (
            label_replace(max without (direction) (urds:port_lossy:ratio1m)
                and count without (direction) (urds:port_lossy:ratio1m) == 2, "direction", "both", "", "")
              or ignoring (direction)
            label_replace(urds:port_lossy:ratio1m{direction="outbound"}, "direction", "receive", "", "")
              or ignoring (direction)
            label_replace(urds:port_lossy:ratio1m{direction="inbound"}, "direction", "send", "", "")
          ) unless on (job) urds:fabric_lossy:count
        for: 10s
        labels: {severity: critical, scope: network}
        annotations:
          summary: "{{ $labels.peer }} {{ with $labels.peer_port }}port {{ . }} {{ end }}loses {{ $value | humanizePercentage }} of packets (direction: {{ $labels.direction }})"
          description: "Most of the nodes that probe it see the loss. Check its cable, its transceivers and its switch port."

      - alert: UrdsFabricLossy
        expr: urds:fabric_lossy:count
        for: 10s
        labels: {severity: critical, scope: network}
        annotations:
          summary: "{{ $value }} nodes lose packets at once"
          description: "That is more than a quarter of them, so look at the switches and the links between them."

  - name: urds-mesh-slow
    interval: 15s
    rules:
      # ---- Delay. It is judged by the fastest tenth of the round trips, which load seldom moves. ----
      - record: urds:node_wakeup_delay:seconds
        expr: rate(urds_probe_wakeup_delay_seconds_total[2m]) / (rate(urds_probe_wakeups_total[2m]) > 0)

      - record: urds:path_rtt:p10
        expr: histogram_quantile(0.1, rate(urds_probe_rtt_seconds_bucket[1m])) >= 0

      - record: urds:port_rtt:p10
        expr: min by (job, peer, peer_port) (urds:path_rtt:p10)

      # Without timestamps from the adapter or the kernel, a host's wait for a CPU looks like time in
      # the network. Its own timer is then about as late, which excuses it.
      - alert: UrdsPortSlow
        expr: |
          urds:port_rtt:p10 > 0.00025
            > on (job) group_left () 4 * quantile by (job) (0.5, urds:port_rtt:p10)
            unless urds:port_rtt:p10 < on (job, peer) group_left ()
              4 * max by (job, peer) (urds_probe_self_info * on (job, instance) group_left () urds:node_wakeup_delay:seconds)
        for: 2m
        labels: {severity: warning, scope: network}
        annotations:
          summary: "Round trips to {{ $labels.peer }} {{ with $labels.peer_port }}port {{ . }} {{ end }}take {{ $value | humanizeDuration }} or more"
          description: "That is over four times the usual, from every node that probes it. Look for congestion or pause frames at its switch port."

      # ---- Ports that come and go, or lose nearly everything. ----
      # Neither is down for long enough, and losses near an outage are not counted as drops. So this
      # goes by all unanswered probes, between hosts whose rdsd has neither stalled nor restarted.
      - record: urds:instance_prompt
        expr: urds:node_wakeup_delay:seconds < 0.002 and resets(urds_probe_wakeups_total[2m]) == 0

      # Prometheus may reach a node only over the cable that is at fault.
      - record: urds:node_name
        expr: last_over_time(urds_probe_self_info[11m])

      # The wait is longer than the window, so one outage cannot raise it.
      - alert: UrdsPortFlapping
        expr: |
          min by (job, peer, peer_port) (
            rate(urds_probes_lost_total[5m]) / (rate(urds_probes_sent_total[5m]) > 0)
              and on (job, instance) urds:instance_prompt
              unless ignoring (cause) last_over_time(urds_probe_fault{cause=~"local_fault|unknown_host"}[5m])) > 0.01
            and on (job, peer) (urds:node_name and on (job, instance) urds:instance_prompt)
            unless on (job, peer) ALERTS{alertname=~"UrdsNodeDown|UrdsResponderStopped", alertstate="firing"}
            unless on (job, peer, peer_port) ALERTS{alertname=~"UrdsPortDown|UrdsPortLossy", alertstate="firing"}
            unless on (job) urds:fabric_lossy:count
        for: 6m
        labels: {severity: critical, scope: network}
        annotations:
          summary: "{{ $labels.peer }} {{ with $labels.peer_port }}port {{ . }} {{ end }}comes and goes, and missed {{ $value | humanizePercentage }} of probes in 5 minutes"
          description: "Every node that probes it sees that. Check its cable and its switch port, and run rds-info --history there."

      # ---- What is left once the faults above are accounted for. ----
      - record: urds:node_blamed
        expr: |
          group by (job, peer) (
            urds:node_silent or urds:port_reached:max{peer_port!=""} == 0 or urds:port_lossy:ratio1m)

      - record: urds:instance_blamed
        expr: group by (job, instance) (urds_probe_self_info and on (job, peer) urds:node_blamed)

      - alert: UrdsPathsDown
        expr: |
          count by (job) (
            (urds_probe_fault{cause="no_answer"} or urds_probe_visit_failed)
              unless on (job, peer) urds:node_blamed
              unless on (job, instance) urds:instance_blamed)
        for: 3m
        labels: {severity: critical, scope: network}
        annotations:
          summary: "{{ $value }} paths are down between ports that work"
          description: "Look for a switch, a link between switches, or a route. The dashboard lists the paths."

      - alert: UrdsPathsLossy
        expr: |
          count by (job) (
            urds:path_dropped:ratio1m > 0.005
              unless on (job, peer) urds:node_blamed
              unless on (job, instance) urds:instance_blamed)
            unless urds:fabric_lossy:count
        for: 3m
        labels: {severity: warning, scope: network}
        annotations:
          summary: "{{ $value }} paths lose packets between ports that work"
          description: "Look for a link between switches. The dashboard lists the paths."

      - record: urds:port_cannot_probe:count
        expr: |
          count by (job, instance, port) (urds_probe_fault{cause="local_fault"})
            unless on (job, instance, port) urds_probe_up == 1
            unless on (job, instance) urds:instance_blamed

      # When a switch fails, or the cable between two hosts, no watcher is left to name the port.
      - alert: UrdsLinkDown
        expr: |
          urds:port_cannot_probe:count
            and on (job, instance, port) label_join(urds_port_active == 0, "port", ":", "device", "port")
        for: 30s
        labels: {severity: critical, scope: network}
        annotations:
          summary: "Port {{ $labels.port }} of {{ $labels.instance }} is not active"
          description: "No working port watches it, so look at what they share: a cable, a switch or the subnet manager."

      - alert: UrdsCannotProbe
        expr: |
          urds:port_cannot_probe:count
            unless on (job, instance, port) label_join(urds_port_active == 0, "port", ":", "device", "port")
        for: 1m
        labels: {severity: warning, scope: host}
        annotations:
          summary: "{{ $labels.instance }} cannot send probes{{ with $labels.port }} from {{ . }}{{ end }}"
          description: "Run rds-info --mesh there for the cause."

      - alert: UrdsUnknownHost
        expr: count by (job, peer) (urds_probe_fault{cause="unknown_host"})
        for: 30s
        labels: {severity: warning, scope: host}
        annotations:
          summary: "{{ $value }} nodes cannot look up {{ $labels.peer }}, and so do not probe it"
          description: "Check the list of hosts and the name server."

      # Without this, a mesh that nobody scrapes would look healthy.
      - alert: UrdsNotWatched
        expr: |
          max by (job) (urds_probe_hosts > 1) > count by (job) (count by (job, peer) (urds_probes_sent_total))
            or absent(urds_probe_hosts)
        for: 5m
        labels: {severity: warning, scope: host}
        annotations:
          summary: "Some hosts are watched by no node that Prometheus scrapes, so their faults raise no alert"
          description: "Check Prometheus's targets, and that rdsd runs on each with --probe and --metrics."

      - alert: UrdsListRefused
        expr: count by (job) (urds_probe_reload_failed == 1)
        for: 1m
        labels: {severity: warning, scope: host}
        annotations:
          summary: "{{ $value }} nodes refused the new list of hosts, and keep the old one"
          description: "The log of rdsd names the line at fault."

  - name: urds-ports
    interval: 30s
    rules:
      # Ports of one name and firmware are taken to be alike.
      - record: urds:port_rate:bytes_per_second
        expr: |
          (urds_port_rate_bytes_per_second and urds_port_active == 1)
            * on (job, instance, device, port) group_left (firmware, link_layer) urds_port_info

      - alert: UrdsLinkDegraded
        expr: |
          max by (job, instance, device, port) (
            urds:port_rate:bytes_per_second < max_over_time(urds:port_rate:bytes_per_second[6h])
              or
            urds:port_rate:bytes_per_second < on (job, device, port, firmware, link_layer) group_left ()
              quantile by (job, device, port, firmware, link_layer) (0.5, urds:port_rate:bytes_per_second))
        for: 1m
        labels: {severity: warning, scope: network}
        annotations:
          summary: "{{ $labels.device }}:{{ $labels.port }} of {{ $labels.instance }} runs at only {{ $value | humanize }}B/s"
          description: "That is less than it had, or than most ports like it have. Reseat or replace the cable."

      # A cable that is pulled or lossy raises errors too, and has an alert of its own already.
      - alert: UrdsPortErrors
        expr: |
          sum by (job, instance, device, port) (
            floor(increase(urds_port_errors_total[10m])) > urds_port_errors_allowed)
            unless on (job, instance) (urds:node_name and on (job, peer) last_over_time(
              ALERTS{alertname=~"UrdsNodeDown|UrdsPortDown|UrdsPortLossy|UrdsPortFlapping", alertstate="firing"}[11m]))
            unless on (job, instance) last_over_time(ALERTS{alertname="UrdsLinkDown", alertstate="firing"}[11m])
        for: 1m
        labels: {severity: warning, scope: network}
        annotations:
          summary: "{{ $labels.device }}:{{ $labels.port }} of {{ $labels.instance }} had {{ $value }} link errors in 10 minutes"
          description: "rds-info --devices there names the counters. Check the cable and its transceivers."
