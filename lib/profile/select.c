// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/profile/select.h"
#include "lib/profile/stacks.h"

struct selector {
	struct op_profile *profile;
	u32 *image_tags; /* for each image, a bit for each tag that it fits */
	bool *tasks;
	bool *events;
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
		    !strncmp(pattern, command, OP_COMM_SIZE - 1))
			return true;
		list = list[length] ? list + length + 1 : NULL;
	}
	return false;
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
			(!query->workload_only || task->is_target);
	}
	for (size_t i = 0; i < profile->session.events.count; i++) {
		const struct op_event_row *event = &profile->session.events.items[i];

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
	    !op_sample_in_contexts(sample, query->contexts))
		return false;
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

struct op_error *op_select_samples(struct op_profile *profile)
{
	struct op_session *session = &profile->session;
	_cleanup_free_ u32 *image_tags = calloc(profile->images.count + 1, sizeof(u32));
	_cleanup_free_ bool *tasks = calloc(session->tasks.count + 1, sizeof(bool));
	_cleanup_free_ bool *events = calloc(session->events.count + 1, sizeof(bool));
	struct selector selector = { profile, image_tags, tasks, events, NULL };

	if (!image_tags || !tasks || !events)
		return op_error_no_memory();
	if ((profile->query->contexts ||
	     (profile->query->no_idle && !profile->query->may_be_empty)) &&
	    !profile->overview.has_contexts)
		return op_error_hint(
			op_error_new("old sessions do not know the context of a sample"),
			"leave out --context and --no-idle");
	if ((profile->query->contexts & ~(1U << OP_CONTEXT_IDLE)) &&
	    !profile->overview.sees_interrupts)
		return op_error_hint(
			op_error_new(
				"operf cannot tell interrupts from the task that they interrupt"),
			"use --no-idle or --under=FUNC, or record with opcontrol");
	judge_rows(&selector);
	keep_if(&selector, &session->samples, is_asked_for);
	keep_if(&selector, &session->arcs, is_asked_for);
	return NULL;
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

/* Old recorders followed frame pointers anywhere, and only a name shows that a call is real. */
static bool has_names(const struct selector *selector, const struct op_sample_row *arc)
{
	op_for_each_frame(frame, selector->profile, arc) {
		if (!op_frame_function(selector->profile, frame)->symbol.name)
			return false;
	}
	return true;
}

static struct op_error *select_under(struct op_profile *profile)
{
	_cleanup_free_ bool *functions = NULL;
	struct op_error *err = op_stacks_require(profile, "--under") ?:
		op_functions_find(profile, profile->query->under, &functions);

	if (!err)
		keep_if(&(struct selector){ .profile = profile, .functions = functions },
			&profile->session.samples, has_function_on_stack);
	return err;
}

static bool is_listed(const char *list, const struct op_function *function)
{
	return op_list_has(list, function->name) ||
		(function->symbol.name && op_list_has(list, function->symbol.name));
}

static struct op_error *select_symbols(struct op_profile *profile)
{
	const char *include = profile->query->include_symbols,
		   *exclude = profile->query->exclude_symbols;
	_cleanup_free_ bool *functions = calloc(profile->functions.count + 1, sizeof(bool));
	struct selector selector = { .profile = profile, .functions = functions };

	if (!functions)
		return op_error_no_memory();
	for (size_t i = 0; i < profile->functions.count; i++)
		functions[i] = (!include || is_listed(include, &profile->functions.items[i])) &&
			!(exclude && is_listed(exclude, &profile->functions.items[i]));
	keep_if(&selector, &profile->session.samples, is_in_function);
	keep_if(&selector, &profile->session.arcs, is_in_function);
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
	if (query->spec.values[OP_TAG_CPU].count + query->spec.values[OP_TAG_TID].count +
	    query->spec.values[OP_TAG_TGID].count)
		err = op_error_hint(
			err,
			"CPUs and threads are kept only by --run, or with --separate=cpu,thread");
	if (query->workload_only)
		err = op_error_hint(
			err,
			"only a session of 'opcontrol --run -- COMMAND' or of operf has a workload");
	if ((query->contexts & OP_ONLY_IRQS_OFF) && !profile->overview.irqs_off)
		err = op_error_hint(
			err, "no sample has interrupts off; the sampler '%s' may be blind to that",
			run->sampler);
	return err;
}

struct op_error *op_select_by_function(struct op_profile *profile)
{
	const struct op_query *query = profile->query;
	struct op_error *err = query->under ? select_under(profile) : NULL;

	if (!query->all_arcs)
		keep_if(&(struct selector){ .profile = profile }, &profile->session.arcs,
			has_names);
	if (!err && query->fold_locks)
		err = op_stacks_fold_locks(profile);
	if (!err && (query->include_symbols || query->exclude_symbols))
		err = select_symbols(profile);
	op_array_for_each(sample, &profile->session.samples)
		profile->selected += sample->count;
	if (!err && !profile->selected && profile->overview.stored && !query->may_be_empty)
		return nothing_selected(profile);
	return err;
}
