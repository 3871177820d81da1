// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/file.h"
#include "lib/profile/contexts.h"
#include "lib/profile/event_classes.h"
#include "lib/profile/files.h"
#include "lib/profile/load.h"
#include "lib/profile/locate.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/names.h"
#include "lib/profile/overview.h"
#include "lib/profile/select.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wall_time.h"
#include "lib/profile/warnings.h"

struct op_error *op_profile_init(struct op_profile *profile, const struct op_query *query)
{
	struct op_error *err;

	*profile = (struct op_profile){ .query = query, .separate = OP_SEPARATE_ALL };
	op_allow_many_files();
	profile->session.with_times =
		op_query_has(query, OP_REPORT_WANTS_TIMES) || op_query_needs_times(query);
	profile->session.without_log = op_query_has(query, OP_REPORT_WITHOUT_LOG);
	err = op_sessions_read(query, &profile->session);
	if (err)
		return op_error_first(op_spec_check_files(&query->spec), err);
	op_array_for_each(run, &profile->session.runs) {
		profile->separate &= (unsigned int)run->separate;
		op_profile_add_input(profile, run->path);
	}
	if (!op_events_classify(profile) || !op_names_merge(profile))
		return op_error_no_memory();
	op_contexts_count(profile);
	err = op_timeline_build(profile)    ?:
		op_wall_time_build(profile) ?:
					      op_locks_classify(profile);
	if (err)
		return err;
	op_overview_compute(profile);
	return op_files_check_vmlinux(profile) ?: op_profile_select(profile);
}

void op_profile_deinit(struct op_profile *profile)
{
	op_files_close(profile);
	op_session_deinit(&profile->session);
	op_table_clear(&profile->function_index);
	op_file_set_deinit(&profile->inputs);
	free(profile->images.items);
	free(profile->functions.items);
	free(profile->sites.items);
	free(profile->frames.items);
	op_table_clear(&profile->locks.all);
	free(profile->locks.of_object);
	free(profile->timeline.run_starts);
	free(profile->timeline.order);
	free(profile->timeline.firsts);
	free(profile->wall.samples.items);
	free(profile->selection.samples.items);
	free(profile->selection.arcs.items);
	free(profile->event_classes.items);
	free(profile->event_totals.items);
	free(profile->warnings.items);
	op_warning_sorter_deinit(&profile->warning_sorter);
}
