/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a report is to show. Each layout is one function, in a file of its own. */
#ifndef OP_RENDER_VIEW_H
#define OP_RENDER_VIEW_H

#include <jansson.h>

#include "lib/profile/tally.h"

enum op_sort_key {
	OP_SORT_SAMPLE,
	OP_SORT_IMAGE,
	OP_SORT_APP,
	OP_SORT_SYMBOL,
	OP_SORT_DEBUG,
	OP_SORT_VMA,
	OP_NR_SORT_KEYS
};

struct op_view {
	FILE *out;
	const char *title; /* the command line */
	const char *specification;
	const char *filters; /* the options and words that choose the samples */
	int axes[OP_NR_PUBLIC_AXES + 1]; /* ends with -1 */
	int sort[OP_NR_SORT_KEYS + 1]; /* ends with -1 */
	double threshold;
	bool has_threshold;
	bool marks_kernel; /* for folded stacks */
	bool plain_types; /* for pprof: only letters, digits and _ in the names of its types */
	u64 limit; /* for pprof: the most stacks to write, or 0 */
	json_t *listings; /* for HTML: what opannotate --json printed, or NULL */
	const char *callers;
	const char *callees;
	bool children;
	bool callgraph;
	bool details;
	bool debug_info;
	bool show_address;
	bool accumulated;
	bool global_percent;
	bool long_names;
	bool reverse;
	bool no_header;
};

#define OP_VIEW(file) ((struct op_view){ .out = (file), .axes = { -1 }, .sort = { -1 } })

/*
 * Writes the profile's selection to @view->out. The caller checks that stream for failed writes,
 * and @profile->no_memory too.
 */
typedef struct op_error *op_renderer(struct op_profile *profile, const struct op_view *view);

/* The classic layouts. */
op_renderer op_render_images, op_render_symbols, op_render_callgraph, op_render_xml;
struct op_error *op_render_symbol_diff(struct op_profile *before, struct op_profile *after,
				       const struct op_view *view);

/* The layouts of --by and --children, and of --callers and --callees. */
op_renderer op_render_table, op_render_trees;
op_renderer op_render_waits, op_render_waits_json, op_render_locks, op_render_locks_json;
op_renderer op_render_stalls, op_render_stalls_json, op_render_latencies, op_render_latencies_json;
op_renderer op_render_memory, op_render_memory_json, op_render_kernel_log;
/* The formats for other programs. */
op_renderer op_render_json, op_render_csv, op_render_folded, op_render_callgrind, op_render_pprof;
op_renderer op_render_svg, op_render_html, op_render_firefox;

#endif
