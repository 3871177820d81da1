// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/file.h"
#include "lib/profile/contexts.h"
#include "lib/profile/event_classes.h"
#include "lib/profile/field_filter.h"
#include "lib/profile/files.h"
#include "lib/profile/load.h"
#include "lib/profile/locate.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/memory.h"
#include "lib/profile/names.h"
#include "lib/profile/overview.h"
#include "lib/profile/requests.h"
#include "lib/profile/select.h"
#include "lib/profile/spans.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wall_time.h"
#include "lib/profile/warnings.h"

/*
 * It takes the samples' times to tell whose deferred work they are. So a session that turns out to
 * have requests is read again, with its times.
 */
static struct op_error *read_sessions(struct op_profile *profile)
{
	const struct op_query *query = profile->query;
	struct op_session *session = &profile->session;
	bool without_log = op_query_has(query, OP_REPORT_WITHOUT_LOG);
	struct op_query quiet = *query;
	struct op_error *err;

	session->with_times = op_query_has(query, OP_REPORT_WANTS_TIMES) ||
		op_query_needs_times(query) || op_query_filters_calls(query);
	session->without_log = without_log;
	err = op_sessions_read(query, session);
	if (err || session->with_times || !op_session_sees(session, OP_SEES_REQUESTS))
		return err;
	op_session_deinit(session);
	*session = (struct op_session){ .with_times = true, .without_log = without_log };
	quiet.notices = NULL;
	return op_sessions_read(&quiet, session);
}

struct op_error *op_profile_init(struct op_profile *profile, const struct op_query *query)
{
	struct op_error *err;

	*profile = (struct op_profile){ .query = query, .separate = OP_SEPARATE_ALL };
	op_allow_many_files();
	err = read_sessions(profile);
	if (err)
		return op_error_first(op_spec_check_files(&query->spec), err);
	op_array_for_each(run, &profile->session.runs) {
		profile->separate &= (unsigned int)run->separate;
		op_profile_add_input(profile, run->path);
	}
	if (!op_events_classify(profile) || !op_names_merge(profile) || !op_spans_index(profile) ||
	    !op_requests_assign(profile))
		return op_error_no_memory();
	op_contexts_count(profile);
	err = op_spans_filter(profile);
	err = err			    ?:
		op_timeline_build(profile)  ?:
		op_wall_time_build(profile) ?:
					      op_locks_classify(profile);
	err = err ?: op_memory_classify(profile) ?: op_field_filter_prepare(profile);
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
	free(profile->memory.kinds);
	free(profile->memory.hidden.items);
	free(profile->spans.all.items);
	free(profile->spans.is_asked_for);
	free(profile->spans.passes);
	free(profile->timeline.run_starts);
	free(profile->timeline.order);
	free(profile->timeline.firsts);
	op_table_clear(&profile->timeline.lives);
	free(profile->wall.samples.items);
	free(profile->selection.samples.items);
	free(profile->selection.arcs.items);
	free(profile->selection.calls.items);
	free(profile->event_classes.items);
	free(profile->event_totals.items);
	free(profile->warnings.items);
	op_warning_sorter_deinit(&profile->warning_sorter);
}
