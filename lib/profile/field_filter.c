// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/field_filter.h"

const char *op_session_field(const struct op_session *session)
{
	op_array_for_each(object, &session->objects) {
		if (op_starts_with(object->kind, OP_FIELD_KIND))
			return object->kind + strlen(OP_FIELD_KIND);
	}
	return NULL;
}

static struct op_error *check_weight(const struct op_profile *profile)
{
	op_array_for_each(event, &profile->session.events) {
		if (event->weight && !strcmp(event->weight, profile->query->weight))
			return NULL;
	}
	return op_error_hint(op_error_new("%s is not weighted by %s",
					  op_profile_last_run(profile)->path,
					  profile->query->weight),
			     "give --weight when recording; only perf.data has all fields");
}

struct op_error *op_field_filter_prepare(struct op_profile *profile)
{
	const struct op_query *query = profile->query;
	const char *kept = op_session_field(&profile->session);
	bool is_kept = kept && query->field && !strcmp(kept, query->field);

	profile->field_values = query->field_values;
	/* A word by itself that is not the field's name is one of its values. */
	if (kept && query->field && !is_kept && !query->field_values)
		profile->field_values = query->field;
	else if ((query->field && !is_kept) || (query->by_field && !kept))
		return op_error_hint(
			op_error_new("the samples of %s have no field%s%s",
				     op_profile_last_run(profile)->path, query->field ? " " : "",
				     query->field ?: ""),
			"give --field=NAME when recording a tracepoint, or with perf.data here");
	return query->weight ? check_weight(profile) : NULL;
}

bool op_field_filter_passes(const struct op_profile *profile, const struct op_sample_row *sample)
{
	const struct op_object_row *value = op_sample_object(profile, sample);

	return value && op_starts_with(value->kind, OP_FIELD_KIND) &&
		op_list_fits(profile->field_values, value->name);
}
