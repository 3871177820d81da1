// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "tools/opreport/layout.h"

static bool has_braces(const struct op_report_options *options)
{
	op_array_for_each(word, &options->words) {
		if (!strcmp(*word, "{") || !strcmp(*word, "}") || !strcmp(*word, "{}"))
			return true;
	}
	return false;
}

static bool has_other_rows(const struct op_report_options *options)
{
	const struct op_view *view = &options->view;

	return options->symbols || view->callers || view->callees || view->children ||
		view->debug_info || view->axes[0] >= 0;
}

/* The axes of waits ask for wall time as the filter does. A page has it beside the CPU samples. */
static void choose_time(struct op_report_options *options)
{
	struct op_query *query = &options->query;

	query->of_locks |= options->holders;
	for (const int *axis = options->view.axes; *axis >= 0; axis++) {
		query->of_locks |= *axis == OP_BY_LOCK;
		query->by_time |= *axis == OP_BY_TIME;
	}
	if (options->waits && !query->states)
		query->states = OP_WAITING_STATES;
	for (const int *axis = options->view.axes; *axis >= 0 && !op_query_is_of_time(query);
	     axis++)
		query->states = *axis == OP_BY_STATE || *axis == OP_BY_WAKER ? OP_ALL_STATES : 0;
	query->wall_time_too =
		!op_query_is_of_time(query) && options->format == OP_FORMAT_HTML && !options->diff;
	query->wall_time_too |= options->format == OP_FORMAT_FIREFOX && !op_query_is_of_time(query);
	query->focus_on_workload = options->waits || query->wall_time_too;
	query->wants_times = options->format == OP_FORMAT_HTML && !options->diff;
	query->requires_times = options->stalls || options->format == OP_FORMAT_FIREFOX;
	query->is_kept = options->format == OP_FORMAT_HTML || options->format == OP_FORMAT_SVG;
}

static enum op_layout_choice choose_layout(const struct op_report_options *options)
{
	const struct op_query *query = &options->query;
	const struct op_view *view = &options->view;

	if (options->diff)
		return OP_LAYOUT_DIFF;
	if (has_braces(options))
		return OP_LAYOUT_CLASSIC_DIFF;
	if (options->stalls)
		return OP_LAYOUT_STALLS;
	if (options->waits && !has_other_rows(options) && options->format <= OP_FORMAT_JSON)
		return OP_LAYOUT_WAITS;
	if (query->of_locks && !options->holders && !has_other_rows(options) &&
	    options->format <= OP_FORMAT_JSON)
		return OP_LAYOUT_LOCKS;
	if (options->format != OP_FORMAT_TEXT)
		return OP_LAYOUT_EXPORT;
	if (view->callers || view->callees)
		return OP_LAYOUT_TREES;
	if (view->children || view->axes[0] >= 0 || op_query_is_of_time(query))
		return OP_LAYOUT_TABLE;
	if (view->callgraph)
		return OP_LAYOUT_CALLGRAPH;
	if (options->symbols || view->details || view->debug_info || view->show_address ||
	    view->accumulated || view->sort[0] > OP_SORT_SAMPLE || query->include_symbols ||
	    query->exclude_symbols || query->inline_frames)
		return OP_LAYOUT_SYMBOLS;
	return OP_LAYOUT_IMAGES;
}

static unsigned int choose_lock_sides(const struct op_report_options *options)
{
	bool is_page = options->format == OP_FORMAT_HTML && !options->diff;

	if (options->holders)
		return OP_LOCK_HOLDERS;
	if (options->layout == OP_LAYOUT_LOCKS || (is_page && !options->query.states))
		return OP_LOCK_WAITERS | OP_LOCK_HOLDERS;
	return options->query.of_locks ||
			(options->format == OP_FORMAT_FIREFOX && !options->query.states) ?
		OP_LOCK_WAITERS :
		0;
}

/* The options about the look of a report that this one can follow. Any other would be ignored. */
static const char *usable_options(const struct op_report_options *options)
{
	static const char *const by_layout[] = {
		[OP_LAYOUT_IMAGES] =
			"long-filenames,no-header,global-percent,threshold,sort,reverse-sort",
		[OP_LAYOUT_SYMBOLS] =
			"details,debug-info,show-address,accumulated,long-filenames,no-header,global-percent,threshold,sort,reverse-sort",
		[OP_LAYOUT_CALLGRAPH] =
			"callgraph,debug-info,show-address,long-filenames,no-header,global-percent,threshold,sort,reverse-sort",
		[OP_LAYOUT_TABLE] =
			"children,by,debug-info,long-filenames,no-header,global-percent,threshold,reverse-sort",
		[OP_LAYOUT_TREES] = "callers,callees,no-header,global-percent,threshold",
		[OP_LAYOUT_WAITS] = "no-header,threshold",
		[OP_LAYOUT_LOCKS] = "no-header,threshold",
		[OP_LAYOUT_STALLS] = "no-header,threshold",
		[OP_LAYOUT_CLASSIC_DIFF] =
			"debug-info,show-address,accumulated,long-filenames,no-header,threshold,sort,reverse-sort",
		[OP_LAYOUT_DIFF] = "by,per,fail-above,no-header,threshold",
	};

	if (options->layout != OP_LAYOUT_EXPORT)
		return by_layout[options->layout];
	if (options->format == OP_FORMAT_JSON || options->format == OP_FORMAT_CSV)
		return by_layout[OP_LAYOUT_TABLE];
	if (options->format == OP_FORMAT_XML)
		return "details,callgraph,debug-info,show-address,long-filenames,no-header,threshold";
	if (options->format == OP_FORMAT_PPROF)
		return "debug-info,limit";
	return options->format == OP_FORMAT_CALLGRIND ? "debug-info" : "";
}

static struct op_error *check_times(const struct op_report_options *options)
{
	if (options->nr_slices > 1 && options->layout < OP_LAYOUT_CLASSIC_DIFF)
		return op_error_hint(op_error_new("there are two slices of --time"),
				     "give one, or compare them with --diff");
	if (options->query.interval && !options->query.by_time)
		return op_error_hint(op_error_new("--interval is the step of --by=time"),
				     "add that");
	if (options->stalls &&
	    (options->layout != OP_LAYOUT_STALLS || options->format > OP_FORMAT_JSON ||
	     op_query_is_of_time(&options->query)))
		return op_error_hint(
			op_error_new("--stalls is a list of its own, as text or json"),
			"leave the other options out; the formats html and firefox mark stalls anyway");
	return NULL;
}

static struct op_error *check(const struct op_report_options *options)
{
	static const char looks[] =
		"details,callgraph,children,callers,callees,by,limit,per,fail-above,debug-info,show-address,accumulated,long-filenames,no-header,global-percent,threshold,sort,reverse-sort";
	static const char *const layout_names[] = { "the list of images",
						    "--symbols",
						    "--callgraph",
						    "--by or --children",
						    "--callers or --callees",
						    "--waits",
						    "--locks",
						    "--stalls",
						    "this format",
						    "a comparison in braces",
						    "--diff" };
	bool compares = options->layout >= OP_LAYOUT_CLASSIC_DIFF;

	op_array_for_each(argument, &options->given) {
		/* A report that has no threshold hides nothing, which is what one of 0 asks for. */
		if (argument->key == 't' && options->view.threshold == 0)
			continue;
		if (argument->name && op_list_has(looks, argument->name) &&
		    !op_list_has(usable_options(options), argument->name))
			return op_error_hint(op_error_new("--%s does not go with %s",
							  argument->name,
							  layout_names[options->layout]),
					     op_list_has("per,fail-above", argument->name) ?
						     "add --diff BEFORE AFTER" :
						     "leave one of them out");
	}
	if (options->query.states && options->query.of_locks)
		return op_error_hint(
			op_error_new("a report is of wall time or of locks, not of both"),
			"ask for one at a time");
	if (op_query_is_of_time(&options->query) &&
	    (options->format == OP_FORMAT_XML || options->layout == OP_LAYOUT_CLASSIC_DIFF))
		return op_error_hint(op_error_new("the classic reports count samples, not time"),
				     "use --format=json, or --diff");
	if (options->view.callers && options->view.callees)
		return op_error_hint(op_error_new("--callers does not go with --callees"),
				     "ask for one at a time, or narrow one down with --under");
	if (options->view.details && options->view.callgraph)
		return op_error_hint(op_error_new("--details does not go with --callgraph"),
				     "leave one of them out");
	if (compares && options->format != OP_FORMAT_TEXT &&
	    !(options->diff &&
	      (options->format == OP_FORMAT_JSON || options->format == OP_FORMAT_HTML)))
		return op_error_hint(op_error_new("a comparison cannot be written as %s",
						  op_format_names[options->format]),
				     "--diff can be text, json or html");
	if (options->diff && options->format == OP_FORMAT_HTML && options->axes)
		return op_error_hint(
			op_error_new("the page of a comparison has a row for each function"),
			"leave --by out, or choose text or json");
	if (options->diff &&
	    ((options->words.count < 2 && options->nr_slices < 2) || has_braces(options)))
		return op_error_hint(op_error_new("--diff needs two sessions"),
				     "for the last two runs: opreport --diff previous current");
	if (options->query.exclude_dependent && options->query.merges_lib_by_name)
		return op_error_hint(
			op_error_new("--exclude-dependent does not go with --merge=lib"),
			"leave one of them out");
	return NULL;
}

struct op_error *op_report_choose_layout(struct op_report_options *options)
{
	choose_time(options);
	options->layout = choose_layout(options);
	options->query.marks_idle = options->layout == OP_LAYOUT_WAITS;
	options->query.lock_sides = choose_lock_sides(options);
	options->view.show_address |= options->view.details;
	options->query.without_names = options->layout == OP_LAYOUT_IMAGES &&
		!options->query.under && !options->query.fold_locks;
	options->query.is_flat =
		options->layout == OP_LAYOUT_IMAGES || options->layout == OP_LAYOUT_SYMBOLS;
	options->query.shows_addresses = options->view.details;
	options->query.without_stand_ins = options->layout <= OP_LAYOUT_CALLGRAPH ||
		options->layout == OP_LAYOUT_CLASSIC_DIFF || options->format == OP_FORMAT_XML;
	options->query.symbols_choose_rows = options->layout == OP_LAYOUT_CALLGRAPH ||
		(options->view.children && options->layout != OP_LAYOUT_DIFF);
	options->query.thorough = options->view.debug_info || options->query.inline_frames;
	return check_times(options) ?: check(options);
}
