// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/locate.h"
#include "lib/profile/names.h"
#include "lib/profile/overview.h"
#include "lib/profile/select.h"
#include "lib/profile/stacks.h"

void op_profile_warn(struct op_profile *profile, const char *format, ...)
{
	_cleanup_free_ char *text = NULL;
	const char *kept;
	va_list arguments;

	va_start(arguments, format);
	text = op_vformat(format, arguments);
	va_end(arguments);
	kept = text ? op_strings_add(&profile->session.strings, text) : NULL;
	op_array_for_each(warning, &profile->warnings) {
		if (*warning == kept)
			return;
	}
	profile->no_memory |= !kept || !op_array_push(&profile->warnings, kept);
}

u32 op_profile_owner(const struct op_profile *profile, const struct op_sample_row *sample,
		     u32 image)
{
	u32 application = profile->session.tasks.items[sample->task].application;
	enum op_image_kind kind = profile->images.items[image].row.kind;
	unsigned int needed =
		op_image_kind_is_kernel(kind) ? OP_SEPARATE_KERNEL : OP_SEPARATE_LIBRARY;

	if (application == OP_NONE || (profile->query->merge & OP_MERGE_LIB))
		return image;
	return kind == OP_IMAGE_ANONYMOUS || (profile->separate & needed) ? application : image;
}

static bool classify_events(struct op_profile *profile)
{
	const struct op_event_row *events = profile->session.events.items;
	bool any_mask = profile->query->merge & OP_MERGE_UNIT_MASK;

	op_array_for_each(event, &profile->session.events) {
		const struct op_event_row *first = events;

		while (first->name != event->name || first->count != event->count ||
		       (!any_mask && first->unit_mask != event->unit_mask))
			first++;
		if (!op_array_push(&profile->event_classes, (u32)(first - events)))
			return false;
	}
	return true;
}

struct op_error *op_profile_init(struct op_profile *profile, const struct op_query *query)
{
	struct op_error *err;

	*profile = (struct op_profile){ .query = query, .separate = OP_SEPARATE_ALL };
	err = op_sessions_read(&query->spec, query->session_dir, query->abi, query->notices,
			       &profile->session);
	if (err)
		return err;
	op_array_for_each(run, &profile->session.runs)
		profile->separate &= (unsigned int)run->separate;
	if (!classify_events(profile) || !op_names_merge(profile))
		return op_error_no_memory();
	op_overview_compute(profile);
	err = op_files_check_vmlinux(profile) ?: op_select_samples(profile);
	if (!err && !query->without_names)
		err = op_files_name_sites(profile);
	if (!err && query->inline_frames)
		err = op_stacks_expand_inlines(profile);
	err = err ?: op_names_finish(profile) ? NULL : op_error_no_memory();
	err = err ?: op_select_by_function(profile);
	op_progress_clear();
	return err;
}

void op_profile_deinit(struct op_profile *profile)
{
	op_files_close(profile);
	op_session_deinit(&profile->session);
	op_table_clear(&profile->function_index);
	free(profile->images.items);
	free(profile->functions.items);
	free(profile->sites.items);
	free(profile->event_classes.items);
	free(profile->warnings.items);
}
