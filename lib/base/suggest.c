// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>

#include "lib/base/suggest.h"

/* Levenshtein's, ignoring case. @b is shorter than OP_SUGGESTION_SIZE. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b), row[OP_SUGGESTION_SIZE];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal +
				(tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void op_suggestions_offer(struct op_suggestions *suggestions, const char *name)
{
	size_t distance, at, limit = ARRAY_SIZE(suggestions->best);

	if (strlen(name) >= OP_SUGGESTION_SIZE)
		return;
	distance = edit_distance(suggestions->wanted, name);
	if (distance > 1 + strlen(suggestions->wanted) / 3 &&
	    !strcasestr(name, suggestions->wanted))
		return;
	for (at = 0; at < suggestions->count && suggestions->best[at].distance <= distance; at++) {
		if (!strcmp(suggestions->best[at].name, name))
			return;
	}
	if (at == limit)
		return;
	memmove(suggestions->best + at + 1, suggestions->best + at,
		(limit - at - 1) * sizeof(suggestions->best[0]));
	suggestions->best[at].distance = distance;
	snprintf(suggestions->best[at].name, OP_SUGGESTION_SIZE, "%s", name);
	suggestions->count = MIN(suggestions->count + 1, limit);
}

struct op_error *op_suggestions_hint(const struct op_suggestions *suggestions,
				     struct op_error *error)
{
	char list[ARRAY_SIZE(suggestions->best) * (OP_SUGGESTION_SIZE + 2)], *end = list;

	for (size_t i = 0; i < suggestions->count; i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), suggestions->best[i].name);
	return suggestions->count ? op_error_hint(error, "the nearest names are: %s", list) : error;
}
