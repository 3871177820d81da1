# SPDX-License-Identifier: GPL-2.0-or-later
# Takes the rows of the jobs by requester. $truth has the nanoseconds that those of "heavy" and of
# "light" took, and $all counts the jobs' samples, with a requester or without.
# Gives a summary, and a line that starts with "wrong" for each fault.

# Under --icount, a platform clock slows while the CPUs idle, so the run's mean rate is not the jobs'.
(if .rows[0].ns then 1 else ($truth | add) / 1e6 / $all end) as $tick_ms
| (.rows | map({ (.requester): (if .ns then .ns / 1e6 else .samples * $tick_ms end) }) | add // {}) as $ms
| "\($ms | map_values(round) | tojson) of \($truth | map(. / 1e6 | round))",
  ({ heavy: ($truth[0] / 1e6), light: ($truth[1] / 1e6) } | to_entries[]
   # Each of the 100 runs may have a tick more or less.
   | select((($ms[.key] // 0) - .value | fabs) > 0.05 * .value + 20 * $tick_ms)
   | "wrong: \(.key) has asked for \(.value) ms"),
  (select($ms | del(.light, .heavy) | length > 0) | "wrong: others have a share")
