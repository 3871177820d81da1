// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/profile/stacks.h"
#include "lib/render/calls.h"
#include "lib/render/header.h"
#include "lib/render/summary.h"
#include "libdb/layout.h"

#define TOP_FUNCTIONS 15
#define MAX_WIDTH 36
#define MAX_IMAGE_WIDTH 24
#define MIN_CALLER_PERCENT 5
#define MIN_LOCK_PERCENT 10

struct summary {
	struct op_tally functions;
	struct op_calls calls;
	size_t shown;
	size_t name_width;
	size_t image_width;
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
		if ((*call)->cells[0].self > (best ? best->cells[0].self : 0))
			best = *call;
	}
	/* Code without frame pointers has a caller in a few samples, by chance. */
	if (!best || op_percent(best->cells[0].self, row->cells[0].self) < MIN_CALLER_PERCENT) {
		fputs("-\n", summary->out);
		return;
	}
	op_print_text(summary->out,
		      op_function_label(profile, &profile->functions.items[best->key.caller]));
	fprintf(summary->out, " (%.0f%%)\n", op_percent(best->cells[0].self, row->cells[0].self));
}

static void print_functions(struct summary *summary)
{
	const struct op_tally *tally = &summary->functions;
	FILE *out = summary->out;

	summary->name_width = strlen("function");
	summary->image_width = strlen("image");
	while (summary->shown < MIN(tally->rows.count, TOP_FUNCTIONS) &&
	       tally->rows.items[summary->shown]->cells[0].self) {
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
	fprintf(out, "\n  samples  %% busy  %-*s  %-*s  main caller\n", (int)summary->name_width,
		"function", (int)summary->image_width, "image");
	for (size_t i = 0; i < summary->shown; i++) {
		u64 samples = tally->rows.items[i]->cells[0].self;

		fprintf(out, "%9" PRIu64 "  %6.2f  ", samples,
			op_percent(samples, tally->columns.items[0].samples));
		op_print_padded(out, function_at(summary, i)->name, summary->name_width + 2);
		op_print_padded(out,
				op_function_image(tally->profile, function_at(summary, i))->name,
				summary->image_width + 2);
		print_main_caller(summary, tally->rows.items[i]);
	}
}

static void print_step(const struct summary *summary, const char *label, const char *where,
		       const char *option, const char *value)
{
	_cleanup_free_ char *quoted =
		value ? op_shell_quote((char *[]){ (char *)value, NULL }) : NULL;

	fprintf(summary->out, "%-10sopreport %s", label, option);
	op_print_text(summary->out, quoted ?: "");
	op_print_text(summary->out, where);
	fputc('\n', summary->out);
}

/* Their main caller is often just another lock routine. */
static bool locks_stand_out(const struct summary *summary)
{
	const struct op_tally *tally = &summary->functions;
	u64 samples = 0;

	for (size_t i = 0; i < summary->shown; i++) {
		if (op_is_lock_routine(function_at(summary, i)->symbol.name ?: ""))
			samples += tally->rows.items[i]->cells[0].self;
	}
	return samples && op_percent(samples, tally->columns.items[0].samples) >= MIN_LOCK_PERCENT;
}

static void print_next_steps(const struct summary *summary, const char *session_dir,
			     const char *session)
{
	const struct op_profile *profile = summary->functions.profile;
	bool is_default =
		!strcmp(session_dir, OP_LOCAL_SESSION_DIR) && !strcmp(session, OP_CURRENT);
	_cleanup_free_ char *path = op_format("%s/samples/%s", session_dir, session);
	_cleanup_free_ char *quoted = path ? op_shell_quote((char *[]){ path, NULL }) : NULL;
	_cleanup_free_ char *where = op_format(" %s", quoted ?: "");
	const char *suffix = is_default || !where ? "" : where;
	size_t named = 0;

	fputc('\n', summary->out);
	print_step(summary, "Next:", suffix, "-l", NULL);
	while (named < summary->shown && !function_at(summary, named)->symbol.name)
		named++;
	if (named < summary->shown && op_profile_last_run(profile)->depth)
		print_step(summary, "", suffix, "--callers=", function_at(summary, named)->name);
	if (locks_stand_out(summary) && op_profile_last_run(profile)->depth)
		print_step(summary, "", suffix, "-l --fold-locks", NULL);
	if (profile->overview.irqs_off && op_profile_last_run(profile)->depth)
		print_step(summary, "", suffix, "--context=irqs-off --children", NULL);
	print_step(summary, "", suffix, "--format=html -o profile.html", NULL);
}

static struct op_error *print_summary(struct op_profile *profile, const char *session_dir,
				      const char *session, FILE *out)
{
	struct summary summary = { .functions = { .profile = profile,
						  .row_axes = OP_AXIS(SYMBOL),
						  .column_axes = OP_AXIS(EVENT) },
				   .out = out };
	struct op_error *err = op_tally_fill(&summary.functions) ?:
		op_calls_init(&summary.calls, &summary.functions);

	if (!err) {
		/* Leaving idle samples out is this screen's own doing, and its title says so. */
		profile->selected = profile->overview.stored;
		op_header_print(profile, "", out);
		op_warnings_print(profile, "", out);
		print_functions(&summary);
		print_next_steps(&summary, session_dir, session);
	}
	op_calls_deinit(&summary.calls);
	op_tally_deinit(&summary.functions);
	return err;
}

struct op_error *op_summary_print(const char *session_dir, const char *session, FILE *out)
{
	struct op_query query = { .session_dir = session_dir,
				  .no_idle = true,
				  .may_be_empty = true };
	_cleanup_(op_profile_deinit) struct op_profile profile = {};
	struct op_error *err = op_spec_add_session(&query.spec, session);

	err = err ?: op_profile_init(&profile, &query);
	err = err ?: print_summary(&profile, session_dir, session, out);
	op_spec_deinit(&query.spec);
	return err;
}
