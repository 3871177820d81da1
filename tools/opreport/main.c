// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/heap.h"
#include "lib/base/output.h"
#include "lib/profile/files.h"
#include "lib/profile/load.h"
#include "lib/profile/protect.h"
#include "lib/render/comparison.h"
#include "lib/render/header.h"
#include "lib/render/rows.h"
#include "tools/opreport/listings.h"
#include "tools/opreport/options.h"

#define PROGRAM "opreport"
/* What git bisect run takes for "skip this one". */
#define EXIT_CANNOT_TELL 125

static op_renderer *choose_renderer(const struct op_report_options *options)
{
	static op_renderer *const by_layout[] = { op_render_images, op_render_symbols,
						  op_render_callgraph, op_render_table,
						  op_render_trees };
	static op_renderer *const by_format[OP_NR_FORMATS] = {
		[OP_FORMAT_JSON] = op_render_json,
		[OP_FORMAT_CSV] = op_render_csv,
		[OP_FORMAT_FOLDED] = op_render_folded,
		[OP_FORMAT_CALLGRIND] = op_render_callgrind,
		[OP_FORMAT_PPROF] = op_render_pprof,
		[OP_FORMAT_SVG] = op_render_svg,
		[OP_FORMAT_HTML] = op_render_html,
		[OP_FORMAT_XML] = op_render_xml,
		[OP_FORMAT_FIREFOX] = op_render_firefox,
	};

	if (options->layout == OP_LAYOUT_WAITS)
		return options->format == OP_FORMAT_JSON ? op_render_waits_json : op_render_waits;
	if (options->layout == OP_LAYOUT_LOCKS)
		return options->format == OP_FORMAT_JSON ? op_render_locks_json : op_render_locks;
	if (options->layout == OP_LAYOUT_STALLS)
		return options->format == OP_FORMAT_JSON ? op_render_stalls_json : op_render_stalls;
	return options->layout == OP_LAYOUT_EXPORT ? by_format[options->format] :
						     by_layout[options->layout];
}

/* Where the output has no place for the header, it goes to standard error. */
static bool output_has_header(const struct op_report_options *options)
{
	if ((options->layout >= OP_LAYOUT_TABLE && options->layout <= OP_LAYOUT_STALLS) ||
	    options->layout == OP_LAYOUT_DIFF)
		return !options->view.no_header || options->format != OP_FORMAT_TEXT;
	return options->format == OP_FORMAT_JSON || options->format == OP_FORMAT_HTML ||
		options->format == OP_FORMAT_SVG;
}

static struct op_error *compare(struct op_report_options *options, struct op_profile *profiles)
{
	static op_comparison_renderer *const by_format[OP_NR_FORMATS] = {
		[OP_FORMAT_TEXT] = op_render_comparison,
		[OP_FORMAT_JSON] = op_render_comparison_json,
		[OP_FORMAT_HTML] = op_render_comparison_html
	};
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
		by_format[options->format](&comparison, &options->view);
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
	if (options->layout == OP_LAYOUT_DIFF)
		return compare(options, profiles);
	if (options->layout == OP_LAYOUT_CLASSIC_DIFF)
		return op_render_symbol_diff(&profiles[0], &profiles[1], &options->view);
	if (options->format == OP_FORMAT_HTML && !op_query_is_of_time(&options->query))
		options->view.listings = op_report_listings(options, profiles);
	return choose_renderer(options)(profiles, &options->view);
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

static struct op_error *report(struct op_report_options *options)
{
	int count = options->layout >= OP_LAYOUT_CLASSIC_DIFF ? 2 : 1;
	struct op_profile profiles[2] = {};
	struct op_query queries[2] = {};
	struct op_error *err = NULL;

	op_heap_expect_growth();
	for (int i = 0; i < count; i++)
		err = err ?: op_report_query(options, i, &queries[i]);
	for (int i = 0; i < count; i++)
		err = err ?: op_profile_init(&profiles[i], &queries[i]);
	err = err ?: write_report(options, profiles, count);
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
		err = report(&options);
	op_report_options_deinit(&options);
	if (!op_error_exit_status(op_output_finish_stdout(err), PROGRAM))
		return options.status;
	/* A failure of ours is no verdict on a commit. */
	return options.fail_above < 0 ? EXIT_FAILURE : EXIT_CANNOT_TELL;
}
