// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>

#include "lib/base/output.h"
#include "lib/render/header.h"
#include "tools/opreport/options.h"

#define PROGRAM "opreport"

static op_renderer *choose_renderer(const struct op_report_options *options)
{
	static op_renderer *const by_layout[] = { op_render_images, op_render_symbols,
						  op_render_callgraph, op_render_table,
						  op_render_trees };
	static op_renderer *const by_format[OP_NR_FORMATS] = {
		[OP_FORMAT_JSON] = op_render_json,
		[OP_FORMAT_CSV] = op_render_csv,
		[OP_FORMAT_FOLDED] = op_render_folded,
		[OP_FORMAT_XML] = op_render_xml,
	};

	return options->layout == OP_LAYOUT_EXPORT ? by_format[options->format] :
						     by_layout[options->layout];
}

/* Where the output has no place for the header, it goes to standard error. */
static bool output_has_header(const struct op_report_options *options)
{
	if (options->layout == OP_LAYOUT_TABLE || options->layout == OP_LAYOUT_TREES ||
	    options->layout == OP_LAYOUT_DIFF)
		return !options->view.no_header || options->format != OP_FORMAT_TEXT;
	return options->format == OP_FORMAT_JSON || options->format == OP_FORMAT_HTML;
}

static struct op_error *render(struct op_report_options *options, struct op_profile *profiles)
{
	if (options->layout == OP_LAYOUT_CLASSIC_DIFF)
		return op_render_symbol_diff(&profiles[0], &profiles[1], &options->view);
	return choose_renderer(options)(profiles, &options->view);
}

static struct op_error *write_report(struct op_report_options *options, struct op_profile *profiles,
				     int count)
{
	struct op_output output;
	struct op_error *err = op_output_open(&output, options->output);

	if (err)
		return err;
	for (int i = 0; i < count && !output_has_header(options); i++) {
		op_header_print(&profiles[i], "", stderr);
		op_warnings_print(&profiles[i], "", stderr);
	}
	options->view.out = output.file;
	err = render(options, profiles);
	for (int i = 0; i < count; i++)
		err = err ?: profiles[i].no_memory ? op_error_no_memory() : NULL;
	err = op_output_close(&output, err);
	for (int i = 0; !err && i < count; i++)
		op_warnings_print(&profiles[i], "", stderr);
	return err;
}

static struct op_error *report(struct op_report_options *options)
{
	int count = options->layout >= OP_LAYOUT_CLASSIC_DIFF ? 2 : 1;
	struct op_profile profiles[2] = {};
	struct op_query queries[2] = {};
	struct op_error *err = NULL;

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
	return op_error_exit_status(op_output_finish_stdout(err), PROGRAM);
}
