# SPDX-License-Identifier: GPL-2.0-or-later
# Takes a report of memory, and in $truth what the load has counted. Gives a summary, and a line that
# starts with "wrong" for each fault.

def sum(figure): map(figure) | add // 0;
# The stated margins are of two standard deviations. A sound estimate misses five once in a million.
def is_near($true; figure; high): (sum(figure) - $true | fabs) <= 2.5 * (sum(high - figure | . * .) | sqrt);

{"cache": "optest_object", "cache-bulk": "optest_object", "pages-bulk": "pages", "exact": "pages"} as $caches
| ($caches[$allocator] // $allocator) as $cache
| .step as $step | .warnings as $warnings
| [.rows[] | select(.symbol == "optest_churns")] as $churns
| [.rows[] | select(.symbol == "optest_leaks")] as $leaks
| "\($leaks | sum(.live_bytes)) of \($truth.leaked) leaked, \($churns | sum(.bytes)) of \($truth.churned) churned",
  (select($leaks | is_near($truth.leaked; .live_bytes; .live_high) | not) | "wrong leak"),
  (select($churns | is_near($truth.churned; .bytes; .bytes_high) | not) | "wrong churn"),
  ($leaks[], $churns[] | select(.cache | startswith($cache) | not) | "wrong cache \(.cache)"),
  ($churns[] | select(.live_bytes > 0 or .growing) | "wrong: a false leak in \(.cache)"),
  ($leaks[] | select($step == 1 and .live_high != .live_low) | "wrong: an estimate"),
  (.rows[] | select(.stack | any(test("^(allocate_slab|___slab_alloc)"))) | select(.kind == "pages" and (.symbol | test("slab|optest")))
   | "wrong: slab pages are counted again in \(.symbol)"),
  ($warnings[] | select(test("memory|allocators")) | "wrong: \(.)")
