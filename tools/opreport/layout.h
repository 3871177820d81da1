/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reports that opreport can write, and the options that lead to each. */
#ifndef OP_OPREPORT_LAYOUT_H
#define OP_OPREPORT_LAYOUT_H

#include "lib/render/comparison.h"

enum op_format {
	OP_FORMAT_TEXT,
	OP_FORMAT_JSON,
	OP_FORMAT_CSV,
	OP_FORMAT_FOLDED,
	OP_FORMAT_CALLGRIND,
	OP_FORMAT_PPROF,
	OP_FORMAT_SVG,
	OP_FORMAT_HTML,
	OP_FORMAT_XML,
	OP_FORMAT_FIREFOX,
	OP_NR_FORMATS
};

extern const char *const op_format_names[OP_NR_FORMATS];

/* What a command line asks for. Most bits stand for the option of that name. */
enum op_ask {
	/* These shape a report, and are refused by one that would ignore them. */
	OP_ASK_DETAILS = 1 << 0,
	OP_ASK_CALLGRAPH = 1 << 1,
	OP_ASK_CHILDREN = 1 << 2,
	OP_ASK_CALLERS = 1 << 3,
	OP_ASK_CALLEES = 1 << 4,
	OP_ASK_BY = 1 << 5,
	OP_ASK_LIMIT = 1 << 6,
	OP_ASK_PER = 1 << 7,
	OP_ASK_FAIL_ABOVE = 1 << 8,
	OP_ASK_DEBUG_INFO = 1 << 9,
	OP_ASK_SHOW_ADDRESS = 1 << 10,
	OP_ASK_ACCUMULATED = 1 << 11,
	OP_ASK_LONG_NAMES = 1 << 12,
	OP_ASK_NO_HEADER = 1 << 13,
	OP_ASK_GLOBAL_PERCENT = 1 << 14,
	OP_ASK_THRESHOLD = 1 << 15,
	OP_ASK_SORT = 1 << 16,
	OP_ASK_REVERSE = 1 << 17,
	OP_ASK_MARK_KERNEL = 1 << 18,
	OP_ASK_PLAIN_TYPES = 1 << 19,
	OP_ASK_ANY_SHAPE = (1 << 20) - 1,

	/* These only help to choose a report. */
	OP_ASK_SYMBOLS = 1 << 20,
	OP_ASK_WAITS = 1 << 21,
	OP_ASK_LOCKS = 1 << 22, /* also implied by --holders and --by=lock */
	OP_ASK_HOLDERS = 1 << 23,
	OP_ASK_STALLS = 1 << 24,
	OP_ASK_DIFF = 1 << 25,
	OP_ASK_BRACES = 1 << 26, /* the words are those of a classic comparison */
	OP_ASK_TIME = 1 << 27, /* some option asks for nanoseconds or bytes in place of samples */
	OP_ASK_FUNCTIONS = 1 << 28, /* a filter or an order is about functions */
	OP_ASK_CALLS = 1 << 29,
	OP_ASK_MEMORY = 1 << 30, /* also implied by --cache and --by=cache */
};

/* One more, for which an enum has no room. */
#define OP_ASK_KERNEL_LOG (1U << 31)

struct op_layout {
	const char *name; /* in messages */
	enum op_format format;
	/* It is chosen by any bit of enum op_ask in the first, unless one in the second is set. */
	unsigned int chosen_by;
	unsigned int unless;
	unsigned int follows; /* the bits of OP_ASK_ANY_SHAPE that it takes */

	/* Exactly one of these three is set. */
	op_renderer *render;
	op_comparison_renderer *compare;
	struct op_error *(*render_pair)(struct op_profile *before, struct op_profile *after,
					const struct op_view *view);

	unsigned int traits; /* enum op_report_trait */
	unsigned int lock_sides; /* those that it shows unasked; see struct op_query */
	/* The bits of OP_SEES_MEMORY that it shows side by side; with none, the one asked for. */
	unsigned int memory_measures;
	bool parts_memory; /* it keeps the groups apart, and so shows all unless some are asked for
			    */
	bool has_header; /* otherwise the header goes to standard error */
	bool has_listings;
	bool only_counts; /* it cannot show time */
};

/* Returns the layout for the bits @asked. There is one for every format. */
const struct op_layout *op_layout_choose(enum op_format format, unsigned int asked);

static inline int op_layout_nr_profiles(const struct op_layout *layout)
{
	return layout->render ? 1 : 2;
}

#endif
