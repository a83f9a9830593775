# Turns pairs of figures into a row, and rows into a table.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def row($arguments):
  $arguments as [$title, $unit, $relation, $target, $mode, $peer, $peer_mode]
  | map(.[0] / .[1]) as $ratios
  | { type: "comparison", $title, $unit, $relation, target: ($target | tonumber),
      ours: (map(.[0]) | median), $mode, $peer, theirs: (map(.[1]) | median), $peer_mode,
      ratio: ($ratios | median), min_ratio: ($ratios | min), max_ratio: ($ratios | max), pairs: . }
  | .met = if $relation == "<=" then .ratio <= .target else .ratio >= .target end;

def figure:
  if . >= 1e6 then "\(. / 1e5 | round / 10) M"
  elif . >= 100 then round
  elif . >= 1 then . * 100 | round / 100
  else . * 1000 | round / 1000 end;

def side($value; $mode): "\($value | figure) \(.unit)" + if $mode == "only" then "" else ", \($mode)" end;

def spread: "\(.ratio | figure) (\(.min_ratio | figure) to \(.max_ratio | figure))";

def table:
  "| Path and measure | Ours | Peer | Ratio: median (range) | Target |",
  "|---|---|---|---|---|",
  (.[] | "| \(.title) | "
    + if .peer then "\(side(.ours; .mode)) | \(.peer): \(side(.theirs; .peer_mode)) | \(spread)"
      else "\(spread) \(.unit) | | " end
    + " | \(.relation) \(.target): \(if .met then "met" else "MISSED" end) |");

# Each row as a multiple of its target, on a logarithmic axis, so that better is always to the right.
def plot:
  def x($row): (if $row.relation == "<=" then $row.target / . else . / $row.target end)
    | [([log2, -3] | max), 3] | min | 680 + 60 * . | round;
  (length * 22 + 20) as $bottom
  | "<svg xmlns='http://www.w3.org/2000/svg' width='900' height='\($bottom + 45)' font-family='sans-serif' font-size='12'>",
    "<rect width='100%' height='100%' fill='white'/>",
    (["1/8", "1/4", "1/2", "target", "2", "4", "8"] | to_entries[] | (500 + 60 * .key) as $x
      | "<path d='M\($x) 10V\($bottom)' stroke='\(if .key == 3 then "black" else "#ddd" end)'/>"
      + "<text x='\($x)' y='\($bottom + 15)' text-anchor='middle'>\(.value)</text>"),
    "<text x='680' y='\($bottom + 35)' text-anchor='middle'>times as good as the target: median and range</text>",
    (to_entries[] | (25 + 22 * .key) as $y | .value as $row | (if $row.met then "#1a7f37" else "#cf222e" end) as $colour
      | "<text x='485' y='\($y + 4)' text-anchor='end'>\($row.title | @html)</text>"
      + "<path d='M\($row.min_ratio | x($row)) \($y)H\($row.max_ratio | x($row))' stroke='\($colour)' stroke-width='2'/>"
      + "<circle cx='\($row.ratio | x($row))' cy='\($y)' r='4' fill='\($colour)'/>"),
    "</svg>";
