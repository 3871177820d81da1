// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/warnings.h"
#include "lib/symbols/debuginfod.h"

#define MAX_EXAMPLES 3
/* Notes that fit none of the first so many kinds are summed up together. */
#define MAX_KINDS_OF_NOTES 12

struct kind {
	struct {
		const char *wording;
		const void *topic;
	} key;
	const char *examples[MAX_EXAMPLES];
	size_t count; /* of those that are waiting */
};

void op_warning_sorter_deinit(struct op_warning_sorter *sorter)
{
	op_strings_deinit(&sorter->texts);
	op_table_clear(&sorter->kinds);
}

static void list(struct op_profile *profile, const char *text)
{
	profile->no_memory |= !text || !op_array_push(&profile->warnings, text);
}

static void add(struct op_profile *profile, const char *wording, const void *topic,
		const char *text)
{
	struct op_warning_sorter *sorter = &profile->warning_sorter;
	struct kind *kind, wanted = { .key = { wording, topic } };
	u32 known = sorter->texts.table.count;

	if (!sorter->kinds.entry_size)
		sorter->kinds = OP_TABLE(struct kind);
	text = text ? op_strings_add(&sorter->texts, text) : NULL;
	kind = text ? op_table_get(&sorter->kinds, &wanted.key) : NULL;
	profile->no_memory |= !kind;
	if (!kind || sorter->texts.table.count == known)
		return;
	if (profile->query->verbose)
		list(profile, text);
	else if (kind->count++ < MAX_EXAMPLES)
		kind->examples[kind->count - 1] = text;
}

static _printf_(3, 0) void add_formatted(struct op_profile *profile, const void *topic,
					 const char *format, va_list arguments)
{
	_cleanup_free_ char *text = op_vformat(format, arguments);

	add(profile, format, topic, text);
}

void op_profile_warn(struct op_profile *profile, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_formatted(profile, NULL, format, arguments);
	va_end(arguments);
}

void op_profile_warn_about(struct op_profile *profile, const void *topic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_formatted(profile, topic, format, arguments);
	va_end(arguments);
}

/*
 * What notes of one kind have in common. A note about one of many things reads "WHAT: WHY", and its
 * kind is then the reason. Paths and numbers are left out, as a reason may have those too.
 */
static const char *wording_of(struct op_profile *profile, const char *note)
{
	_cleanup_free_ char *words = strdup(strstr(note, ": ") ?: note);
	char *rest = words, *end = words, *word;

	while ((word = strsep(&rest, " "))) {
		size_t length = strpbrk(word, "/0123456789") ? 0 : strlen(word);

		end = (char *)memmove(end, word, length) + length;
	}
	if (!end)
		return NULL;
	*end = '\0';
	return op_strings_add(&profile->session.strings, words);
}

void op_profile_warn_of_note(struct op_profile *profile, const char *note)
{
	struct op_warning_sorter *sorter = &profile->warning_sorter;
	struct kind wanted = { .key.wording = wording_of(profile, note) };

	if (!op_table_find(&sorter->kinds, &wanted.key) &&
	    sorter->kinds_of_notes++ >= MAX_KINDS_OF_NOTES)
		wanted.key.wording = NULL;
	add(profile, wanted.key.wording, NULL, note);
}

void op_warnings_sum_up(struct op_profile *profile)
{
	if (op_debuginfod_trouble())
		op_profile_warn(profile, "%s", op_debuginfod_trouble());
	for (u32 i = 0; i < profile->warning_sorter.kinds.count; i++) {
		struct kind *kind = op_table_at(&profile->warning_sorter.kinds, i);
		/* The line that sums up takes the place of the last example. */
		size_t shown = kind->count > MAX_EXAMPLES ? MAX_EXAMPLES - 1 : kind->count;

		for (size_t example = 0; example < shown; example++)
			list(profile, kind->examples[example]);
		if (kind->count > shown)
			list(profile,
			     op_strings_format(
				     &profile->session.strings,
				     "and %zu more %s; a report with --verbose lists them all",
				     kind->count - shown,
				     kind->key.wording ? "of that kind" : "notes of the recorder"));
		kind->count = 0;
	}
}
