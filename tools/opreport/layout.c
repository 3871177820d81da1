// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/opreport/layout.h"

const char *const op_format_names[OP_NR_FORMATS] = { "text",  "json", "csv",  "folded", "callgrind",
						     "pprof", "svg",  "html", "xml",	"firefox" };

/* Any of these asks for rows of functions or of axes, in place of a list of waits, locks or memory.
 */
#define OTHER_ROWS                                                                                \
	(OP_ASK_SYMBOLS | OP_ASK_CALLERS | OP_ASK_CALLEES | OP_ASK_CHILDREN | OP_ASK_DEBUG_INFO | \
	 OP_ASK_BY)

/* The options that several layouts follow. */
#define ANY_LIST (OP_ASK_NO_HEADER | OP_ASK_THRESHOLD)
#define CLASSIC_LIST (ANY_LIST | OP_ASK_LONG_NAMES | OP_ASK_SORT | OP_ASK_REVERSE)
#define CODE_COLUMNS (OP_ASK_DEBUG_INFO | OP_ASK_SHOW_ADDRESS)
#define TABLE                                                                             \
	(ANY_LIST | OP_ASK_CHILDREN | OP_ASK_BY | OP_ASK_DEBUG_INFO | OP_ASK_LONG_NAMES | \
	 OP_ASK_GLOBAL_PERCENT | OP_ASK_REVERSE)

#define BOTH_SIDES (OP_LOCK_WAITERS | OP_LOCK_HOLDERS)
#define WITH_WALL_TIME (OP_REPORT_WALL_TIME_TOO | OP_REPORT_FOCUSED)
#define BOTH_MEASURES (OP_SEES_LIVE | OP_SEES_ALLOCATED)
#define OF_CALLS (OP_REPORT_CALLS_TOO | OP_REPORT_OF_CALLS | OP_REPORT_WANTS_TIMES)

/* clang-format off */
#define DIFF(format, renderer, more_traits) \
	{ "--diff", format, OP_ASK_DIFF, .compare = (renderer), .has_header = true, \
	  .follows = ANY_LIST | OP_ASK_BY | OP_ASK_PER | OP_ASK_FAIL_ABOVE, \
	  .traits = OP_REPORT_MAY_BE_EMPTY | (more_traits) }
#define DIFF_OF_CALLS(format, renderer) \
	{ "--diff --calls", format, OP_ASK_CALLS, .compare = (renderer), .has_header = true, \
	  .follows = ANY_LIST, .traits = OF_CALLS | OP_REPORT_MAY_BE_EMPTY }
#define TEXT_AND_JSON(name, renderer, ...) \
	{ name, OP_FORMAT_TEXT, __VA_ARGS__, .render = (renderer), .has_header = true }, \
	{ name, OP_FORMAT_JSON, __VA_ARGS__, .render = renderer##_json, .has_header = true }
#define EXPORT(format, renderer, ...) \
	{ "this format", format, .render = (renderer), __VA_ARGS__ }

/* The first that fits is taken, so the last one of each format needs nothing to choose it. */
static const struct op_layout layouts[] = {
	TEXT_AND_JSON("--calls", op_render_latencies, OP_ASK_CALLS, .unless = OP_ASK_DIFF,
		      .follows = ANY_LIST, .lock_sides = OP_LOCK_HOLDERS,
		      .traits = OF_CALLS | OP_REPORT_WALL_TIME_TOO),
	DIFF_OF_CALLS(OP_FORMAT_TEXT, op_render_latency_diff),
	DIFF_OF_CALLS(OP_FORMAT_JSON, op_render_latency_diff_json),
	DIFF(OP_FORMAT_TEXT, op_render_comparison, 0),
	DIFF(OP_FORMAT_JSON, op_render_comparison_json, 0),
	DIFF(OP_FORMAT_HTML, op_render_comparison_html, OP_REPORT_KEPT),
	{ "a comparison in braces", OP_FORMAT_TEXT, OP_ASK_BRACES,
	  .render_pair = op_render_symbol_diff, .traits = OP_REPORT_NO_STAND_INS,
	  .follows = CLASSIC_LIST | CODE_COLUMNS | OP_ASK_ACCUMULATED, .only_counts = true },

	{ "--kernel-log", OP_FORMAT_TEXT, OP_ASK_KERNEL_LOG, .render = op_render_kernel_log,
	  .follows = OP_ASK_NO_HEADER, .traits = OP_REPORT_MAY_BE_EMPTY, .has_header = true },
	TEXT_AND_JSON("--stalls", op_render_stalls, OP_ASK_STALLS, .unless = OP_ASK_TIME,
		      .follows = ANY_LIST, .traits = OP_REPORT_NEEDS_TIMES),
	TEXT_AND_JSON("--waits", op_render_waits, OP_ASK_WAITS, .unless = OTHER_ROWS,
		      .follows = ANY_LIST, .traits = OP_REPORT_MARKS_IDLE | OP_REPORT_WANTS_TIMES),
	TEXT_AND_JSON("--locks", op_render_locks, OP_ASK_LOCKS, .unless = OTHER_ROWS | OP_ASK_HOLDERS,
		      .follows = ANY_LIST, .lock_sides = BOTH_SIDES),
	TEXT_AND_JSON("--memory", op_render_memory, OP_ASK_MEMORY, .unless = OTHER_ROWS & ~OP_ASK_BY,
		      .follows = ANY_LIST | OP_ASK_BY | OP_ASK_LONG_NAMES, .traits = OP_REPORT_WANTS_TIMES,
		      .memory_measures = BOTH_MEASURES | OP_SEES_FREED, .parts_memory = true),

	{ "--callers or --callees", OP_FORMAT_TEXT, OP_ASK_CALLERS | OP_ASK_CALLEES,
	  .render = op_render_trees, .has_header = true,
	  .follows = ANY_LIST | OP_ASK_CALLERS | OP_ASK_CALLEES | OP_ASK_GLOBAL_PERCENT },
	{ "--by or --children", OP_FORMAT_TEXT, OP_ASK_BY | OP_ASK_CHILDREN | OP_ASK_TIME,
	  .render = op_render_table, .has_header = true, .follows = TABLE },
	{ "--callgraph", OP_FORMAT_TEXT, OP_ASK_CALLGRAPH,
	  .render = op_render_callgraph, .traits = OP_REPORT_NO_STAND_INS | OP_REPORT_CALLEES,
	  .follows = CLASSIC_LIST | CODE_COLUMNS | OP_ASK_CALLGRAPH | OP_ASK_GLOBAL_PERCENT },
	{ "--symbols", OP_FORMAT_TEXT,
	  OP_ASK_SYMBOLS | OP_ASK_DETAILS | CODE_COLUMNS | OP_ASK_ACCUMULATED | OP_ASK_FUNCTIONS,
	  .render = op_render_symbols, .traits = OP_REPORT_NO_STAND_INS | OP_REPORT_FLAT,
	  .follows = CLASSIC_LIST | CODE_COLUMNS | OP_ASK_DETAILS | OP_ASK_ACCUMULATED |
		     OP_ASK_GLOBAL_PERCENT },
	{ "the list of images", OP_FORMAT_TEXT,
	  .render = op_render_images, .follows = CLASSIC_LIST | OP_ASK_GLOBAL_PERCENT,
	  .traits = OP_REPORT_NO_STAND_INS | OP_REPORT_FLAT | OP_REPORT_NO_NAMES },

	EXPORT(OP_FORMAT_JSON, op_render_json, .follows = TABLE, .has_header = true),
	EXPORT(OP_FORMAT_CSV, op_render_csv, .follows = TABLE),
	EXPORT(OP_FORMAT_FOLDED, op_render_folded, .follows = OP_ASK_MARK_KERNEL),
	EXPORT(OP_FORMAT_CALLGRIND, op_render_callgrind, .follows = OP_ASK_DEBUG_INFO),
	EXPORT(OP_FORMAT_PPROF, op_render_pprof, .follows = OP_ASK_DEBUG_INFO | OP_ASK_LIMIT | OP_ASK_PLAIN_TYPES,
	       .memory_measures = BOTH_MEASURES),
	EXPORT(OP_FORMAT_SVG, op_render_svg, .traits = OP_REPORT_KEPT, .has_header = true),
	EXPORT(OP_FORMAT_HTML, op_render_html, .lock_sides = BOTH_SIDES, .has_header = true,
	       .traits = WITH_WALL_TIME | OP_REPORT_WANTS_TIMES | OP_REPORT_KEPT | OP_REPORT_CALLS_TOO,
	       .has_listings = true, .memory_measures = BOTH_MEASURES, .parts_memory = true),
	EXPORT(OP_FORMAT_XML, op_render_xml, .traits = OP_REPORT_NO_STAND_INS, .only_counts = true,
	       .follows = ANY_LIST | CODE_COLUMNS | OP_ASK_DETAILS | OP_ASK_CALLGRAPH |
			  OP_ASK_LONG_NAMES),
	EXPORT(OP_FORMAT_FIREFOX, op_render_firefox, .lock_sides = OP_LOCK_WAITERS,
	       .traits = WITH_WALL_TIME | OP_REPORT_NEEDS_TIMES),
};
/* clang-format on */

static bool fits(const struct op_layout *layout, enum op_format format, unsigned int asked)
{
	return layout->format == format && !(asked & layout->unless) &&
		(!layout->chosen_by || (asked & layout->chosen_by));
}

const struct op_layout *op_layout_choose(enum op_format format, unsigned int asked)
{
	const struct op_layout *layout = layouts;

	while (!fits(layout, format, asked))
		layout++;
	return layout;
}
