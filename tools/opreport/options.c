// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "tools/opreport/options.h"

enum {
	OPTION_FORMAT = OP_QUERY_OPTIONS_END,
	OPTION_BY,
	OPTION_CHILDREN,
	OPTION_CALLERS,
	OPTION_CALLEES,
	OPTION_DIFF,
	OPTION_PER,
	OPTION_FAIL_ABOVE
};

static const char *const format_names[OP_NR_FORMATS] = { "text",   "json",	"csv",
							 "folded", "callgrind", "pprof",
							 "svg",	   "html",	"xml" };

static const struct op_option table[] = {
	{ .help = "What to show (default: one row for each image)" },
	{ 'l', "symbols", NULL, "one row for each function" },
	{ 'd', "details", NULL, "and one for each address" },
	{ 'c', "callgraph", NULL, "each function with its callers and callees" },
	{ OPTION_CHILDREN, "children", NULL, "each function's own and inclusive share" },
	{ OPTION_CALLERS, "callers", "FUNC", "the tree of paths that lead to FUNC" },
	{ OPTION_CALLEES, "callees", "FUNC", "the tree of what FUNC calls" },
	{ OPTION_BY, "by", "LIST",
	  "rows by image, symbol, line, command, application, cpu, tid, context, event" },
	{ OP_QUERY_INLINE, "inline", NULL, "show inlined functions as frames" },
	{ OP_QUERY_FOLD_LOCKS, "fold-locks", NULL,
	  "charge lock and unlock routines to their callers" },
	{ OPTION_FORMAT, "format", "NAME",
	  "text, json, csv, folded, callgrind, pprof, svg, html or xml" },
	{ 'X', "xml", NULL, "the same as --format=xml" },
	{ 'o', "output-file", "FILE", "write there, not to standard output" },
	{ .help = "Comparing" },
	{ OPTION_DIFF, "diff", NULL, "compare the time in two sessions, BEFORE and AFTER" },
	{ OPTION_PER, "per", "OPS,OPS",
	  "compare time for each operation; give their number in a run" },
	{ OPTION_FAIL_ABOVE, "fail-above", "PCT",
	  "exit 1 if time grew by more, 0 if not, 125 if that is not known" },
	OP_QUERY_FILTER_OPTIONS,
	{ .help = "Columns and order" },
	{ 'g', "debug-info", NULL, "show source lines" },
	{ 'w', "show-address", NULL, "show addresses" },
	{ 'a', "accumulated", NULL, "show running sums" },
	{ 'f', "long-filenames", NULL, "show whole paths" },
	{ 'n', "no-header", NULL, "show only the rows" },
	{ '%', "global-percent", NULL, "all shares are of the total" },
	{ 't', "threshold", "PCT", "hide rows below this share" },
	{ 's', "sort", "LIST", "by sample, image, app-name, symbol, debug, vma" },
	{ 'r', "reverse-sort", NULL, "reverse the order" },
	OP_QUERY_PLACE_OPTIONS,
	{}
};

static const struct op_program program = {
	.name = "opreport",
	.usage =
		"[OPTION]... [SESSION-FILE | PROFILE-SPEC]...\n   or: opreport --diff [OPTION]... BEFORE AFTER [PROFILE-SPEC]...\n"
		"Show where the samples of a session fell. A specification has words such as\nsession:NAME, image:GLOB, event:NAME, cpu:N and tid:N.",
	.examples = "  opreport -l -t 1 image:vmlinux\n"
		    "  opreport --context=irqs-off --children\n"
		    "  opreport --callers=handle_mm_fault\n"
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

static struct op_error *handle_value(struct op_report_options *options,
				     const struct op_argument *argument)
{
	static const char *const sort_keys[OP_NR_SORT_KEYS] = { "sample", "image", "app-name",
								"symbol", "debug", "vma" };
	struct op_view *view = &options->view;
	struct op_error *err = NULL;
	unsigned int bits;
	int choice;

	switch (argument->key) {
	case OPTION_FORMAT:
		err = op_argument_choice(argument, format_names, OP_NR_FORMATS, &choice);
		options->format = choice;
		break;
	case OPTION_BY:
		return op_argument_set(argument, op_axis_names, OP_NR_PUBLIC_AXES, &bits,
				       view->axes);
	case 's':
		return op_argument_set(argument, sort_keys, OP_NR_SORT_KEYS, &bits, view->sort);
	case 't':
		if (op_ends_with(argument->value, "%"))
			argument->value[strlen(argument->value) - 1] = '\0';
		return op_argument_decimal(argument, 0, 100, &view->threshold);
	case OPTION_PER:
		return set_operations(options, argument);
	case OPTION_FAIL_ABOVE:
		return op_argument_decimal(argument, 0, 1e6, &options->fail_above);
	case OPTION_CALLERS:
		view->callers = argument->value;
		break;
	case OPTION_CALLEES:
		view->callees = argument->value;
		break;
	case 'o':
		options->output = argument->value;
		break;
	case OP_OPERAND:
		return op_array_push(&options->words, argument->value) ? NULL :
									 op_error_no_memory();
	default:
		return op_query_option(&options->query, argument);
	}
	return err;
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct op_report_options *options = context;
	struct op_view *view = &options->view;
	const struct {
		int key;
		bool *flag;
	} switches[] = {
		{ 'l', &options->symbols },	 { 'd', &view->details },
		{ 'c', &view->callgraph },	 { OPTION_CHILDREN, &view->children },
		{ OPTION_DIFF, &options->diff }, { 'g', &view->debug_info },
		{ 'w', &view->show_address },	 { 'a', &view->accumulated },
		{ 'f', &view->long_names },	 { 'n', &view->no_header },
		{ '%', &view->global_percent },	 { 'r', &view->reverse },
	};

	if (!op_array_push(&options->given, *argument))
		return op_error_no_memory();
	if (argument->key == 'X') {
		options->format = OP_FORMAT_XML;
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		if (switches[i].key == argument->key) {
			*switches[i].flag = true;
			return NULL;
		}
	}
	return handle_value(options, argument);
}

static bool has_braces(const struct op_report_options *options)
{
	op_array_for_each(word, &options->words) {
		if (!strcmp(*word, "{") || !strcmp(*word, "}") || !strcmp(*word, "{}"))
			return true;
	}
	return false;
}

static enum op_layout_choice choose_layout(const struct op_report_options *options)
{
	const struct op_query *query = &options->query;
	const struct op_view *view = &options->view;

	if (options->diff)
		return OP_LAYOUT_DIFF;
	if (has_braces(options))
		return OP_LAYOUT_CLASSIC_DIFF;
	if (options->format != OP_FORMAT_TEXT)
		return OP_LAYOUT_EXPORT;
	if (view->callers || view->callees)
		return OP_LAYOUT_TREES;
	if (view->children || view->axes[0] >= 0)
		return OP_LAYOUT_TABLE;
	if (view->callgraph)
		return OP_LAYOUT_CALLGRAPH;
	if (options->symbols || view->details || view->debug_info || view->show_address ||
	    view->accumulated || view->sort[0] > OP_SORT_SAMPLE || query->include_symbols ||
	    query->exclude_symbols || query->inline_frames)
		return OP_LAYOUT_SYMBOLS;
	return OP_LAYOUT_IMAGES;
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
		[OP_LAYOUT_CLASSIC_DIFF] =
			"debug-info,show-address,accumulated,long-filenames,no-header,threshold,sort,reverse-sort",
		[OP_LAYOUT_DIFF] = "per,fail-above,no-header,threshold",
	};

	if (options->layout != OP_LAYOUT_EXPORT)
		return by_layout[options->layout];
	if (options->format == OP_FORMAT_JSON || options->format == OP_FORMAT_CSV)
		return by_layout[OP_LAYOUT_TABLE];
	if (options->format == OP_FORMAT_XML)
		return "details,callgraph,debug-info,show-address,long-filenames,no-header,threshold";
	return options->format == OP_FORMAT_CALLGRIND || options->format == OP_FORMAT_PPROF ?
		"debug-info" :
		"";
}

static struct op_error *check(const struct op_report_options *options)
{
	static const char looks[] =
		"details,callgraph,children,callers,callees,by,per,fail-above,debug-info,show-address,accumulated,long-filenames,no-header,global-percent,threshold,sort,reverse-sort";
	static const char *const layout_names[] = { "the list of images",
						    "--symbols",
						    "--callgraph",
						    "--by or --children",
						    "--callers or --callees",
						    "this format",
						    "a comparison in braces",
						    "--diff" };
	bool compares = options->layout >= OP_LAYOUT_CLASSIC_DIFF;

	op_array_for_each(argument, &options->given) {
		if (argument->name && op_list_has(looks, argument->name) &&
		    !op_list_has(usable_options(options), argument->name))
			return op_error_hint(
				op_error_new("--%s does not go with %s", argument->name,
					     layout_names[options->layout]),
				argument->key == OPTION_PER || argument->key == OPTION_FAIL_ABOVE ?
					"add --diff BEFORE AFTER" :
					"leave one of them out");
	}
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
						  format_names[options->format]),
				     "--diff can be text, json or html");
	if (options->diff && (options->words.count < 2 || has_braces(options)))
		return op_error_hint(op_error_new("--diff needs two sessions"),
				     "for the last two runs: opreport --diff previous current");
	if (options->query.exclude_dependent && (options->query.merge & OP_MERGE_LIB))
		return op_error_hint(
			op_error_new("--exclude-dependent does not go with --merge=lib"),
			"leave one of them out");
	return NULL;
}

static const char *join(struct op_strings *strings, const char *const *words, size_t count,
			const char *between)
{
	const char *text = "";

	for (size_t i = 0; text && i < count; i++)
		text = op_strings_format(strings, "%s%s%s", text, i ? between : "", words[i]);
	return text;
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
	options->layout = choose_layout(options);
	options->view.show_address |= options->view.details;
	options->query.without_names = options->layout == OP_LAYOUT_IMAGES &&
		!options->query.under && !options->query.fold_locks;
	options->query.thorough = options->view.debug_info || options->query.inline_frames;
	return check(options);
}

void op_report_options_deinit(struct op_report_options *options)
{
	op_query_deinit(&options->query);
	free(options->words.items);
	free(options->given.items);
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

struct op_error *op_report_query(const struct op_report_options *options, int side,
				 struct op_query *ret)
{
	const op_words *words = &options->words;
	struct op_error *err = NULL;

	*ret = options->query;
	ret->spec = (struct op_spec){};
	if (side)
		ret->notices = NULL;
	if (options->layout == OP_LAYOUT_CLASSIC_DIFF)
		return add_braced_words(words, side, &ret->spec);
	if (options->diff) {
		const char *session = words->items[side];

		/* Idle time is what is left over, and grows when work shrinks. */
		ret->no_idle |= !(ret->contexts & 1U << OP_CONTEXT_IDLE);
		ret->may_be_empty = true;
		if (op_starts_with(session, "session:") || op_starts_with(session, "archive:"))
			err = op_spec_add(&ret->spec, session);
		else
			err = op_spec_add_session(&ret->spec, session);
	}
	for (size_t i = options->diff ? 2 : 0; !err && i < words->count; i++)
		err = op_spec_add(&ret->spec, words->items[i]);
	return err;
}
