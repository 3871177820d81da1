# SPDX-License-Identifier: GPL-2.0-or-later
# Takes a report of stalls, in which optest_guilty() has stalled $rounds times for $us. All must have
# been found if $all is true. Other code has offered its CPU every $yield_us. Gives a line, and one
# that starts with "wrong" for each fault.

def ms: . * 1e4 | round / 10;

0.001 as $period | ($us / 1e6) as $truth
| [.rows[] | select(any(.stack[]; startswith("optest_")) and .duration > $yield_us / 1e6 + 1.2 * $period)]
| "\(length) of \($rounds) stalls, \(map(.duration | ms) | [min, max]) of \($truth | ms) ms",
  (select(length > $rounds or ($all and length < $rounds)) | "wrong number"),
  (.[] | (select(any(.stack[]; . == "optest_guilty") | not) | "wrong: \(.symbol) is innocent"),
         (select(.duration > $truth + 1.2 * $period) | "wrong: \(.duration | ms) ms is too long"),
         (select($all and .duration + .uncertainty < $truth - 0.2 * $period)
          | "wrong: \(.duration | ms) +/- \(.uncertainty | ms) ms is too short"))
