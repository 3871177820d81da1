// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/heap.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/load.h"
#include "lib/profile/protect.h"
#include "lib/render/header.h"
#include "lib/render/rows.h"
#include "lib/render/summary.h"
#include "tools/opreport/listings.h"
#include "tools/opreport/plan.h"

#define PROGRAM "opreport"
/* What git bisect run takes for "skip this one". */
#define EXIT_CANNOT_TELL 125

static bool output_has_header(const struct op_report_options *options)
{
	return options->layout->has_header &&
		(!options->view.no_header || options->format != OP_FORMAT_TEXT);
}

static struct op_error *compare(struct op_report_options *options, struct op_profile *profiles)
{
	static const char *const verdicts[] = {
		"the total grew by no more than", "the total grew by more than",
		"these sessions cannot tell whether the total grew by more than"
	};
	static const int statuses[] = { EXIT_SUCCESS, EXIT_FAILURE, EXIT_CANNOT_TELL };
	_cleanup_(op_comparison_deinit) struct op_comparison comparison = {
		.profiles = profiles,
		.operations = { options->operations[0], options->operations[1] },
		.axes = op_view_axes(&options->view),
	};
	struct op_error *err = op_comparison_fill(&comparison) ?:
		options->layout->compare(&comparison, &options->view);
	enum op_verdict verdict;

	if (err || options->fail_above < 0)
		return err;
	verdict = op_comparison_judge(&comparison, options->fail_above);
	fflush(options->view.out);
	fprintf(stderr, PROGRAM ": %s %g%%\n", verdicts[verdict], options->fail_above);
	options->status = statuses[verdict];
	return NULL;
}

static struct op_error *render(struct op_report_options *options, struct op_profile *profiles)
{
	const struct op_layout *layout = options->layout;

	if (layout->compare)
		return compare(options, profiles);
	if (layout->render_pair)
		return layout->render_pair(&profiles[0], &profiles[1], &options->view);
	if (layout->has_listings && op_query_is_of_samples(&options->query))
		options->view.listings = op_report_listings(options, profiles);
	return layout->render(profiles, &options->view);
}

static struct op_error *write_report(struct op_report_options *options, struct op_profile *profiles,
				     int count)
{
	struct op_output output;
	struct op_error *err = op_protect_from_report(profiles, options->output) ?:
		op_output_open(&output, options->output);

	if (err)
		return err;
	for (int i = 0; i < count && !output_has_header(options); i++) {
		op_header_print(&profiles[i], "", stderr);
		op_warnings_print(&profiles[i], "", stderr);
	}
	options->view.out = output.file;
	err = render(options, profiles);
	for (int i = 0; i < count; i++) {
		err = err ?: profiles[i].no_memory ? op_error_no_memory() : NULL;
		/* Binaries and sources are read as they are needed, so only now are all known. */
		err = err ?: op_protect_from_report(&profiles[i], options->output);
	}
	err = op_output_close(&output, err);
	if (!err)
		op_report_print_sources(options->view.listings, stderr);
	for (int i = 0; !err && i < count; i++) {
		op_files_warn_of_debug_trouble(&profiles[i]);
		op_warnings_print(&profiles[i], "", stderr);
	}
	return err;
}

/* A flight recorder's session has no classic readers, and its question is what has happened. */
static bool wants_first_screen(const struct op_report_options *options,
			       const struct op_profile *profile)
{
	const struct op_session *session = &profile->session;

	op_array_for_each(given, &options->given) {
		if (given->key != OP_OPERAND && given->key != OP_QUERY_SESSION_DIR)
			return false;
	}
	return options->words.count == profile->query->spec.values[OP_TAG_SESSION].count &&
		session->runs.items[0].path == op_profile_last_run(profile)->path &&
		op_session_has_flight(session);
}

static struct op_error *print_first_screen(const struct op_profile *profile)
{
	const char *path = op_profile_last_run(profile)->path;
	_cleanup_free_ char *folder = op_ends_with(path, "/" OP_DB_FILE) ?
		strndup(path, strlen(path) - strlen("/" OP_DB_FILE)) :
		strdup(path);

	return folder ? op_summary_print("", folder, stdout) : op_error_no_memory();
}

static struct op_error *report(struct op_report_options *options)
{
	int count = op_layout_nr_profiles(options->layout);
	struct op_profile profiles[2] = {};
	struct op_query queries[2] = {};
	struct op_error *err = NULL;

	op_heap_expect_growth();
	for (int i = 0; i < count; i++)
		err = err ?: op_report_query(options, i, &queries[i]);
	for (int i = 0; i < count; i++)
		err = err ?: op_profile_init(&profiles[i], &queries[i]);
	if (!err)
		err = wants_first_screen(options, profiles) ?
			print_first_screen(profiles) :
			write_report(options, profiles, count);
	for (int i = 0; i < count; i++) {
		op_profile_deinit(&profiles[i]);
		op_query_deinit(&queries[i]);
	}
	return err;
}

int main(int argc, char **argv)
{
	struct op_report_options options;
	struct op_error *err = op_report_options_init(&options, argc, argv);

	op_output_handle_signals();
	if (!err && !options.done)
		err = op_report_plan(&options) ?: report(&options);
	op_report_options_deinit(&options);
	if (!op_error_exit_status(op_output_finish_stdout(err), PROGRAM))
		return options.status;
	/* A failure of ours is no verdict on a commit. */
	return options.fail_above < 0 ? EXIT_FAILURE : EXIT_CANNOT_TELL;
}
