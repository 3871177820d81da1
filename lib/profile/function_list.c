// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "lib/profile/function_list.h"
#include "lib/profile/names.h"

/* Returns the length of @name if @items start with it as a whole item, and otherwise 0. */
static size_t length_if_first(const char *items, const char *name)
{
	size_t length = name && name[0] == items[0] ? strlen(name) : 0;

	return length && !strncmp(items, name, length) && strchr(",", items[length]) ? length : 0;
}

static size_t length_of_name(const struct op_function *function, const char *items)
{
	return length_if_first(items, function->name) ?:
							length_if_first(items, function->symbol.name);
}

/* Names such as "operator<" do not balance, so the known names are tried before any parsing. */
static size_t take_exact(const struct op_profile *profile, const char *items, bool *flags)
{
	size_t longest = 0;

	op_array_for_each(function, &profile->functions)
		longest = MAX(longest, length_of_name(function, items));
	for (size_t i = 0; longest && i < profile->functions.count; i++)
		flags[i] |= length_of_name(&profile->functions.items[i], items) == longest;
	return longest;
}

static size_t length_of_pattern(const char *items)
{
	size_t length = 0;

	for (int depth = 0; items[length] && (depth || items[length] != ','); length++) {
		if (strchr("(<[", items[length]))
			depth++;
		else if (depth && strchr(")>]", items[length]))
			depth--;
	}
	return length;
}

static void take_pattern(const struct op_profile *profile, const char *pattern, bool *flags)
{
	for (size_t i = 0; pattern[0] && i < profile->functions.count; i++) {
		const struct op_function *function = &profile->functions.items[i];

		flags[i] |= op_function_is_called(function, pattern) ||
			(function->symbol.name && fnmatch(pattern, function->name, 0) == 0);
	}
}

bool *op_function_list_match(const struct op_profile *profile, const char *list)
{
	bool *flags = calloc(profile->functions.count + 1, sizeof(*flags));

	while (flags && list[0]) {
		size_t length = take_exact(profile, list, flags);
		_cleanup_free_ char *pattern = strndup(list, length ? 0 : length_of_pattern(list));

		if (!pattern) {
			free(flags);
			return NULL;
		}
		take_pattern(profile, pattern, flags);
		list += length + strlen(pattern);
		list += strspn(list, ", ");
	}
	return flags;
}
