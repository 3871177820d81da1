# SPDX-License-Identifier: GPL-2.0-or-later
# Takes a report of locks, and $truth from /proc/optest_scene. Gives a line for each lock that was
# waited for, and one that starts with "wrong" for each fault.

def ms: . / 1e6 | round;
def sum(f): [f] | add // 0;

# An actor's own clock also counts its way into and out of the lock, and our probes there.
def slack: 0.03 * . + 2e6;

. as $report | $truth[0] | to_entries[] | .key as $lock | .value as $true
| [$report.rows[] | select(.lock == $lock)] as $rows
| sum($rows[].ns) as $ns
| select($ns + $true.waited > 20e6)
| [$rows[].holders[]] as $holders
| sum($holders[] | select(.symbol == "[nobody]").ns) as $free
| sum($holders[] | select(.symbol == "[unknown]").ns) as $unknown
# Spinning that only ticks see is as exact as their number allows.
| (3 * (sum($rows[].sampled_ns) * 1e9 / $report.events[0].rate | sqrt)) as $noise
| "\($lock): \($ns | ms) of \($true.waited | ms) ms; free \($free | ms), unknown \($unknown | ms)",
  (select(($ns - $true.waited | fabs) > 0.05 * $true.waited + $noise + 2e6) | "wrong total"),
  (select(sum($holders[].ns) != $ns) | "wrong sum of holders"),
  (select($unknown > $most_unknown * $ns) | "wrong: too little is known"),
  ($holders | map(select(.symbol | startswith("[") | not)) | group_by(.symbol)[]
   | .[0].symbol as $name | sum(.[].ns) as $named | sum(.[].uncertainty_ns) as $interval
   | select($named > ($true.held[$name] // 0) + 1.5 * $interval + ($true.waited | slack) or
            ($true.held[$name] // 0) == 0 and $named > 2e6)
   | "wrong: \($name) has \($named | ms) +/- \($interval | ms) ms, and held it for \($true.held[$name] // 0 | ms)"),
  (select($free > $true.waited - ([$true.held[]] | max) + $noise + ($true.waited | slack))
   | "wrong: it was not free for so long")
