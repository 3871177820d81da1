// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "lib/base/cgroup.h"
#include "lib/base/own_commands.h"
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/contexts.h"
#include "lib/profile/field_filter.h"
#include "lib/profile/late_names.h"
#include "lib/profile/function_list.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/memory.h"
#include "lib/profile/names.h"
#include "lib/profile/overview.h"
#include "lib/profile/select.h"
#include "lib/profile/spans.h"
#include "lib/profile/stacks.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wall_sample.h"
#include "lib/profile/warnings.h"

struct selector {
	struct op_profile *profile;
	u32 *image_tags; /* for each image, a bit for each tag that it fits */
	bool *tasks;
	bool *events;
	bool *of_operf; /* for each event */
	bool *functions;
};

typedef bool sample_test(const struct selector *selector, const struct op_sample_row *sample);

static void keep_if(const struct selector *selector, op_sample_rows *rows, sample_test *test)
{
	size_t kept = 0;

	op_array_for_each(sample, rows) {
		if (test(selector, sample))
			rows->items[kept++] = *sample;
	}
	rows->count = kept;
}

static bool copy_if(const struct selector *selector, const op_sample_rows *from, op_sample_rows *to,
		    sample_test *test)
{
	if (!op_array_reserve(to, from->count))
		return false;
	op_array_for_each(sample, from) {
		op_prefetch_sites(selector->profile, from, sample);
		if (test(selector, sample))
			to->items[to->count++] = *sample;
	}
	return true;
}

static s64 number_or_none(u32 number)
{
	return number == OP_NONE ? -1 : (s64)number;
}

static bool fits_image(const struct op_spec *spec, enum op_tag tag,
		       const struct op_profile_image *image)
{
	const char *base = op_base_name(image->row.path);

	op_array_for_each(value, &spec->values[tag]) {
		if (image->row.kind == OP_IMAGE_MODULE &&
		    op_is_module_file(op_base_name(*value), base))
			return true;
		if (op_image_kind_is_kernel(image->row.kind) && image->row.path == base &&
		    (!strcmp(op_base_name(*value), base) ||
		     (image->row.kind == OP_IMAGE_KERNEL &&
		      !strcmp(op_base_name(*value), "no-vmlinux"))))
			return true;
	}
	return op_spec_has_name(spec, tag, image->row.path) || op_spec_has_name(spec, tag, base) ||
		op_spec_has_name(spec, tag, image->long_name) ||
		op_spec_has_name(spec, tag, image->name);
}

static bool fits_command(const char *list, const char *command)
{
	char pattern[256];

	while (list) {
		size_t length = strcspn(list, ",");

		snprintf(pattern, sizeof(pattern), "%.*s", (int)length, list);
		/* The kernel keeps only the start of a long name. */
		if (fnmatch(pattern, command, 0) == 0 ||
		    (strlen(command) < OP_COMM_SIZE &&
		     !strncmp(pattern, command, OP_COMM_SIZE - 1)))
			return true;
		list = list[length] ? list + length + 1 : NULL;
	}
	return false;
}

static bool fits_cgroup(const char *list, const char *cgroup)
{
	_cleanup_free_ char *copy = strdup(list);
	char *rest = copy, *path;

	while (cgroup[0] && (path = strsep(&rest, ","))) {
		if (op_cgroup_holds(path, cgroup))
			return true;
	}
	return false;
}

static bool has_cgroups(const struct op_session *session)
{
	op_array_for_each(task, &session->tasks) {
		if (task->cgroup[0])
			return true;
	}
	return !session->tasks.count;
}

static void judge_rows(const struct selector *selector)
{
	static const enum op_tag image_tags[] = { OP_TAG_IMAGE, OP_TAG_LIB_IMAGE,
						  OP_TAG_IMAGE_EXCLUDE, OP_TAG_ANY_IMAGE };
	const struct op_profile *profile = selector->profile;
	const struct op_query *query = profile->query;
	const struct op_spec *spec = &query->spec;

	for (size_t i = 0; i < profile->images.count; i++) {
		for (size_t tag = 0; profile->images.items[i].name && tag < ARRAY_SIZE(image_tags);
		     tag++)
			selector->image_tags[i] |=
				(u32)fits_image(spec, image_tags[tag], &profile->images.items[i])
				<< image_tags[tag];
	}
	for (size_t i = 0; i < profile->session.tasks.count; i++) {
		const struct op_task_row *task = &profile->session.tasks.items[i];

		selector->tasks[i] =
			op_spec_has_number(spec, OP_TAG_TGID, number_or_none(task->tgid)) &&
			op_spec_has_number(spec, OP_TAG_TID, number_or_none(task->tid)) &&
			(!query->commands || fits_command(query->commands, task->command)) &&
			(!query->cgroups || fits_cgroup(query->cgroups, task->cgroup)) &&
			(!query->workload_only || task->is_target);
	}
	for (size_t i = 0; i < profile->session.events.count; i++) {
		const struct op_event_row *event = &profile->session.events.items[i];

		selector->of_operf[i] =
			!strcmp(profile->session.runs.items[event->run].sampler, OP_PERF_SAMPLER);
		selector->events[i] = op_spec_has_name(spec, OP_TAG_EVENT, event->name) &&
			op_spec_has_number(spec, OP_TAG_COUNT, event->count) &&
			op_spec_has_number(spec, OP_TAG_UNIT_MASK, event->unit_mask);
	}
}

bool op_sample_in_contexts(const struct op_sample_row *sample, unsigned int contexts)
{
	if ((contexts & OP_ONLY_IRQS_OFF) && !(sample->flags & OP_SAMPLE_IRQS_OFF))
		return false;
	return !(contexts & ~OP_ONLY_IRQS_OFF) ||
		(contexts & 1U << (sample->flags & OP_CONTEXT_MASK));
}

static bool is_asked_for(const struct selector *selector, const struct op_sample_row *sample)
{
	const struct op_profile *profile = selector->profile;
	const struct op_query *query = profile->query;
	u32 image = op_frame_function(profile, sample->frame)->symbol.image;
	u32 owner = op_profile_owner(profile, sample, image);
	u32 by_image = selector->image_tags[image], by_owner = selector->image_tags[owner];

	if (!selector->tasks[sample->task] || !selector->events[sample->event] ||
	    !op_sample_in_contexts(sample, query->contexts) ||
	    (profile->field_values && !op_field_filter_passes(profile, sample)))
		return false;
	/* operf files all code under its application, though nobody has asked for that. */
	if (selector->of_operf[sample->event])
		by_owner |= by_image & 1U << OP_TAG_IMAGE;
	if (!(by_owner & 1U << OP_TAG_IMAGE) || !(by_image & 1U << OP_TAG_LIB_IMAGE) ||
	    !((by_image | by_owner) & 1U << OP_TAG_ANY_IMAGE))
		return false;
	if (query->spec.values[OP_TAG_IMAGE_EXCLUDE].count &&
	    ((by_image | by_owner) & 1U << OP_TAG_IMAGE_EXCLUDE))
		return false;
	if ((query->no_idle && (sample->flags & OP_CONTEXT_MASK) == OP_CONTEXT_IDLE) ||
	    (query->exclude_dependent && image != owner))
		return false;
	if (query->kernel_only && !op_image_kind_is_kernel(profile->images.items[image].row.kind))
		return false;
	return op_spec_has_number(&query->spec, OP_TAG_CPU, number_or_none(sample->cpu));
}

static bool is_cpu_sample(const struct op_profile *profile, const struct op_sample_row *sample)
{
	return !op_event_is_of_waits(&profile->session.events.items[sample->event]);
}

static bool is_stored_and_asked_for(const struct selector *selector,
				    const struct op_sample_row *sample)
{
	return (op_query_has(selector->profile->query, OP_REPORT_STORED_WAITS) ||
		is_cpu_sample(selector->profile, sample)) &&
		is_asked_for(selector, sample);
}

static bool names_tasks(const struct op_query *query)
{
	return query->commands || query->cgroups || query->spec.values[OP_TAG_TID].count ||
		query->spec.values[OP_TAG_TGID].count;
}

static bool select_wall_time(const struct selector *selector)
{
	struct op_profile *profile = selector->profile;
	const struct op_query *query = profile->query;
	bool focuses = op_query_has(query, OP_REPORT_FOCUSED) && !names_tasks(query);
	bool only_workload = query->workload_only || (focuses && profile->wall.has_workload);
	unsigned int states = query->states ?: OP_ALL_STATES;

	op_array_for_each(sample, &profile->wall.samples) {
		struct op_sample_row row = *sample;

		if (!focuses || only_workload)
			row.flags &= ~OP_WALL_IDLE;
		if (!(states & 1U << op_sample_state(profile, &row)) ||
		    (only_workload && !(row.flags & OP_WALL_IN_WORKLOAD)) ||
		    ((row.flags & OP_WALL_IDLE) && !op_query_has(query, OP_REPORT_MARKS_IDLE)))
			continue;
		if (is_asked_for(selector, &row) &&
		    !op_array_push(&profile->selection.samples, row))
			return false;
	}
	return true;
}

static bool is_lock_and_asked_for(const struct selector *selector,
				  const struct op_sample_row *sample)
{
	return op_lock_is_asked_for(selector->profile, sample) && is_asked_for(selector, sample);
}

/* The filters choose among the waiters, and the holders are those whom they waited for. */
static bool select_locks(const struct selector *selector)
{
	op_sample_rows rows = {};
	bool whole = copy_if(selector, &selector->profile->session.samples, &rows,
			     is_lock_and_asked_for) &&
		op_lock_time_select(selector->profile, &rows);

	free(rows.items);
	return whole;
}

static bool is_own_memory(const struct op_profile *profile, const struct op_sample_row *sample)
{
	const struct op_image_row *image =
		&op_function_image(profile, op_frame_function(profile, sample->frame))->row;

	return op_is_own_command(profile->session.tasks.items[sample->task].command) ||
		(image->kind == OP_IMAGE_MODULE && !strcmp(image->path, "oprofile"));
}

/* Unless a filter names tasks, our own memory is left out. */
static bool is_memory_and_asked_for(const struct selector *selector,
				    const struct op_sample_row *sample)
{
	const struct op_profile *profile = selector->profile;

	return op_memory_is_asked_for(profile, sample) && is_asked_for(selector, sample) &&
		(names_tasks(profile->query) || !is_own_memory(profile, sample));
}

static bool is_call_of_workload(const struct op_profile *profile, const struct op_sample_row *row)
{
	const struct op_task_row *task = &profile->session.tasks.items[row->task];

	return op_row_sees(profile, row, OP_SEES_CALL_COUNTS) && task->is_target &&
		!op_is_own_command(task->command);
}

/*
 * Unless a filter names tasks, our own calls are left out, and system calls are the workload's. A
 * function that was asked for may be called on its behalf anywhere.
 */
static bool select_calls(const struct selector *selector)
{
	struct op_profile *profile = selector->profile;
	const struct op_session *session = &profile->session;
	bool focuses = !names_tasks(profile->query), has_workload = false;

	op_array_for_each(row, &session->samples)
		has_workload |= is_call_of_workload(profile, row);
	op_array_for_each(row, &session->samples) {
		const struct op_task_row *task = &session->tasks.items[row->task];
		const struct op_object_row *call = op_span_object(profile, row);
		bool is_nobodys = !task->command[0] && !op_sample_weight(row);

		if (!op_row_sees(profile, row, OP_SEES_CALL_COUNTS | OP_SEES_CALLS) || !call ||
		    !profile->spans.is_asked_for[call - session->objects.items])
			continue;
		if (!is_nobodys &&
		    (!selector->tasks[row->task] ||
		     !op_sample_in_contexts(row, profile->query->contexts)))
			continue;
		if (focuses &&
		    (op_is_own_command(task->command) ||
		     (has_workload && !task->is_target && !strcmp(call->kind, OP_SYSCALL_KIND))))
			continue;
		if (!op_array_push(&profile->selection.calls, *row))
			return false;
	}
	return true;
}

/* This needs no function names, and so spares the work of finding those of other samples. */
static struct op_error *select_by_rows(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	_cleanup_free_ u32 *image_tags = calloc(profile->images.count + 1, sizeof(u32));
	_cleanup_free_ bool *tasks = calloc(session->tasks.count + 1, sizeof(bool));
	_cleanup_free_ bool *events = calloc(session->events.count + 1, sizeof(bool));
	_cleanup_free_ bool *of_operf = calloc(session->events.count + 1, sizeof(bool));
	struct selector selector = { profile, image_tags, tasks, events, of_operf, NULL };

	if (!image_tags || !tasks || !events || !of_operf)
		return op_error_no_memory();
	if (profile->query->cgroups && !has_cgroups(session))
		return op_error_hint(
			op_error_new("%s has no cgroups", op_profile_last_run(profile)->path),
			OP_HOW_TO_GET_CGROUPS);
	if ((profile->query->contexts ||
	     (profile->query->no_idle && !op_query_has(profile->query, OP_REPORT_MAY_BE_EMPTY))) &&
	    !(profile->overview.sees & OP_SEES_IDLE))
		return op_error_hint(
			op_error_new(
				"old sessions and folded stacks do not know the context of a sample"),
			"leave out --context and --no-idle");
	if ((profile->query->contexts & ~(1U << OP_CONTEXT_IDLE)) &&
	    !(profile->overview.sees & OP_SEES_INTERRUPTS))
		return op_error_hint(
			op_error_new(
				"perf and operf cannot tell interrupts from the task that they interrupt"),
			"use --no-idle or --under=FUNC, or record with opcontrol");
	judge_rows(&selector);
	if (op_query_is_of_samples(profile->query) &&
	    (!copy_if(&selector, &session->samples, &profile->selection.samples,
		      is_stored_and_asked_for) ||
	     !copy_if(&selector, &session->arcs, &profile->selection.arcs, is_asked_for)))
		return op_error_no_memory();
	if (op_query_has(profile->query, OP_REPORT_CALLS_TOO) && profile->spans.is_asked_for &&
	    !select_calls(&selector))
		return op_error_no_memory();
	if (profile->query->lock_sides && !select_locks(&selector))
		return op_error_no_memory();
	if (profile->query->memory_measures && profile->memory.step &&
	    !copy_if(&selector, &session->samples, &profile->selection.samples,
		     is_memory_and_asked_for))
		return op_error_no_memory();
	if (profile->query->of_locks || profile->query->of_memory ||
	    !(profile->query->states || op_query_has(profile->query, OP_REPORT_WALL_TIME_TOO)))
		return NULL;
	return select_wall_time(&selector) ? NULL : op_error_no_memory();
}

static bool has_function_on_stack(const struct selector *selector,
				  const struct op_sample_row *sample)
{
	op_for_each_frame(frame, selector->profile, sample) {
		if (selector->functions[op_frame_site(selector->profile, frame)->function])
			return true;
	}
	return false;
}

static bool is_in_function(const struct selector *selector, const struct op_sample_row *sample)
{
	return selector->functions[op_frame_site(selector->profile, sample->frame)->function];
}

/*
 * Old recorders followed frame pointers anywhere, and only a name shows that a call is real.
 * Anonymous memory has only the name of its region.
 */
static bool has_names(const struct selector *selector, const struct op_sample_row *arc)
{
	op_for_each_frame(frame, selector->profile, arc) {
		const struct op_function *function = op_frame_function(selector->profile, frame);

		if (!function->symbol.name &&
		    op_function_image(selector->profile, function)->row.kind != OP_IMAGE_ANONYMOUS)
			return false;
	}
	return true;
}

static struct op_error *select_under_one(struct op_profile *profile, const char *name)
{
	_cleanup_free_ bool *functions = NULL;
	struct op_error *err = op_functions_find(profile, name, &functions);

	if (!err)
		keep_if(&(struct selector){ .profile = profile, .functions = functions },
			&profile->selection.samples, has_function_on_stack);
	return err;
}

static struct op_error *select_under(struct op_profile *profile)
{
	_cleanup_free_ char *names = strdup(profile->query->under);
	struct op_error *err = names ? op_stacks_require(profile, "--under") : op_error_no_memory();

	for (char *rest = names; !err && rest && rest[0];)
		err = select_under_one(profile, strsep(&rest, "\n"));
	return err;
}

static struct op_error *select_symbols(struct op_profile *profile)
{
	const struct op_query *query = profile->query;
	_cleanup_free_ bool *chosen = op_function_list_match(profile, query->include_symbols ?: "");
	_cleanup_free_ bool *excluded =
		op_function_list_match(profile, query->exclude_symbols ?: "");
	struct selector selector = { .profile = profile, .functions = chosen };
	/* The calls of old sessions are no stacks, so there are no callees' samples to keep. */
	bool chooses_rows =
		op_query_has(query, OP_REPORT_CALLEES) && !profile->selection.arcs.count;
	bool any = false;

	if (!chosen || !excluded)
		return op_error_no_memory();
	for (size_t i = 0; i < profile->functions.count; i++) {
		chosen[i] = (chosen[i] || !query->include_symbols) && !excluded[i];
		profile->functions.items[i].is_hidden = chooses_rows && !chosen[i];
	}
	op_array_for_each(sample, &profile->selection.samples)
		any = any || (chooses_rows && has_function_on_stack(&selector, sample));
	if (!any)
		keep_if(&selector, &profile->selection.samples, is_in_function);
	keep_if(&selector, &profile->selection.arcs, is_in_function);
	return NULL;
}

static struct op_error *nothing_selected(const struct op_profile *profile)
{
	struct op_error *err = op_error_verbatim(
		"error: no sample files found: profile specification too strict ?");
	const struct op_query *query = profile->query;
	const struct op_run *run = op_profile_last_run(profile);

	err = op_error_hint(err,
			    "%s has %" PRIu64 " samples, and none of them is what was asked for",
			    run->path, profile->overview.stored);
	if (op_spec_names_threads_or_cpus(&query->spec))
		err = op_error_hint(
			err,
			"CPUs and threads are kept only by --run, or with --separate=cpu,thread");
	if (profile->field_values)
		err = op_error_hint(err, "--by=field lists the values of %s",
				    op_session_field(&profile->session));
	if (op_query_filters_calls(query))
		err = op_error_hint(err, "those calls may only have waited; add --waits");
	else if (profile->wall.is_recorded && op_query_is_of_samples(query))
		err = op_error_hint(err, "what you look for may only have waited; add --waits");
	if (query->workload_only)
		err = op_error_hint(
			err,
			"only a session of 'opcontrol --run -- COMMAND' or of operf has a workload");
	if ((query->contexts & OP_ONLY_IRQS_OFF) && !op_main_contexts(profile)->irqs_off)
		err = op_error_hint(
			err, "no sample has interrupts off; the sampler '%s' may be blind to that",
			run->sampler);
	return err;
}

static struct op_error *select_by_function(struct op_profile *profile)
{
	const struct op_query *query = profile->query;
	struct op_error *err = query->under ? select_under(profile) : NULL;

	if (!op_query_has(query, OP_REPORT_ALL_ARCS))
		keep_if(&(struct selector){ .profile = profile }, &profile->selection.arcs,
			has_names);
	if (!err && query->fold_locks)
		err = op_stacks_fold_locks(profile);
	if (!err && (query->include_symbols || query->exclude_symbols))
		err = select_symbols(profile);
	op_array_for_each(sample, &profile->selection.samples)
		profile->selection.count +=
			!op_query_is_of_samples(query) || is_cpu_sample(profile, sample) ?
			sample->count :
			0;
	if (err || profile->selection.samples.count ||
	    op_query_has(query, OP_REPORT_MAY_BE_EMPTY) || query->of_locks || query->of_memory ||
	    op_query_has(query, OP_REPORT_OF_CALLS))
		return err;
	if (query->states)
		return op_error_hint(
			op_error_new("no thread that was asked for spent any time in those states"),
			"'opreport --by=command,state' shows all that there is");
	return op_spec_check_files(&query->spec) ?:
		profile->overview.stored	 ? nothing_selected(profile) :
						   NULL;
}

struct op_error *op_profile_select(struct op_profile *profile)
{
	struct op_error *err;

	profile->selection.samples.count = 0;
	profile->selection.arcs.count = 0;
	profile->selection.calls.count = 0;
	profile->selection.count = 0;
	op_array_for_each(function, &profile->functions)
		function->is_hidden = false;
	err = select_by_rows(profile) ?: op_timeline_select(profile);
	if (!err && !op_query_has(profile->query, OP_REPORT_NO_NAMES))
		err = op_late_names_find(profile);
	if (!err && profile->query->inline_frames)
		err = op_stacks_expand_inlines(profile);
	err = err ?: op_names_finish(profile) ? NULL : op_error_no_memory();
	err = err ?: select_by_function(profile);
	err = err ?: op_stacks_count_cuts(profile);
	if (!err)
		op_overview_judge_selection(profile);
	op_warnings_sum_up(profile);
	op_progress_clear();
	return err;
}
