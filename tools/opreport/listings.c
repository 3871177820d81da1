// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/import/import.h"
#include "lib/profile/warnings.h"
#include "tools/opreport/listings.h"

static bool is_about_samples(const char *name)
{
	static const struct op_option shared[] = { OP_QUERY_PLACE_OPTIONS };

	for (size_t i = 0; name && i < ARRAY_SIZE(shared); i++) {
		if (shared[i].name && !strcmp(shared[i].name, name))
			return true;
	}
	return op_report_option_is_filter(name);
}

static bool list_arguments(const struct op_report_options *options, struct op_strings *strings,
			   op_words *words)
{
	bool whole = op_array_push(words, "opannotate") && op_array_push(words, "--json");

	op_array_for_each(given, &options->given) {
		const char *word = is_about_samples(given->name) ?
			op_strings_format(strings, "--%s%s%s", given->name, given->value ? "=" : "",
					  given->value ?: "") :
			"";

		whole = whole && word && (!word[0] || op_array_push(words, word));
	}
	whole = whole && op_array_push(words, "--");
	op_array_for_each(word, &options->words)
		whole = whole && op_array_push(words, *word);
	return whole && op_array_push(words, NULL);
}

/* The child ends with us: it may be deep in a search or a download when we are stopped. */
static pid_t start(const char *program, char *const *words, int out, int errors)
{
	pid_t parent = getpid(), child = fork();

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() == parent && dup2(out, STDOUT_FILENO) >= 0 &&
	    dup2(errors, STDERR_FILENO) >= 0)
		execv(program, words);
	_exit(EXIT_FAILURE);
}

static char *output_of(const char *program, char *const *words, int errors)
{
	int ends[2], status = -1;
	char *text = NULL;
	size_t size = 0;
	pid_t child;
	FILE *in;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	child = start(program, words, ends[1], errors);
	close(ends[1]);
	in = fdopen(ends[0], "r");
	if (!in || getdelim(&text, &size, '\0', in) < 0)
		size = 0;
	in ? fclose(in) : close(ends[0]);
	if (child > 0 && waitpid(child, &status, 0) == child && !status && size)
		return text;
	free(text);
	return NULL;
}

/* Its header repeats ours, and so do some of its warnings, which the profile gives only once. */
static void pass_on_warnings(FILE *errors, struct op_profile *profile)
{
	_cleanup_free_ char *line = NULL;
	size_t size = 0;

	if (fseek(errors, 0, SEEK_SET) < 0)
		return;
	while (getline(&line, &size, errors) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (op_starts_with(line, "warning: "))
			op_profile_warn_of_note(profile, line + strlen("warning: "));
	}
}

static json_t *ask_opannotate(const struct op_report_options *options, struct op_profile *profile)
{
	_cleanup_(op_strings_deinit) struct op_strings strings = {};
	_cleanup_free_ char *program = op_sibling_program("opannotate");
	_cleanup_fclose_ FILE *errors = fdopen(memfd_create("errors", MFD_CLOEXEC), "r");
	op_words words = {};
	_cleanup_free_ char *text = program && errors && list_arguments(options, &strings, &words) ?
		output_of(program, (char *const *)words.items, fileno(errors)) :
		NULL;

	free(words.items);
	if (text)
		pass_on_warnings(errors, profile);
	return text ? json_loads(text, 0, NULL) : NULL;
}

/* The paths in the list @field of all @listings, each once, as the keys of a new object. */
static json_t *collect_paths(const json_t *listings, const char *field)
{
	json_t *paths = json_object();

	for (size_t i = 0; i < json_array_size(listings); i++) {
		const json_t *list = json_object_get(json_array_get(listings, i), field);

		for (size_t j = 0; j < json_array_size(list); j++)
			json_object_set_new(paths, json_string_value(json_array_get(list, j)),
					    json_null());
	}
	return paths;
}

static bool came_through_pipe(const struct op_profile *profile)
{
	op_array_for_each(run, &profile->session.runs) {
		if (op_import_is_pipe(run->path))
			return true;
	}
	return false;
}

json_t *op_report_listings(const struct op_report_options *options, struct op_profile *profile)
{
	json_t *listings = came_through_pipe(profile) ? NULL : ask_opannotate(options, profile);
	json_auto_t *files = collect_paths(listings, "files");
	json_auto_t *withheld = collect_paths(listings, "withheld");

	if (came_through_pipe(profile))
		op_profile_warn(
			profile,
			"the page shows no code, as a pipe cannot be read twice; name a file, or use -");
	else if (!listings)
		op_profile_warn(profile,
				"the page shows no code, as opannotate failed; run it to see why");
	for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
		op_profile_add_input(profile, json_object_iter_key(at));
	for (void *at = json_object_iter(withheld); at; at = json_object_iter_next(withheld, at)) {
		op_profile_add_input(profile, json_object_iter_key(at));
		op_profile_warn(
			profile,
			"the text of %s is left out of the page; 'opannotate --source' says why",
			json_object_iter_key(at));
	}
	return listings;
}

void op_report_print_sources(const json_t *listings, FILE *out)
{
	json_auto_t *files = collect_paths(listings, "files");
	json_auto_t *withheld = collect_paths(listings, "withheld");

	/* opannotate has escaped the paths already. */
	for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
		fprintf(out, "Included lines of %s\n", json_object_iter_key(at));
	for (void *at = json_object_iter(withheld); at; at = json_object_iter_next(withheld, at))
		fprintf(out, "Left out %s; 'opannotate --source' says why\n",
			json_object_iter_key(at));
}
