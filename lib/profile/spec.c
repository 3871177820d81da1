// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <fnmatch.h>
#include <limits.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/import/import.h"
#include "lib/profile/session_path.h"
#include "lib/profile/spec.h"
#include "libdb/incidents.h"

static const char *const tags[OP_TAG_ANY_IMAGE] = {
	"archive:", "session:", "session-exclude:", "image:", "lib-image:", "image-exclude:",
	"event:",   "count:",	"unit-mask:",	    "tgid:",  "tid:",	    "cpu:",
};

void op_spec_deinit(struct op_spec *spec)
{
	for (int tag = 0; tag < OP_NR_TAGS; tag++)
		free(spec->values[tag].items);
	op_strings_deinit(&spec->strings);
}

static struct op_error *add_value(struct op_spec *spec, enum op_tag tag, const char *value)
{
	char real[PATH_MAX];
	u64 number;

	if (tag < OP_TAG_ANY_IMAGE && !value[0])
		return op_error_hint(op_error_new("%s has no value", tags[tag]),
				     "write it after the colon");
	if (tag >= OP_TAG_COUNT && tag <= OP_TAG_CPU && strcmp(value, "all") != 0 &&
	    !op_parse_number(value, &number))
		return op_error_hint(op_error_new("%s takes numbers, not '%s'", tags[tag], value),
				     "write it like %s1,2", tags[tag]);
	if (tag == OP_TAG_ARCHIVE && spec->values[tag].count)
		return op_error_new("only one archive: can be given");
	value = op_strings_add(&spec->strings, value);
	if (!value || !op_array_push(&spec->values[tag], value))
		return op_error_no_memory();
	if ((tag == OP_TAG_ANY_IMAGE || (tag >= OP_TAG_IMAGE && tag <= OP_TAG_IMAGE_EXCLUDE)) &&
	    realpath(value, real) && strcmp(real, value) != 0)
		return add_value(spec, tag, real);
	return NULL;
}

bool op_spec_is_path(const char *session)
{
	return session[0] == '/' || session[0] == '.' || !strcmp(session, OP_STANDARD_INPUT);
}

/* Returns NULL without memory. */
static const char *as_path(struct op_spec *spec, const char *word)
{
	return op_spec_is_path(word) ? word : op_strings_format(&spec->strings, "./%s", word);
}

struct op_error *op_spec_add_session(struct op_spec *spec, const char *session)
{
	bool is_file = op_import_can_read(session) ||
		(op_is_session_path(session) &&
		 (strchr(session, '/') || op_ends_with(session, ".db")));
	const char *path = is_file ? as_path(spec, session) : session;

	return path ? add_value(spec, OP_TAG_SESSION, path) : op_error_no_memory();
}

static struct op_error *add_list(struct op_spec *spec, enum op_tag tag, const char *list)
{
	_cleanup_free_ char *copy = strdup(list);
	struct op_error *err = copy ? NULL : op_error_no_memory();
	char *rest = copy, *value;

	while (!err && (value = strsep(&rest, tag == OP_TAG_ARCHIVE ? "" : ",")))
		err = tag == OP_TAG_SESSION ? op_spec_add_session(spec, value) :
					      add_value(spec, tag, value);
	return err;
}

struct op_error *op_spec_add(struct op_spec *spec, const char *word)
{
	for (int tag = 0; tag < OP_TAG_ANY_IMAGE; tag++) {
		if (op_starts_with(word, tags[tag]))
			return add_list(spec, tag, word + strlen(tags[tag]));
	}
	if (!op_is_session_path(word) && !op_import_can_read(word))
		return add_list(spec, op_incident_number(word) ? OP_TAG_SESSION : OP_TAG_ANY_IMAGE,
				word);
	word = as_path(spec, word);
	return word ? add_value(spec, OP_TAG_SESSION, word) : op_error_no_memory();
}

struct op_error *op_spec_check_files(const struct op_spec *spec)
{
	op_array_for_each(word, &spec->values[OP_TAG_ANY_IMAGE]) {
		_cleanup_close_ int fd = op_open_regular(*word);

		if (fd < 0 && (errno == EACCES || op_ends_with(*word, ".data")))
			return op_error_os(errno, "cannot read %s", *word);
		if (op_file_starts_with(*word, "\xff\xfe") ||
		    op_file_starts_with(*word, "\xfe\xff"))
			return op_error_hint(op_error_new("%s is text in UTF-16", *word),
					     "if it has folded stacks, save it as UTF-8");
		if (fd >= 0 && !op_file_starts_with(*word, ELFMAG) && !strstr(*word, ".ko"))
			return op_error_hint(
				op_error_new(
					"%s is no session, no perf.data and no list of folded stacks",
					*word),
				"folded stacks are lines like 'main;work;read 12'; to choose an image, write image:NAME");
	}
	return NULL;
}

const char *op_spec_archive(const struct op_spec *spec)
{
	return spec->values[OP_TAG_ARCHIVE].count ? spec->values[OP_TAG_ARCHIVE].items[0] : NULL;
}

bool op_spec_has_number(const struct op_spec *spec, enum op_tag tag, s64 number)
{
	op_array_for_each(value, &spec->values[tag]) {
		if (!strcmp(*value, "all") || strtoll(*value, NULL, 0) == number)
			return true;
	}
	return !spec->values[tag].count;
}

bool op_spec_has_name(const struct op_spec *spec, enum op_tag tag, const char *name)
{
	op_array_for_each(value, &spec->values[tag]) {
		if (!strcmp(*value, name) ||
		    fnmatch(*value, name, tag == OP_TAG_EVENT ? FNM_CASEFOLD : 0) == 0)
			return true;
	}
	return !spec->values[tag].count;
}
