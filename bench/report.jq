# Turns pairs of figures into a row, and rows into a table.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def row($arguments):
  $arguments as [$title, $unit, $relation, $target, $mode, $peer, $peer_mode]
  | map(.[0] / .[1]) as $ratios
  | { type: "comparison", $title, $unit, $relation, target: ($target | tonumber),
      ours: (map(.[0]) | median), $mode, $peer, theirs: (map(.[1]) | median), $peer_mode,
      ratio: ($ratios | median), min_ratio: ($ratios | min), max_ratio: ($ratios | max), pairs: . }
  | .met = if $relation == "<=" then .ratio <= .target else .ratio >= .target end;

def figure: if . >= 100 then round else . * 100 | round / 100 end;

def table:
  "| Measure | Ours | Peer | Ratio: median (range) | Target |",
  "|---|---|---|---|---|",
  (.[] | "| \(.title) | \(.ours | figure) \(.unit), \(.mode)"
    + " | \(.peer): \(.theirs | figure) \(.unit), \(.peer_mode)"
    + " | \(.ratio | figure) (\(.min_ratio | figure) to \(.max_ratio | figure))"
    + " | \(.relation) \(.target): \(if .met then "met" else "MISSED" end) |");
