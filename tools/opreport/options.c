// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/memory.h"
#include "tools/opreport/options.h"

enum {
	OPTION_FORMAT = OP_QUERY_OPTIONS_END,
	OPTION_WAITS,
	OPTION_LOCKS,
	OPTION_HOLDERS,
	OPTION_STALLS,
	OPTION_KERNEL_LOG,
	OPTION_CALLS,
	OPTION_MEMORY,
	OPTION_CACHE,
	OPTION_INTERVAL,
	OPTION_BY,
	OPTION_CHILDREN,
	OPTION_CALLERS,
	OPTION_CALLEES,
	OPTION_DIFF,
	OPTION_LIMIT,
	OPTION_MARK_KERNEL,
	OPTION_PLAIN_TYPES,
	OPTION_PER,
	OPTION_FAIL_ABOVE
};

static const struct op_option table[] = {
	{ .help = "What to show (default: one row for each image)" },
	{ 'l', "symbols", NULL, "one row for each function" },
	{ OPTION_CHILDREN, "children", NULL, "each function's own and inclusive share" },
	{ OPTION_CALLERS, "callers", "FUNC", "the tree of paths that lead to FUNC" },
	{ OPTION_CALLEES, "callees", "FUNC", "the tree of what FUNC calls" },
	{ OPTION_WAITS, "waits", NULL,
	  "where the workload waits, and who wakes it; needs --off-cpu" },
	{ OPTION_LOCKS, "locks", "[NAME]",
	  "who waits for kernel locks, and who holds them; or one lock in detail" },
	{ OPTION_HOLDERS, "holders", NULL,
	  "charge that time to the holders' stacks, not the waiters'" },
	{ OPTION_STALLS, "stalls", NULL,
	  "the longest stretches with interrupts off, or without scheduling" },
	{ OPTION_KERNEL_LOG, "kernel-log", NULL,
	  "the kernel's log of a flight recorder; json and html get it too" },
	{ OPTION_CALLS, "calls", "[NAME]",
	  "how long calls took, and why the slow ones did; or one call in detail" },
	{ OPTION_MEMORY, "memory", "[LIST]",
	  "who has kernel memory: live (default) or allocated; of kernel, reclaimable, page-cache, user or all" },
	{ OPTION_CACHE, "cache", "GLOBS", "only the memory of these caches" },
	{ OPTION_BY, "by", "LIST",
	  "rows by image, symbol, line, address, origin (the user function behind kernel time), command, application, cgroup, cpu, pid, tid, context, event, state, waker, lock, syscall, requester, cache, field, time" },
	{ OPTION_INTERVAL, "interval", "SECONDS",
	  "the step of --by=time (default: to suit the session)" },
	{ OP_QUERY_INLINE, "inline", NULL, "show inlined functions as frames" },
	{ OP_QUERY_FOLD_LOCKS, "fold-locks", NULL,
	  "charge lock and unlock routines to their callers" },
	{ OPTION_FORMAT, "format", "NAME",
	  "text, json, csv, folded, callgrind, pprof, svg, html, firefox or xml" },
	{ OPTION_LIMIT, "limit", "STACKS",
	  "for pprof: add up the smallest stacks beyond so many as [other]" },
	{ OPTION_PLAIN_TYPES, "plain-types", NULL,
	  "for pprof: write cpu-clock as cpu_clock, as servers need it" },
	{ OPTION_MARK_KERNEL, "mark-kernel", NULL,
	  "for folded stacks: end the kernel's names with _[k]" },
	{ 'o', "output", "FILE", "or --output-file: write there, not to standard output" },
	{ 'o', "output-file", "FILE", NULL },
	{ .help = "Comparing" },
	{ OPTION_DIFF, "diff", NULL,
	  "compare two sessions, BEFORE and AFTER, or two slices of --time" },
	{ OPTION_PER, "per", "OPS,OPS",
	  "compare time for each operation; give their number in a run" },
	{ OPTION_FAIL_ABOVE, "fail-above", "PCT",
	  "exit 1 if time grew by more, 0 if not, 125 if that is not known" },
	OP_QUERY_FILTER_OPTIONS,
	OP_QUERY_STATE_OPTION,
	{ .help = "Columns and order" },
	{ 'g', "debug-info", NULL, "show source lines" },
	{ 'f', "long-filenames", NULL, "show whole paths" },
	{ 'n', "no-header", NULL, "show only the rows" },
	{ '%', "global-percent", NULL, "all shares are of the total" },
	{ 't', "threshold", "PCT", "hide rows below this share" },
	{ 'r', "reverse-sort", NULL, "reverse the order" },
	{ OP_CLASSIC, .help = "OProfile's layouts" },
	{ 'd', "details", NULL, "one row for each function, and one for each address" },
	{ 'c', "callgraph", NULL, "each function with its callers and callees" },
	{ 'X', "xml", NULL, "the same as --format=xml" },
	{ 'w', "show-address", NULL, "show addresses" },
	{ 'a', "accumulated", NULL, "show running sums" },
	{ 's', "sort", "LIST", "by sample, image, app-name, symbol, debug, vma" },
	OP_QUERY_CLASSIC_OPTIONS,
	OP_QUERY_PLACE_OPTIONS,
	{}
};

static const struct op_program program = {
	.name = "opreport",
	.usage =
		"[OPTION]... [FILE | PROFILE-SPEC]...\n   or: opreport --diff [OPTION]... BEFORE AFTER [PROFILE-SPEC]...\n"
		"Show where the samples of a session fell. A FILE is a session, perf.data or folded stacks, and - is\nstandard input. A specification has words such as session:NAME, image:GLOB, event:NAME and cpu:N.",
	.examples = "  opreport -l -t 1 image:vmlinux\n"
		    "  opreport --context=irqs-off --children\n"
		    "  opreport --callers=handle_mm_fault\n"
		    "  opreport --workload --kernel-only --by=origin\n"
		    "  opreport --waits\n"
		    "  opreport --locks\n"
		    "  opreport --stalls\n"
		    "  opreport --calls=fsync\n"
		    "  opreport --memory\n"
		    "  opreport incident-1\n"
		    "  opreport --by=time,context\n"
		    "  opreport --format=html -o profile.html\n"
		    "  opreport --diff previous current",
	.options = table,
};

static struct op_error *set_operations(struct op_report_options *options,
				       const struct op_argument *argument)
{
	_cleanup_free_ char *copy = strdup(argument->value);
	struct op_argument part = *argument;
	struct op_error *err = NULL;
	char *rest = copy;

	for (int side = 0; !err && side < 2; side++) {
		part.value = strsep(&rest, side ? "" : ",");
		if (!part.value)
			return op_error_hint(
				op_error_new("--per needs two numbers, not '%s'", argument->value),
				"write the operations of a run before and after, as in --per=1000,1200");
		err = op_argument_decimal(&part, 1e-9, 1e18, &options->operations[side]);
	}
	return err;
}

static struct op_error *add_slices(struct op_report_options *options,
				   const struct op_argument *argument)
{
	_cleanup_free_ char *copy = strdup(argument->value);
	struct op_error *err = copy ? NULL : op_error_no_memory();

	for (char *rest = copy; !err && rest;) {
		if (options->nr_slices == ARRAY_SIZE(options->slices))
			return op_error_hint(
				op_error_new("there are more than two slices of --time"),
				"give one, or two with --diff");
		err = (argument->key == OP_QUERY_LAST ? op_parse_last : op_parse_slice)(
			strsep(&rest, ","), &options->slices[options->nr_slices++]);
	}
	return err;
}

/* A second such option continues the first one's @list. */
static struct op_error *add_to_order(struct op_report_options *options,
				     const struct op_argument *argument, const char **list,
				     const char *const *names, size_t count, int *order)
{
	struct op_error *err = op_query_append(&options->query, list, argument->value);
	unsigned int bits;

	return err ?:
		     op_argument_set(
			     &(struct op_argument){ argument->key, argument->name, (char *)*list },
			     names, count, &bits, order);
}

static struct op_error *choose_memory(struct op_query *query, const struct op_argument *argument)
{
	enum {
		ALL = OP_NR_MEMORY_GROUPS,
		LIVE,
		ALLOCATED
	};
	const char *names[] = { [ALL] = "all", [LIVE] = "live", [ALLOCATED] = "allocated" };
	unsigned int bits = 0;
	struct op_error *err;

	memcpy(names, op_memory_group_names, sizeof(op_memory_group_names));
	err = argument->value ? op_argument_set(argument, names, ARRAY_SIZE(names), &bits, NULL) :
				NULL;
	query->memory_groups |=
		bits & 1U << ALL ? OP_ALL_MEMORY_GROUPS : bits & OP_ALL_MEMORY_GROUPS;
	query->by_allocated |= (bits & 1U << ALLOCATED) && !(bits & 1U << LIVE);
	return err;
}

static struct op_error *choose_one(const char **choice, const struct op_argument *argument)
{
	return op_argument_text_once(argument, choice, "ask for one at a time");
}

static struct op_error *take_value(struct op_report_options *options,
				   const struct op_argument *argument)
{
	static const char *const sort_keys[OP_NR_SORT_KEYS] = { "sample", "image", "app-name",
								"symbol", "debug", "vma" };
	struct op_view *view = &options->view;
	struct op_error *err = NULL;
	int choice;

	switch (argument->key) {
	case OPTION_FORMAT:
		err = op_argument_choice(argument, op_format_names, OP_NR_FORMATS, &choice);
		options->format = choice;
		break;
	case OPTION_BY:
		return add_to_order(options, argument, &options->axes, op_axis_names,
				    OP_NR_PUBLIC_AXES, view->axes);
	case 's':
		return add_to_order(options, argument, &options->sort_keys, sort_keys,
				    OP_NR_SORT_KEYS, view->sort);
	case OPTION_LIMIT:
		return op_argument_number(argument, 100, UINT32_MAX, &view->limit);
	case 't':
		view->has_threshold = true;
		if (op_ends_with(argument->value, "%"))
			argument->value[strlen(argument->value) - 1] = '\0';
		return op_argument_decimal(argument, 0, 100, &view->threshold);
	case OP_QUERY_TIME:
	case OP_QUERY_LAST:
		return add_slices(options, argument);
	case OPTION_INTERVAL:
		if (op_parse_seconds(argument->value, &options->query.interval) &&
		    options->query.interval >= 1000)
			break;
		return op_error_hint(
			op_error_new("--interval needs a time, not '%s'", argument->value),
			"give seconds, as in --interval=0.1");
	case OPTION_PER:
		return set_operations(options, argument);
	case OPTION_FAIL_ABOVE:
		return op_argument_decimal(argument, 0, 1e6, &options->fail_above);
	case OPTION_LOCKS:
		return choose_one(&options->query.lock_name, argument);
	case OPTION_CALLS:
		return argument->value ?
			op_query_append(&options->query, &options->query.during, argument->value) :
			NULL;
	case OPTION_MEMORY:
		return choose_memory(&options->query, argument);
	case OPTION_CACHE:
		return op_query_append(&options->query, &options->query.caches, argument->value);
	case OPTION_CALLERS:
		return choose_one(&view->callers, argument);
	case OPTION_CALLEES:
		return choose_one(&view->callees, argument);
	case 'o':
		options->output = argument->value;
		break;
	case OP_OPERAND:
		return op_array_push(&options->words, argument->value) ? NULL :
									 op_error_no_memory();
	case 'X':
		options->format = OP_FORMAT_XML;
		break;
	default:
		return op_report_option_asks(argument->key) ?
			NULL :
			op_query_option(&options->query, argument);
	}
	return err;
}

unsigned int op_report_option_asks(int key)
{
	/* clang-format off */
	static const struct {
		int key;
		unsigned int bit;
	} asks[] = {
		{ 'd', OP_ASK_DETAILS },		{ OPTION_CHILDREN, OP_ASK_CHILDREN },
		{ 'c', OP_ASK_CALLGRAPH },		{ OPTION_CALLERS, OP_ASK_CALLERS },
		{ 'g', OP_ASK_DEBUG_INFO },		{ OPTION_CALLEES, OP_ASK_CALLEES },
		{ 'w', OP_ASK_SHOW_ADDRESS },		{ OPTION_BY, OP_ASK_BY },
		{ 'a', OP_ASK_ACCUMULATED },		{ OPTION_LIMIT, OP_ASK_LIMIT },
		{ 'f', OP_ASK_LONG_NAMES },		{ OPTION_PER, OP_ASK_PER },
		{ 'n', OP_ASK_NO_HEADER },		{ OPTION_FAIL_ABOVE, OP_ASK_FAIL_ABOVE },
		{ '%', OP_ASK_GLOBAL_PERCENT },		{ OPTION_WAITS, OP_ASK_WAITS },
		{ 't', OP_ASK_THRESHOLD },		{ OPTION_LOCKS, OP_ASK_LOCKS },
		{ 's', OP_ASK_SORT },			{ OPTION_HOLDERS, OP_ASK_HOLDERS },
		{ 'r', OP_ASK_REVERSE },		{ OPTION_STALLS, OP_ASK_STALLS },
		{ 'l', OP_ASK_SYMBOLS },		{ OPTION_DIFF, OP_ASK_DIFF },
		{ OPTION_CALLS, OP_ASK_CALLS },		{ OPTION_MARK_KERNEL, OP_ASK_MARK_KERNEL },
		{ OPTION_PLAIN_TYPES, OP_ASK_PLAIN_TYPES }, { OPTION_KERNEL_LOG, OP_ASK_KERNEL_LOG },
		{ OPTION_MEMORY, OP_ASK_MEMORY },	{ OPTION_CACHE, OP_ASK_MEMORY },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(asks); i++) {
		if (asks[i].key == key)
			return asks[i].bit;
	}
	return 0;
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct op_report_options *options = context;

	if (!op_array_push(&options->given, *argument))
		return op_error_no_memory();
	options->asked |= op_report_option_asks(argument->key);
	return take_value(options, argument);
}

static const char *join(struct op_strings *strings, const char *const *words, size_t count,
			const char *between)
{
	_cleanup_free_ char *joined = NULL;
	struct op_text text;
	FILE *out = op_text_open(&text);

	for (size_t i = 0; out && i < count; i++)
		fprintf(out, "%s%s", i ? between : "", words[i]);
	joined = op_text_close(&text);
	return joined ? op_strings_add(strings, joined) : NULL;
}

bool op_report_option_is_filter(const char *name)
{
	static const struct op_option filters[] = { OP_QUERY_FILTER_OPTIONS,
						    OP_QUERY_CLASSIC_OPTIONS };

	for (size_t i = 0; name && i < ARRAY_SIZE(filters); i++) {
		if (filters[i].name && !strcmp(filters[i].name, name))
			return true;
	}
	return false;
}

static bool chooses_samples(const struct op_argument *argument)
{
	return op_report_option_is_filter(argument->name) || argument->key == OP_QUERY_STATE ||
		argument->key == OP_QUERY_FOLD_LOCKS ||
		op_report_option_asks(argument->key) &
		(OP_ASK_WAITS | OP_ASK_LOCKS | OP_ASK_HOLDERS | OP_ASK_MEMORY);
}

static const char *describe_filters(struct op_report_options *options)
{
	struct op_strings *strings = &options->query.spec.strings;
	const char *text = "";

	op_array_for_each(given, &options->given) {
		if (given->key == OP_OPERAND && strchr(given->value, ':'))
			text = op_strings_format(strings, "%s %s", text, given->value) ?: text;
		else if (chooses_samples(given))
			text = op_strings_format(strings, "%s --%s%s%s", text, given->name, given->value ? "=" : "", given->value ?: "") ?:
				text;
	}
	return text + !!text[0];
}

struct op_error *op_report_options_init(struct op_report_options *options, int argc, char **argv)
{
	struct op_strings *strings = &options->query.spec.strings;
	struct op_parsed parsed;
	struct op_error *err;

	*options = (struct op_report_options){ .query.notices = stderr,
					       .view = OP_VIEW(stdout),
					       .fail_above = -1 };
	options->view.title = join(strings, (const char *const *)argv, argc, " ");
	err = op_options_parse(&program, argc, argv, handle, options, &parsed);
	options->done = parsed.done;
	if (err || options->done)
		return err;
	options->view.specification =
		join(strings, options->words.items, options->words.count, ",");
	if (!options->view.title || !options->view.specification)
		return op_error_no_memory();
	options->view.filters = describe_filters(options);
	return NULL;
}

void op_report_options_deinit(struct op_report_options *options)
{
	op_query_deinit(&options->query);
	free(options->words.items);
	free(options->given.items);
	json_decref(options->view.listings);
}
