// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/load.h"
#include "lib/profile/memory.h"
#include "lib/profile/query.h"
#include "lib/profile/select.h"
#include "lib/profile/tally.h"
#include "tools/optop/question.h"

#define LOADED_TRAITS                                                            \
	(OP_REPORT_WALL_TIME_TOO | OP_REPORT_WANTS_TIMES | OP_REPORT_CALLS_TOO | \
	 OP_REPORT_MAY_BE_EMPTY)

enum {
	OPTION_LOCKS = OP_QUERY_OPTIONS_END,
	OPTION_HOLDERS,
	OPTION_MEMORY,
	OPTION_CACHE,
};

static const struct op_option options[] = { { OPTION_LOCKS, "locks", "NAME", "" },
					    { OPTION_HOLDERS, "holders", NULL, "" },
					    { OPTION_MEMORY, "memory", "GROUP", "" },
					    { OPTION_CACHE, "cache", "GLOBS", "" },
					    OP_QUERY_FILTER_OPTIONS,
					    OP_QUERY_STATE_OPTION,
					    OP_QUERY_CLASSIC_OPTIONS,
					    OP_QUERY_PLACE_OPTIONS,
					    {} };

static const struct op_program program = {
	.name = "opreport", .usage = "", .examples = "", .options = options
};

bool op_word_list_add(struct op_word_list *list, const char *word)
{
	if (!word || list->count == OP_MAX_QUESTION_WORDS)
		return false;
	list->items[list->count++] = word;
	return true;
}

/* A comma would end the item, so any character may stand for it. */
const char *op_literal_glob(struct op_strings *strings, const char *option, const char *name)
{
	_cleanup_free_ char *pattern = calloc(2, strlen(name) + 1);
	char *at = pattern;

	for (; pattern && *name; name++) {
		if (strchr("*?[\\", *name))
			*at++ = '\\';
		*at++ = (char)(*name == ',' ? '?' : *name);
	}
	return pattern ? op_strings_format(strings, "%s%s", option, pattern) : NULL;
}

static const char *own_option(const struct op_question *question, struct op_strings *strings)
{
	static const char *const fixed[] = {
		[OP_SHOW_WAITS] = "--waits",   [OP_SHOW_LOCKS] = "--locks",
		[OP_SHOW_STALLS] = "--stalls", [OP_SHOW_CALLS] = "--calls",
		[OP_SHOW_MEMORY] = "--memory", [OP_SHOW_FLAME] = "--format=svg",
		[OP_SHOW_TEXT] = "--help",
	};

	switch (question->kind) {
	case OP_SHOW_ROWS:
		return op_strings_format(strings, "--by=%s", op_axis_names[question->axis]);
	case OP_SHOW_CALLERS:
		return op_strings_format(strings, "--callers=%s", question->function);
	case OP_SHOW_CALLEES:
		return op_strings_format(strings, "--callees=%s", question->function);
	case OP_SHOW_CODE:
		return op_literal_glob(strings, "--include-symbols=", question->function);
	default:
		return fixed[question->kind];
	}
}

static const char **append(const char **at, const struct op_word_list *list)
{
	return mempcpy(at, list->items, list->count * sizeof(*at));
}

char **op_question_arguments(const struct op_question *question, const struct op_word_list *source,
			     struct op_strings *strings)
{
	static const char *arguments[3 * OP_MAX_QUESTION_WORDS + 4];
	const char **at = arguments;

	*at++ = question->kind == OP_SHOW_CODE ? "opannotate" : "opreport";
	if (question->kind == OP_SHOW_CODE)
		*at++ = "--assembly";
	*at++ = own_option(question, strings) ?: "";
	if (question->kind == OP_SHOW_ROWS && question->children)
		*at++ = "--children";
	*append(append(append(at, &question->subject), &question->filters), source) = NULL;
	return (char **)arguments;
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct op_query *query = context;

	switch (argument->key) {
	case OPTION_LOCKS:
		query->of_locks = true;
		query->lock_name = argument->value;
		return NULL;
	case OPTION_HOLDERS:
		query->of_locks = true;
		query->lock_sides = OP_LOCK_HOLDERS;
		return NULL;
	case OPTION_MEMORY:
		query->of_memory = true;
		return op_argument_set(argument, op_memory_group_names, OP_NR_MEMORY_GROUPS,
				       &query->memory_groups, NULL);
	case OPTION_CACHE:
		return op_query_append(query, &query->caches, argument->value);
	default:
		return op_query_option(query, argument);
	}
}

static void destroy_query(struct op_query *query)
{
	if (query)
		op_query_deinit(query);
	free(query);
}

static struct op_error *parse(const struct op_inquiry *inquiry, const struct op_question *question,
			      struct op_query **ret)
{
	const char *words[3 * OP_MAX_QUESTION_WORDS + 2] = { program.name };
	const char **end = append(append(append(words + 1, &question->subject), &question->filters),
				  &inquiry->source);
	struct op_parsed parsed;

	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return op_error_no_memory();
	for (const char **word = words; word < end; word++) {
		/* Their answer would go to the screen. */
		if (op_list_fits("-[?hvu],--h,--he*,--u,--us*,--v,--ve,--ver*,-V*", *word))
			return op_error_new("%s is no filter", *word);
		*word = op_strings_add(&(*ret)->spec.strings, *word);
		if (!*word)
			return op_error_no_memory();
	}
	return op_options_parse(&program, (int)(end - words), (char **)words, handle, *ret,
				&parsed);
}

/* What the options say of the report is as in opreport's layouts. */
static void shape(struct op_query *query, const struct op_question *question)
{
	query->traits = OP_REPORT_MAY_BE_EMPTY | OP_REPORT_WANTS_TIMES |
		(question->kind == OP_SHOW_ROWS && question->children ? OP_REPORT_CALLEES : 0);
	if (question->kind == OP_SHOW_WAITS) {
		query->states = query->states ?: OP_WAITING_STATES;
		query->traits |= OP_REPORT_FOCUSED | OP_REPORT_MARKS_IDLE;
	}
	if (question->kind == OP_SHOW_CALLS)
		query->traits |= OP_REPORT_CALLS_TOO | OP_REPORT_OF_CALLS;
	if (question->kind == OP_SHOW_LOCKS) {
		query->of_locks = true;
		query->lock_sides = OP_LOCK_WAITERS | OP_LOCK_HOLDERS;
	}
	if (query->of_locks && !query->lock_sides)
		query->lock_sides = OP_LOCK_WAITERS;
	query->of_memory |= question->kind == OP_SHOW_MEMORY;
	query->memory_groups = query->memory_groups ?: OP_ALL_MEMORY_GROUPS;
	if (query->of_memory)
		query->memory_measures = OP_SEES_LIVE |
			(question->kind == OP_SHOW_MEMORY ? OP_SEES_ALLOCATED | OP_SEES_FREED : 0);
}

static struct op_error *check_recorded(const struct op_profile *profile,
				       const struct op_query *query)
{
	const char *option = NULL;

	if (query->states && !profile->wall.is_recorded)
		option = "--off-cpu";
	else if (query->of_locks && !profile->locks.is_recorded)
		option = "--locks";
	else if (query->of_memory && !profile->memory.step)
		option = "--memory";
	else if (op_query_has(query, OP_REPORT_OF_CALLS) && !profile->spans.is_asked_for)
		option = "--calls";
	if (option)
		return op_error_new("the session was recorded without %s", option);
	if (query->memory_measures == OP_SEES_LIVE && !profile->memory.knows_live)
		return op_error_new("the run did not end, so its live memory is not known");
	if (op_query_has_slice(query) && !profile->session.times.count)
		return op_error_new("the session has no times");
	if (query->states + query->of_locks + query->of_memory > MAX(query->states, 1))
		return op_error_new("--state does not go with locks or memory");
	return NULL;
}

/* Returns a text that differs for queries which need different loads. */
static char *describe_load(const struct op_query *query)
{
	const struct op_search *search = &query->search;
	struct op_text text;
	FILE *out = op_text_open(&text);

	if (out)
		fprintf(out, "%s\n%" PRId64 "\n%s\n%s=%s\n%s\n%u %d %d\n%s\n%s\n%s\n%s\n%s",
			query->during ?: "", query->slower_than, query->lock_name ?: "",
			query->field ?: "", query->field_values ?: "", query->weight ?: "",
			query->merge, query->demangling, op_spec_names_events(&query->spec),
			query->session_dir ?: "", op_query_root(query) ?: "",
			search->image_path ?: "", search->vmlinux ?: "", search->kallsyms ?: "");
	for (int tag = OP_TAG_ARCHIVE; out && tag <= OP_TAG_SESSION_EXCLUDE; tag++) {
		op_array_for_each(value, &query->spec.values[tag])
			fprintf(out, "\n%d %s", tag, *value);
	}
	return op_text_close(&text);
}

/* The same for selections. Rows, trees and the flame graph can share one. */
static char *describe_selection(const struct op_question *question)
{
	char kind[16];
	const char *words[2 * OP_MAX_QUESTION_WORDS + 2] = { kind };

	snprintf(kind, sizeof(kind), "%d %d",
		 question->kind <= OP_SHOW_MEMORY ? (int)question->kind : OP_SHOW_ROWS,
		 question->kind == OP_SHOW_ROWS && question->children);
	append(append(words + 1, &question->subject), &question->filters);
	return op_shell_quote((char **)words);
}

static void unload(struct op_inquiry *inquiry)
{
	if (inquiry->profile)
		op_profile_deinit(inquiry->profile);
	free(inquiry->profile);
	destroy_query(inquiry->loaded);
	destroy_query(inquiry->selected);
	free(inquiry->loaded_for);
	free(inquiry->selected_for);
}

/* If it fails, the last load stays. */
static struct op_error *load(struct op_inquiry *inquiry, const struct op_question *question,
			     const char *description)
{
	struct op_inquiry next = { .source = inquiry->source,
				   .profile = calloc(1, sizeof(*next.profile)),
				   .loaded_for = strdup(description) };
	struct op_error *err = parse(inquiry, question, &next.loaded);

	if (!err && next.profile && next.loaded_for) {
		next.loaded->traits = LOADED_TRAITS;
		next.loaded->of_locks = next.loaded->of_memory = false;
		next.loaded->states = next.loaded->lock_sides = 0;
		err = op_profile_init(next.profile, next.loaded);
	} else {
		err = err ?: op_error_no_memory();
	}
	unload(err ? &next : inquiry);
	if (!err)
		*inquiry = next;
	return err;
}

struct op_error *op_inquiry_ask(struct op_inquiry *inquiry, const struct op_question *question)
{
	_cleanup_free_ char *description = NULL;
	_cleanup_free_ char *selection = describe_selection(question);
	struct op_query *query;
	struct op_error *err;

	if (selection && inquiry->selected_for && !strcmp(selection, inquiry->selected_for))
		return NULL;
	err = parse(inquiry, question, &query);
	if (!err) {
		shape(query, question);
		description = describe_load(query);
		err = description ? NULL : op_error_no_memory();
	}
	if (description && (!inquiry->loaded_for || strcmp(description, inquiry->loaded_for) != 0))
		err = load(inquiry, question, description);
	err = err ?: check_recorded(inquiry->profile, query);
	if (err) {
		destroy_query(query);
		return err;
	}
	destroy_query(inquiry->selected);
	inquiry->profile->query = inquiry->selected = query;
	err = op_profile_select(inquiry->profile);
	free(inquiry->selected_for);
	inquiry->selected_for = err || !selection ? NULL : strdup(selection);
	return err;
}

void op_inquiry_deinit(struct op_inquiry *inquiry)
{
	unload(inquiry);
}
