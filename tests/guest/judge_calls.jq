# SPDX-License-Identifier: GPL-2.0-or-later
# Takes a report of calls, and in $lengths what the function's own clock says of each call. Gives a
# summary, and a line that starts with "wrong" for each fault.

def at($share): .[[($share * length - 1e-6 | ceil) - 1, 0] | max];
# A kernel that preempts can make any call slow, wherever that is. So time on a run queue is left out.
def queued: [.parts[] | select(.state == "runnable").ns] | add // 0;
def under($name): [.parts[] | select(.state != "runnable" and any(.stack[]; . == $name)).ns] | add // 0;

# The function's own clock leaves out its entry and its return. An interrupt there moves a call up
# by some ranks, and comes to a few calls in a thousand.
def within($low; $high; $calls): . >= $low and . <= $high + $calls * 10000;

($lengths | sort) as $true | .rows[] | select(.name == "optest_call")
| "\(.count) calls, \(.ns) of \($true | add) ns, p99 \(.p99_ns) of \($true | at(0.99)); \(.slow | under($culprit)) of \(.slow.ns) ns of the slow ones in \($culprit)",
  (select(.count != ($true | length) or .missed + .unfinished > 0) | "wrong count"),
  (select(.ns | within($true | add; $true | add; $true | length) | not) | "wrong total"),
  (select(([.spread[].count] | add) != .count or ([.spread[].ns] | add) != .ns) | "wrong spread"),
  ([.p50_ns, 0.5], [.p99_ns, 0.99], [.p999_ns, 0.999], [.max_ns, 1]
   | .[1] as $share | select(.[0] | within(0.95 * ($true | at($share)); 1.05 * ($true | at([$share + 0.005, 1] | min)); 1) | not)
   | "wrong quantile \($share)"),
  (select(.slowest[0].ns != .max_ns) | "wrong slowest"),
  (select((.slow | under($culprit)) < 0.75 * (.slow | .ns - queued)) | "wrong: the culprit has too little"),
  (select((.slow | under("optest_usual_work")) > 0.05 * .slow.ns) | "wrong: usual work is in slow calls")
