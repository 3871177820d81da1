// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "tools/opreport/listings.h"

static bool is_about_samples(const char *name)
{
	static const struct op_option shared[] = { OP_QUERY_FILTER_OPTIONS,
						   OP_QUERY_PLACE_OPTIONS };

	for (size_t i = 0; name && i < ARRAY_SIZE(shared); i++) {
		if (shared[i].name && !strcmp(shared[i].name, name))
			return true;
	}
	return false;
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

static char *output_of(const char *program, char *const *words)
{
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	char *text = NULL;
	size_t size = 0;
	pid_t child = 0;
	FILE *in;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	/* Its header would repeat ours. */
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawn(&child, program, &actions, NULL, words, environ) != 0)
		child = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	in = fdopen(ends[0], "r");
	if (!in || getdelim(&text, &size, '\0', in) < 0)
		size = 0;
	in ? fclose(in) : close(ends[0]);
	if (child && waitpid(child, &status, 0) == child && !status && size)
		return text;
	free(text);
	return NULL;
}

char *op_report_listings(const struct op_report_options *options)
{
	_cleanup_(op_strings_deinit) struct op_strings strings = {};
	_cleanup_free_ char *program = op_sibling_program("opannotate");
	op_words words = {};
	char *text = program && list_arguments(options, &strings, &words) ?
		output_of(program, (char *const *)words.items) :
		NULL;

	free(words.items);
	return text;
}
