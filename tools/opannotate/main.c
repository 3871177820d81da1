// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/load.h"
#include "lib/profile/protect.h"
#include "lib/profile/query.h"
#include "lib/profile/warnings.h"
#include "lib/render/header.h"
#include "tools/opannotate/annotate.h"

enum {
	OPTION_INCLUDE_FILE = OP_QUERY_OPTIONS_END,
	OPTION_EXCLUDE_FILE,
	OPTION_OBJDUMP_PARAMS,
	OPTION_JSON,
	OPTION_OUTPUT
};

struct request {
	struct op_query query;
	struct op_annotation annotation;
	const char *output;
	bool has_objdump_params;
};

static const struct op_option options[] = {
	{ .help = "What to show (one or both of the first two)" },
	{ 's', "source", NULL, "source files" },
	{ 'a', "assembly", NULL, "machine code" },
	{ OPTION_JSON, "json", NULL, "both, for the 30 hottest functions, as JSON" },
	{ 't', "threshold", "PCT", "leave out files or functions below this share" },
	{ OPTION_OUTPUT, "output", "FILE", "write there, not to standard output" },
	{ 'o', "output-dir", "DIR", "write each source file to DIR, under its own path" },
	{ 'd', "search-dirs", "DIRS", "look here for source files" },
	{ 'b', "base-dirs", "PREFIXES", "cut these from the paths of source files first" },
	{ OPTION_INCLUDE_FILE, "include-file", "GLOBS", "only these source files" },
	{ OPTION_EXCLUDE_FILE, "exclude-file", "GLOBS", "not these source files" },
	{ OPTION_OBJDUMP_PARAMS, "objdump-params", "ARGS",
	  "-M OPTIONS or --show-raw-insn, as for objdump" },
	OP_QUERY_FILTER_OPTIONS,
	OP_QUERY_STATE_OPTION,
	OP_QUERY_CLASSIC_OPTIONS,
	OP_QUERY_PLACE_OPTIONS,
	{}
};

static const struct op_program program = {
	.name = "opannotate",
	.usage =
		"--source | --assembly [OPTION]... [FILE | PROFILE-SPEC]...\nShow the samples of each source line or instruction. A FILE is a session or perf.data.",
	.examples =
		"  opannotate --source image:mymodule\n  opannotate --source --assembly --threshold=10 image:server",
	.options = options,
};

static struct op_error *set_objdump_params(struct request *request, char *words)
{
	struct op_annotation *annotation = &request->annotation;
	const char *word;

	request->has_objdump_params = true;
	while ((word = strsep(&words, " "))) {
		if (!strcmp(word, "-M") && words)
			annotation->disassembler_options = strsep(&words, " ");
		else if (op_starts_with(word, "-M") ||
			 op_starts_with(word, "--disassembler-options="))
			annotation->disassembler_options =
				word[1] == 'M' ? word + 2 : strchr(word, '=') + 1;
		else if (op_list_has("--show-raw-insn,--no-show-raw-insn", word))
			annotation->show_bytes = word[2] == 's';
		else if (word[0])
			return op_error_hint(
				op_error_new(
					"--objdump-params does not know '%s': objdump is not run",
					word),
				"it takes -M OPTIONS and --show-raw-insn");
	}
	return NULL;
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;
	struct op_annotation *annotation = &request->annotation;

	switch (argument->key) {
	case 's':
		annotation->source = true;
		return NULL;
	case 'a':
		annotation->assembly = true;
		return NULL;
	case OPTION_JSON:
		annotation->json = annotation->source = annotation->assembly = true;
		return NULL;
	case 't':
		return op_argument_decimal(argument, 0, 100, &annotation->threshold);
	case 'o':
		annotation->output_dir = argument->value;
		return NULL;
	case OPTION_OUTPUT:
		request->output = argument->value;
		return NULL;
	case 'd':
		return op_query_append(&request->query, &annotation->sources.search_dirs,
				       argument->value);
	case 'b':
		return op_query_append(&request->query, &annotation->sources.base_dirs,
				       argument->value);
	case OPTION_INCLUDE_FILE:
		return op_query_append(&request->query, &annotation->include_files,
				       argument->value);
	case OPTION_EXCLUDE_FILE:
		return op_query_append(&request->query, &annotation->exclude_files,
				       argument->value);
	case OPTION_OBJDUMP_PARAMS:
		return set_objdump_params(request, argument->value);
	default:
		return op_query_option(&request->query, argument);
	}
}

static struct op_error *check(const struct request *request)
{
	const struct op_annotation *annotation = &request->annotation;

	if (!annotation->source && !annotation->assembly)
		return op_error_hint(op_error_new("there is nothing to show"),
				     "add --source, --assembly or both");
	if (annotation->assembly &&
	    (annotation->output_dir || annotation->include_files || annotation->exclude_files))
		return op_error_hint(
			op_error_new(
				"--output-dir, --include-file and --exclude-file do not go with --assembly"),
			"choose functions with -i or -e");
	if (annotation->output_dir && request->output)
		return op_error_new("--output does not go with --output-dir");
	if (annotation->sources.base_dirs && !annotation->sources.search_dirs)
		return op_error_new("--base-dirs needs --search-dirs");
	if (annotation->sources.search_dirs && !annotation->source)
		return op_error_new("--search-dirs needs --source");
	if (request->has_objdump_params && !annotation->assembly)
		return op_error_new("--objdump-params needs --assembly");
	return NULL;
}

static struct op_error *write_listing(struct op_annotation *annotation, const char *path)
{
	struct op_output output;
	struct op_error *err =
		op_protect_from_report(annotation->profile, path) ?: op_output_open(&output, path);

	if (err)
		return err;
	annotation->out = output.file;
	if (annotation->json)
		err = op_annotate_json(annotation);
	else
		err = annotation->assembly ? op_annotate_assembly(annotation) :
					     op_annotate_source(annotation);
	/* Binaries and sources are read as they are needed, so only now are all known. */
	return op_output_close(&output, err ?: op_protect_from_report(annotation->profile, path));
}

static struct op_error *annotate(struct request *request)
{
	_cleanup_(op_profile_deinit) struct op_profile profile;
	struct op_annotation *annotation = &request->annotation;
	struct op_error *err = op_profile_init(&profile, &request->query);

	if (err)
		return err;
	op_header_print(&profile, "", stderr);
	annotation->profile = &profile;
	annotation->sources.profile = &profile;
	annotation->functions = (struct op_tally){ .profile = &profile,
						   .row_axes = OP_AXIS(SYMBOL),
						   .column_axes = annotation->json ?
							   OP_AXIS(EVENT) :
							   op_tally_class_axes(&profile) };
	err = op_tally_fill(&annotation->functions) ?: write_listing(annotation, request->output);
	op_files_warn_of_debug_trouble(&profile);
	op_warnings_print(&profile, "", stderr);
	op_tally_deinit(&annotation->functions);
	free(annotation->by_start.items);
	op_array_for_each(disassembler, &annotation->disassemblers)
		op_disassembler_destroy(*disassembler);
	free(annotation->disassemblers.items);
	op_kernel_code_deinit(&annotation->kernel_code);
	op_source_files_deinit(&annotation->sources);
	annotation->profile = annotation->sources.profile = NULL;
	return err ?: profile.no_memory ? op_error_no_memory() : NULL;
}

int main(int argc, char **argv)
{
	struct request request = { .query = { .notices = stderr, .traits = OP_REPORT_THOROUGH } };
	_cleanup_free_ char *title = op_shell_quote(argv);
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);

	op_output_handle_signals();
	request.annotation.title = title ?: program.name;
	if (!err && !parsed.done)
		err = check(&request) ?: annotate(&request);
	op_query_deinit(&request.query);
	return op_error_exit_status(op_output_finish_stdout(err), program.name);
}
