// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/memory.h"
#include "tools/opreport/plan.h"

static bool has_braces(const op_words *words)
{
	op_array_for_each(word, words) {
		if (!strcmp(*word, "{") || !strcmp(*word, "}") || !strcmp(*word, "{}"))
			return true;
	}
	return false;
}

static bool has_axis(const struct op_view *view, int wanted)
{
	const int *axis = view->axes;

	while (*axis >= 0 && *axis != wanted)
		axis++;
	return *axis >= 0;
}

/* The axes of waits, locks and memory ask for those, as the options do. */
static void choose_time(struct op_report_options *options)
{
	const struct op_view *view = &options->view;
	struct op_query *query = &options->query;

	query->of_locks =
		options->asked & (OP_ASK_LOCKS | OP_ASK_HOLDERS) || has_axis(view, OP_BY_LOCK);
	query->of_memory = options->asked & OP_ASK_MEMORY || has_axis(view, OP_BY_CACHE);
	query->by_field = has_axis(view, OP_BY_FIELD);
	query->by_time = has_axis(view, OP_BY_TIME);
	if (options->asked & OP_ASK_WAITS && !query->states)
		query->states = OP_WAITING_STATES;
	if (!op_query_is_of_time(query) &&
	    (has_axis(view, OP_BY_STATE) || has_axis(view, OP_BY_WAKER)))
		query->states = OP_ALL_STATES;
}

static unsigned int implied_asks(const struct op_report_options *options)
{
	const struct op_query *query = &options->query;
	bool is_about_functions = options->view.sort[0] > OP_SORT_SAMPLE ||
		query->include_symbols || query->exclude_symbols || query->inline_frames;

	return (has_braces(&options->words) ? OP_ASK_BRACES : 0) |
		(query->of_locks ? OP_ASK_LOCKS : 0) | (query->of_memory ? OP_ASK_MEMORY : 0) |
		(op_query_is_of_samples(query) ? 0 : OP_ASK_TIME) |
		(is_about_functions ? OP_ASK_FUNCTIONS : 0);
}

static void shape_view(struct op_view *view, unsigned int asked)
{
	view->children = asked & OP_ASK_CHILDREN;
	view->callgraph = asked & OP_ASK_CALLGRAPH;
	view->details = asked & OP_ASK_DETAILS;
	view->debug_info = asked & OP_ASK_DEBUG_INFO;
	view->show_address = asked & (OP_ASK_SHOW_ADDRESS | OP_ASK_DETAILS);
	view->accumulated = asked & OP_ASK_ACCUMULATED;
	view->global_percent = asked & OP_ASK_GLOBAL_PERCENT;
	view->long_names = asked & OP_ASK_LONG_NAMES;
	view->marks_kernel = asked & OP_ASK_MARK_KERNEL;
	view->plain_types = asked & OP_ASK_PLAIN_TYPES;
	view->reverse = asked & OP_ASK_REVERSE;
	view->no_header = asked & OP_ASK_NO_HEADER;
}

static void shape_query(struct op_query *query, const struct op_layout *layout, unsigned int asked)
{
	query->traits = layout->traits;
	query->with_kernel_log = asked & OP_ASK_KERNEL_LOG;
	if (asked & OP_ASK_TIME)
		query->traits &= ~(OP_REPORT_WALL_TIME_TOO | OP_REPORT_FOCUSED);
	if (asked & OP_ASK_WAITS)
		query->traits |= OP_REPORT_FOCUSED;
	if (asked & OP_ASK_DETAILS)
		query->traits |= OP_REPORT_ADDRESSES;
	if (asked & OP_ASK_CHILDREN)
		query->traits |= OP_REPORT_CALLEES;
	if (asked & OP_ASK_DEBUG_INFO || query->inline_frames)
		query->traits |= OP_REPORT_THOROUGH;
	if (query->under || query->fold_locks)
		query->traits &= ~OP_REPORT_NO_NAMES;

	if (asked & OP_ASK_HOLDERS)
		query->lock_sides = OP_LOCK_HOLDERS;
	else if (!query->states && !query->of_memory)
		query->lock_sides = layout->lock_sides | (query->of_locks ? OP_LOCK_WAITERS : 0);
}

/* One sum is of the kernel's own memory, unless a name has chosen what to look at. */
static void shape_memory(struct op_query *query, const struct op_layout *layout, unsigned int asked)
{
	bool is_named = query->caches || query->include_symbols || (asked & OP_ASK_CALLERS);

	if (query->of_memory || (layout->parts_memory && !(asked & OP_ASK_TIME)))
		query->memory_measures = layout->memory_measures ?:
			query->by_allocated			 ? OP_SEES_ALLOCATED :
								   OP_SEES_LIVE;
	if (!query->memory_groups)
		query->memory_groups = layout->parts_memory || is_named ?
			OP_ALL_MEMORY_GROUPS :
			1U << OP_GROUP_KERNEL_MEMORY;
}

static struct op_error *check_times(const struct op_report_options *options)
{
	if (options->nr_slices > 1 && !(options->asked & (OP_ASK_DIFF | OP_ASK_BRACES)))
		return op_error_hint(op_error_new("there are two slices of --time"),
				     "give one, or compare them with --diff");
	if (options->query.interval && !options->query.by_time)
		return op_error_hint(op_error_new("--interval is the step of --by=time"),
				     "add that");
	if (options->asked & OP_ASK_KERNEL_LOG && options->format != OP_FORMAT_JSON &&
	    options->format != OP_FORMAT_HTML &&
	    (options->format != OP_FORMAT_TEXT ||
	     options->asked & ~(OP_ASK_KERNEL_LOG | OP_ASK_NO_HEADER)))
		return op_error_hint(op_error_new("--kernel-log is a list of its own"),
				     "leave the other options out, or choose json or html");
	if (options->asked & ~options->layout->chosen_by & OP_ASK_STALLS)
		return op_error_hint(
			op_error_new("--stalls is a list of its own, as text or json"),
			"leave the other options out; the formats html and firefox mark stalls anyway");
	if (options->asked & OP_ASK_CALLS &&
	    (!(options->layout->chosen_by & OP_ASK_CALLS) ||
	     options->asked & (OP_ASK_TIME | OP_ASK_SYMBOLS | OP_ASK_BRACES)))
		return op_error_hint(
			op_error_new("--calls is a list of its own, as text or json"),
			"other reports take --during=NAME, and the format html has calls anyway");
	if (options->query.states && options->query.of_locks)
		return op_error_hint(
			op_error_new("a report is of wall time or of locks, not of both"),
			"ask for one at a time");
	if (options->query.of_memory && op_query_is_of_time(&options->query))
		return op_error_hint(op_error_new("a report is of memory or of time, not of both"),
				     "ask for one at a time");
	if (options->query.of_memory && options->format == OP_FORMAT_FIREFOX)
		return op_error_hint(op_error_new("the format firefox has no memory"),
				     "choose html, svg or pprof");
	if (options->asked & OP_ASK_TIME && options->layout->only_counts)
		return op_error_hint(op_error_new("the classic reports count samples, not %s",
						  options->query.of_memory ? "bytes" : "time"),
				     "use --format=json, or --diff");
	return NULL;
}

static struct op_error *check_comparison(const struct op_report_options *options)
{
	if (options->asked & (OP_ASK_DIFF | OP_ASK_BRACES) && options->layout->render)
		return op_error_hint(op_error_new("a comparison cannot be written as %s",
						  op_format_names[options->format]),
				     "--diff can be text, json or html");
	if (!options->layout->compare)
		return NULL;
	if (options->format == OP_FORMAT_HTML && options->axes)
		return op_error_hint(
			op_error_new("the page of a comparison has a row for each function"),
			"leave --by out, or choose text or json");
	if ((options->words.count < 2 && options->nr_slices < 2) || options->asked & OP_ASK_BRACES)
		return op_error_hint(op_error_new("--diff needs two sessions"),
				     "for the last two runs: opreport --diff previous current");
	return NULL;
}

static struct op_error *check_shape(const struct op_report_options *options)
{
	unsigned int ignored = OP_ASK_ANY_SHAPE & ~options->layout->follows;

	/* A report that has no threshold hides nothing, which is what one of 0 asks for. */
	if (options->view.threshold == 0)
		ignored &= ~OP_ASK_THRESHOLD;
	op_array_for_each(argument, &options->given) {
		unsigned int bit = op_report_option_asks(argument->key);

		if (bit & ignored)
			return op_error_hint(op_error_new("--%s does not go with %s",
							  argument->name, options->layout->name),
					     bit & (OP_ASK_PER | OP_ASK_FAIL_ABOVE) ?
						     "add --diff BEFORE AFTER" :
						     "leave one of them out");
	}
	if (options->view.callers && options->view.callees)
		return op_error_hint(op_error_new("--callers does not go with --callees"),
				     "ask for one at a time, or narrow one down with --under");
	if (options->view.details && options->view.callgraph)
		return op_error_hint(op_error_new("--details does not go with --callgraph"),
				     "leave one of them out");
	if (options->query.exclude_dependent && options->query.merges_lib_by_name)
		return op_error_hint(
			op_error_new("--exclude-dependent does not go with --merge=lib"),
			"leave one of them out");
	return NULL;
}

struct op_error *op_report_plan(struct op_report_options *options)
{
	choose_time(options);
	options->asked |= implied_asks(options);
	options->layout = op_layout_choose(options->format, options->asked);
	shape_view(&options->view, options->asked);
	shape_query(&options->query, options->layout, options->asked);
	shape_memory(&options->query, options->layout, options->asked);
	return check_times(options) ?: check_comparison(options) ?: check_shape(options);
}

static struct op_error *bad_braces(void)
{
	return op_error_hint(op_error_new("the braces do not make two groups"),
			     "write: opreport -l { session:before } { session:after }");
}

static struct op_error *add_braced_words(const op_words *words, int side, struct op_spec *spec)
{
	struct op_error *err = NULL;
	bool inside = false;
	int groups = 0;

	op_array_for_each(word, words) {
		bool opens = !strcmp(*word, "{") || !strcmp(*word, "{}"),
		     closes = !strcmp(*word, "}") || !strcmp(*word, "{}");

		if ((opens && inside) || (closes && !opens && !inside))
			return err ?: bad_braces();
		if (!opens && !closes && (!inside || groups == side))
			err = err ?: op_spec_add(spec, *word);
		inside = (inside || opens) && !closes;
		groups += closes;
	}
	return err ?: inside || groups != 2 ? bad_braces() : NULL;
}

static bool names_session(const char *word)
{
	return op_starts_with(word, "session:") || op_starts_with(word, "archive:");
}

/* Two slices may be of one session, which is then given as for any other report. */
static size_t count_compared_sessions(const struct op_report_options *options)
{
	const char *const *words = options->words.items;

	if (!options->layout->compare || options->words.count < 2)
		return options->layout->compare && options->words.count && !strchr(words[0], ':');
	if (options->nr_slices < 2 || names_session(words[1]) || !strchr(words[1], ':'))
		return 2;
	return !strchr(words[0], ':');
}

struct op_error *op_report_query(const struct op_report_options *options, int side,
				 struct op_query *ret)
{
	size_t sessions = count_compared_sessions(options);
	const op_words *words = &options->words;
	struct op_error *err = NULL;

	*ret = options->query;
	ret->spec = (struct op_spec){};
	ret->slice = options->slices[side && options->nr_slices > 1];
	if (side)
		ret->notices = NULL;
	if (options->layout->render_pair)
		return add_braced_words(words, side, &ret->spec);
	/* Idle time is what is left over, and grows when work shrinks. */
	if (options->layout->compare && !ret->of_memory)
		ret->no_idle |= !(ret->contexts & 1U << OP_CONTEXT_IDLE);
	if (sessions) {
		const char *session = words->items[sessions > 1 ? side : 0];

		err = names_session(session) ? op_spec_add(&ret->spec, session) :
					       op_spec_add_session(&ret->spec, session);
	}
	for (size_t i = sessions; !err && i < words->count; i++)
		err = op_spec_add(&ret->spec, words->items[i]);
	return err;
}
