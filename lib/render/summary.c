// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/contexts.h"
#include "lib/profile/field_filter.h"
#include "lib/profile/load.h"
#include "lib/profile/locate.h"
#include "lib/profile/memory.h"
#include "lib/profile/names.h"
#include "lib/profile/select.h"
#include "lib/profile/spans.h"
#include "lib/render/amount.h"
#include "lib/render/calls.h"
#include "lib/render/header.h"
#include "lib/render/incident.h"
#include "lib/render/latency.h"
#include "lib/render/locks.h"
#include "lib/render/memory.h"
#include "lib/render/stalls.h"
#include "lib/render/summary.h"
#include "lib/render/waits.h"
#include "lib/symbols/lock_routines.h"
#include "libdb/session_dir.h"

#define TOP_FUNCTIONS 12
#define TOP_COMMANDS 6
#define TOP_WAITS 10
#define TOP_LOCKS 10
#define TOP_CALLS 10
#define TOP_MEMORY 8
#define MAX_WIDTH 36
#define MAX_IMAGE_WIDTH 24
#define MIN_CALLER_PERCENT 5
#define MIN_LOCK_PERCENT 10
#define MIN_SPIN_PERCENT 5
#define MIN_KERNEL_PERCENT 20
#define MAX_WAITER_PERCENT 75
#define STEP_WIDTH 47
#define MAX_STEPS 4

struct summary {
	struct op_tally functions;
	struct op_calls calls;
	size_t shown;
	size_t name_width;
	size_t image_width;
	size_t steps;
	const char *where; /* what each step needs to name the session */
	bool has_stalls;
	const char *top_call;
	const char *top_lock; /* or NULL */
	const char *top_allocator;
	FILE *out;
};

static const struct op_function *function_at(const struct summary *summary, size_t index)
{
	return &summary->functions.profile->functions
			.items[summary->functions.rows.items[index]->key.function];
}

/* The caller in most of the function's own samples. */
static void print_main_caller(const struct summary *summary, const struct op_row *row)
{
	struct op_profile *profile = summary->functions.profile;
	const struct op_row *best = NULL;

	op_for_each_in_group(call, &summary->calls.by_callee, row->key.function, 0) {
		if (op_row_cell(*call, 0)->self > (best ? op_row_cell(best, 0)->self : 0))
			best = *call;
	}
	/* Code without frame pointers has a caller in a few samples, by chance. */
	if (!best ||
	    op_percent(op_row_cell(best, 0)->self, op_row_cell(row, 0)->self) <
		    MIN_CALLER_PERCENT) {
		fputs("-\n", summary->out);
		return;
	}
	op_print_text(summary->out,
		      op_function_label(profile, &profile->functions.items[best->key.caller]));
	fprintf(summary->out, " (%.0f%%)\n",
		op_percent(op_row_cell(best, 0)->self, op_row_cell(row, 0)->self));
}

/* A cycle is no fixed amount of time. */
static const char *share_title(const struct op_tally *tally)
{
	u32 event = tally->columns.items[0].key.event;

	return tally->profile->session.events.items[event].unit == OP_UNIT_CYCLES ? "%cycles" :
										    "% busy";
}

static void print_functions(struct summary *summary)
{
	const struct op_tally *tally = &summary->functions;
	FILE *out = summary->out;

	summary->name_width = strlen("function");
	summary->image_width = strlen("image");
	while (summary->shown < MIN(tally->rows.count, TOP_FUNCTIONS) &&
	       op_row_cell(tally->rows.items[summary->shown], 0)->self) {
		const struct op_function *function = function_at(summary, summary->shown++);

		summary->name_width =
			MAX(summary->name_width, MIN(strlen(function->name), MAX_WIDTH));
		summary->image_width =
			MAX(summary->image_width,
			    MIN(strlen(op_function_image(tally->profile, function)->name),
				MAX_IMAGE_WIDTH));
	}
	if (!summary->shown)
		return;
	fputc('\n', out);
	if (tally->columns.count > 1) {
		op_print_text(out,
			      op_key_text(tally->profile, &tally->columns.items->key, OP_BY_EVENT,
					  false));
		fputs("; 'opreport --by=event,symbol' has the other events too\n", out);
	}
	fprintf(out, "%9s%8s  %-*s  %-*s  main caller\n", op_amount_title(tally->profile),
		share_title(tally), (int)summary->name_width, "function", (int)summary->image_width,
		"image");
	for (size_t i = 0; i < summary->shown; i++) {
		u64 samples = op_row_cell(tally->rows.items[i], 0)->self;

		fprintf(out, "%9" PRIu64 "  %6.2f  ", samples,
			op_percent(samples, tally->columns.items[0].samples));
		op_print_padded(out, function_at(summary, i)->name, summary->name_width + 2);
		op_print_padded(out,
				op_function_image(tally->profile, function_at(summary, i))->name,
				summary->image_width + 2);
		print_main_caller(summary, tally->rows.items[i]);
	}
}

/* The purpose is a comment, so that the whole line can be pasted into a shell. */
static void print_command(struct summary *summary, const char *start, const char *where,
			  const char *purpose)
{
	_cleanup_free_ char *command = op_format("%s%s ", start, where);

	if (summary->steps == MAX_STEPS)
		return;
	fprintf(summary->out, "%-10s", summary->steps++ ? "" : "Next:");
	op_print_padded(summary->out, command ?: "", STEP_WIDTH);
	fprintf(summary->out, "# %s\n", purpose);
}

static void print_step(struct summary *summary, const char *option, const char *value,
		       const char *purpose)
{
	_cleanup_free_ char *quoted =
		value ? op_shell_quote((char *[]){ (char *)value, NULL }) : NULL;
	_cleanup_free_ char *command = op_format("opreport %s%s", option, quoted ?: "");

	print_command(summary, command ?: "", summary->where, purpose);
}

/* Returns the percentage of the samples that are in shown functions with that op_lock_role. */
static double share_of_role(const struct summary *summary, unsigned int role)
{
	const struct op_tally *tally = &summary->functions;
	u64 samples = 0;

	for (size_t i = 0; i < summary->shown; i++) {
		if (op_lock_roles(function_at(summary, i)->symbol.name) & role)
			samples += op_row_cell(tally->rows.items[i], 0)->self;
	}
	return samples ? op_percent(samples, tally->columns.items[0].samples) : 0;
}

/* The CPU time of the recorded command and its children. */
struct workload_time {
	double all;
	double in_kernel;
	bool is_in_nanoseconds;
};

static struct workload_time time_of_workload(const struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	struct workload_time time = {};

	op_array_for_each(sample, &session->samples) {
		const struct op_event_row *event = &session->events.items[sample->event];
		const struct op_function *function = op_frame_function(profile, sample->frame);
		double ns = op_event_ns(profile, event);
		double amount = (double)op_sample_weight(sample) * (ns ?: 1);

		if (!session->tasks.items[sample->task].is_target || op_event_is_of_waits(event) ||
		    profile->event_classes.items[sample->event] ||
		    (sample->flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK)
			continue;
		time.is_in_nanoseconds = ns > 0;
		time.all += amount;
		if (op_image_kind_is_kernel(op_function_image(profile, function)->row.kind))
			time.in_kernel += amount;
	}
	return time;
}

/* Says so if the answer needs another kind of recording. */
static void print_advice(const struct summary *summary, const struct workload_time *workload)
{
	const struct op_profile *profile = summary->functions.profile;
	bool is_from_perf = !strcmp(op_profile_last_run(profile)->sampler, OP_PERF_SAMPLER);
	double spinning = share_of_role(summary, OP_ROLE_SPINS), duration = 0;

	op_array_for_each(run, &profile->session.runs)
		duration += (double)run->duration_ns;
	if (spinning >= MIN_SPIN_PERCENT)
		fprintf(summary->out,
			"%.0f%% of the busy time is spinning for locks. 'opcontrol --run --locks' shows which, and who holds them.\n",
			spinning);
	if (!profile->wall.is_recorded && !profile->memory.step && workload->is_in_nanoseconds &&
	    100 * workload->all < MAX_WAITER_PERCENT * duration)
		fprintf(summary->out,
			"The workload ran for only %.0f%% of the time. '%s --off-cpu' shows where it waits.\n",
			100 * workload->all / duration, is_from_perf ? "operf" : "opcontrol --run");
}

/* One step for each kind of finding. */
static void print_steps_to_findings(struct summary *summary)
{
	const struct op_profile *profile = summary->functions.profile;

	if (op_session_field(&profile->session))
		print_step(summary, "--by=field,symbol", NULL, "the values of the field");
	if (summary->top_allocator)
		print_step(summary, "--memory --callers=", summary->top_allocator,
			   "the paths that lead to its live memory");
	if (summary->top_call)
		print_step(summary, "--calls=", summary->top_call,
			   "its lengths, and why the slow ones were slow");
	if (op_session_sees(&profile->session, OP_SEES_REQUESTS))
		print_step(summary, "--by=requester,symbol", NULL,
			   "whom the deferred work was for");
	if (summary->top_lock)
		print_step(summary, "--locks=", summary->top_lock, "its waiters and holders");
	if (summary->has_stalls)
		print_step(summary, "--stalls", NULL, "when they came, and their stacks");
	if (profile->wall.is_recorded)
		print_step(summary, "--waits", NULL, "all waits, with their wakers");
	if (op_session_has_marker(&profile->session, OP_MARKER_LOG))
		print_step(summary, "--kernel-log", NULL, "what the kernel has said meanwhile");
}

static void print_steps_by_stacks(struct summary *summary, const struct workload_time *workload)
{
	size_t named = 0;

	while (named < summary->shown && !function_at(summary, named)->symbol.name)
		named++;
	if (named < summary->shown)
		print_step(summary, "--callers=", function_at(summary, named)->name,
			   "the paths that lead there");
	/* A lock routine's main caller is often just another one. */
	if (share_of_role(summary, OP_ROLE_LOCKING) >= MIN_LOCK_PERCENT)
		print_step(summary, "-l --fold-locks", NULL,
			   "with lock routines charged to their callers");
	else if (summary->shown && 100 * workload->in_kernel > MIN_KERNEL_PERCENT * workload->all)
		print_step(summary, "--workload --kernel-only --by=origin", NULL,
			   "user functions behind the kernel time");
}

static void print_next_steps(struct summary *summary)
{
	const struct op_profile *profile = summary->functions.profile;
	struct workload_time workload = time_of_workload(profile);
	_cleanup_free_ char *word = op_session_word(op_profile_last_run(profile)->path);
	_cleanup_free_ char *quoted = word ? op_shell_quote((char *[]){ word, NULL }) : NULL;
	_cleanup_free_ char *where = op_format(" %s", quoted ?: "");
	bool is_default = !where || !strcmp(where, " session:" OP_CURRENT);

	summary->where = is_default ? "" : where;
	fputc('\n', summary->out);
	print_advice(summary, &workload);
	print_steps_to_findings(summary);
	if (op_profile_last_run(profile)->depth)
		print_steps_by_stacks(summary, &workload);
	print_command(summary, "optop", is_default ? " " OP_CURRENT : where, "browse all of it");
	print_step(summary, "--format=html -o profile.html", NULL, "flame graph and timeline");
	summary->where = NULL;
}

static struct op_error *print_summary(struct op_profile *profile, const char *incident, FILE *out)
{
	struct summary summary = { .functions = { .profile = profile,
						  .row_axes = OP_AXIS(SYMBOL),
						  .column_axes = OP_AXIS(EVENT) },
				   .out = out };
	struct op_error *err = op_tally_fill(&summary.functions) ?:
		op_calls_init(&summary.calls, &summary.functions);

	if (!err) {
		/* Leaving idle samples out is this screen's own doing, and its title says so. */
		profile->selection.count = profile->overview.stored;
		op_header_print(profile, "", out);
		err = op_stalls_mention(profile, out, &summary.has_stalls);
		op_warnings_print(profile, "", out);
		fputs(incident, out);
		print_functions(&summary);
		print_next_steps(&summary);
	}
	op_calls_deinit(&summary.calls);
	op_tally_deinit(&summary.functions);
	return err;
}

/* In the next five, @query is the profile's. */
static struct op_error *print_waits(struct op_profile *profile, struct op_query *query, FILE *out)
{
	struct op_error *err = op_states_print(profile, TOP_COMMANDS, out);

	query->states = OP_WAITING_STATES;
	err = err ?: op_profile_select(profile);
	return err ?: op_waits_print(profile, &OP_VIEW(out), TOP_WAITS);
}

static struct op_error *print_locks(struct summary *summary, struct op_query *query)
{
	struct op_profile *profile = summary->functions.profile;

	query->states = 0;
	query->no_idle = false;
	query->of_locks = true;
	query->lock_sides = OP_LOCK_WAITERS | OP_LOCK_HOLDERS;
	return op_profile_select(profile) ?:
		op_locks_print(profile, &OP_VIEW(summary->out), TOP_LOCKS, &summary->top_lock);
}

static void ask_for_memory(struct op_query *query)
{
	query->states = query->lock_sides = 0;
	query->no_idle = query->of_locks = false;
	query->of_memory = true;
	query->memory_measures = OP_SEES_LIVE | OP_SEES_ALLOCATED | OP_SEES_FREED;
	query->memory_groups = OP_ALL_MEMORY_GROUPS;
}

static struct op_error *print_memory(struct summary *summary, struct op_query *query)
{
	struct op_profile *profile = summary->functions.profile;
	bool is_selected = query->of_memory;

	ask_for_memory(query);
	return (is_selected ? NULL : op_profile_select(profile)) ?:
		op_memory_print(profile, &OP_VIEW(summary->out), TOP_MEMORY,
				&summary->top_allocator);
}

/* The first screen of a session that has more than CPU samples. */
static struct op_error *print_findings(struct op_profile *profile, struct op_query *query,
				       const char *incident, FILE *out)
{
	struct summary summary = { .functions.profile = profile, .out = out };
	_cleanup_free_ char *stalls = NULL;
	_cleanup_free_ char *calls = NULL;
	struct op_text text;
	/* Stalls and calls are explained by the CPU samples, which are selected only now. */
	struct op_error *err = op_text_open(&text) ?
		op_stalls_mention(profile, text.out, &summary.has_stalls) :
		op_error_no_memory();

	stalls = op_text_close(&text);
	if (!err && profile->spans.is_asked_for) {
		err = op_text_open(&text) ? op_latencies_print(profile, &OP_VIEW(text.out),
							       TOP_CALLS, &summary.top_call) :
					    op_error_no_memory();
		calls = op_text_close(&text);
	}
	query->traits |= OP_REPORT_FOCUSED;
	query->states = profile->wall.is_recorded ? OP_ALL_STATES : 0;
	query->of_locks = !query->states;
	if (!query->states && !profile->locks.is_recorded)
		ask_for_memory(query);
	err = err ?: op_profile_select(profile);
	if (err)
		return err;
	op_header_print(profile, "", out);
	fputs(stalls ?: "", out);
	op_warnings_print(profile, "", out);
	fputs(incident, out);
	fputs(calls ?: "", out);
	if (profile->wall.is_recorded)
		err = print_waits(profile, query, out);
	if (!err && profile->locks.is_recorded)
		err = print_locks(&summary, query);
	if (!err && profile->memory.step)
		err = print_memory(&summary, query);
	if (!err)
		print_next_steps(&summary);
	return err;
}

struct op_error *op_summary_print(const char *session_dir, const char *session, FILE *out)
{
	struct op_query query = { .session_dir = session_dir,
				  .no_idle = true,
				  .traits = OP_REPORT_WALL_TIME_TOO | OP_REPORT_MARKS_IDLE |
					  OP_REPORT_WANTS_TIMES | OP_REPORT_CALLS_TOO |
					  OP_REPORT_MAY_BE_EMPTY };
	_cleanup_(op_profile_deinit) struct op_profile profile = {};
	struct op_error *err = op_spec_add_session(&query.spec, session);
	_cleanup_free_ char *incident = NULL;
	struct op_text text = {};

	err = err ?: op_profile_init(&profile, &query);
	if (!err && op_text_open(&text))
		err = op_incident_print(&profile, &query, text.out);
	incident = op_text_close(&text);
	if (!err && !incident)
		err = op_error_no_memory();
	else if (!err)
		err = profile.wall.is_recorded || profile.locks.is_recorded || profile.memory.step ?
			print_findings(&profile, &query, incident, out) :
			print_summary(&profile, incident, out);
	op_spec_deinit(&query.spec);
	return err;
}
