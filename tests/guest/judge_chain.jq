# SPDX-License-Identifier: GPL-2.0-or-later
# Takes a report of waits, $truth from the load "relay", and $root, the number of its slowest stage.
# Gives a line for the chain of the front's waits, and one that starts with "wrong" for each fault.

def ms: . / 1e6 | round;

[.rows[] | select(.command == "front" and .state == "asleep" and (.symbol | endswith("pipe_read")))]
| max_by(.ns) | .chain as $chain
| ($truth | INDEX(.command)) as $stages | $stages["stage_\($root)"] as $culprit
| ($chain | map("\(.command) \(.state) \(.ns | ms) in \(.stack[-1])") | join(", ")),
  (select(($chain | map(.command)) !=
          [range($root) | "stage_\(. + 1)"] + [select($culprit.naps) | "[hardirq]"]) | "wrong commands"),
  ($chain[$root - 1]
   | (select(.state != if $culprit.naps then "asleep" else "running" end or
             (any(.stack[]?; test(if $culprit.naps then "nanosleep" else "^compute" end)) | not))
      | "wrong root"),
     (select(.ns < 0.75 * $culprit.worked) | "wrong: the root has too little of \($culprit.worked | ms) ms")),
  ($chain[] | select($stages[.command]) | $stages[.command] as $stage
   | (if any(.stack[]; endswith("pipe_read")) then $stage.asked else $stage.worked end) as $most
   | select(.ns > 1.05 * $most + 2e6) | "wrong: \(.command) has more than its \($most | ms) ms")
