// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "lib/base/text.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/profile/load.h"
#include "lib/profile/query.h"
#include "lib/profile/select.h"
#include "libdb/reader.h"
#include "libdb/session_dir.h"
#include "tools/optop/live.h"

/* One place in memory for all runs, so that not even SIGKILL leaves files to pile up. */
#define SCRATCH_DIR OP_RUN_DIR "/top"

struct count {
	struct {
		u32 location, caller_location, task, event, cpu, flags;
	} key;
	u64 samples; /* the most that has been seen */
	u64 so_far; /* in this refresh */
};

static struct op_error *join(struct op_live *live)
{
	live->session_dir = realpath(OP_SESSION_LINK, NULL);
	if (!live->session_dir)
		return op_error_os(errno, "cannot find the session of the running profile");
	return op_driver_enabled() ?
		NULL :
		op_error_hint(
			op_error_new("a daemon is running, but takes no samples"),
			"run 'opcontrol --start', or 'opcontrol --shutdown' to let optop start its own");
}

static struct op_error *start_own(struct op_live *live, struct op_setup *setup)
{
	struct op_error *err = op_setup_check(setup, stderr);

	setup->session_dir = SCRATCH_DIR;
	setup->run_command = "optop";
	live->session_dir = strdup(SCRATCH_DIR);
	err = err		  ?:
		live->session_dir ? op_temporary_profile_begin(&live->temporary, setup) :
				    op_error_no_memory();
	live->is_ours = !err;
	live->daemon = live->temporary.daemon;
	return err ?: op_client_start_sampling(live->daemon);
}

struct op_error *op_live_begin(struct op_live *live, struct op_setup *setup)
{
	struct op_error *err;

	live->counts = OP_TABLE(struct count);
	live->daemon = op_control_daemon_pid();
	if (live->daemon &&
	    (setup->options.sampler || setup->options.frequency || setup->nr_events))
		return op_error_hint(
			op_error_new(
				"a profile is running, and has its own sampler, rate and events"),
			"leave those options out to watch it");
	err = live->daemon ? join(live) : start_own(live, setup);
	live->query.session_dir = live->session_dir;
	live->query.traits |= OP_REPORT_MAY_BE_EMPTY | OP_REPORT_WITHOUT_LOG;
	return err ?: op_live_refresh(live);
}

static void forget_tallies(struct op_live *live)
{
	op_tally_deinit(&live->functions);
	op_tally_deinit(&live->calls);
	live->functions =
		(struct op_tally){ .profile = &live->profile, .row_axes = OP_AXIS(SYMBOL) };
	live->calls = (struct op_tally){ .profile = &live->profile,
					 .row_axes = OP_AXIS(SYMBOL) | OP_AXIS(CALLER) };
}

/* Once our daemon has ended, the next optop may have started its own in the same folder. */
static struct op_error *remove_scratch(void)
{
	_cleanup_close_ int lock = -1;
	struct op_error *err = op_control_lock_commands(&lock);

	return err || op_control_daemon_pid() ? err : op_dir_remove(AT_FDCWD, "", SCRATCH_DIR);
}

struct op_error *op_live_end(struct op_live *live)
{
	struct op_error *err = NULL;

	if (live->is_ours) {
		err = op_temporary_profile_end(&live->temporary);
		err = op_error_first(err, remove_scratch());
	}
	forget_tallies(live);
	op_profile_deinit(&live->profile);
	op_query_deinit(&live->query);
	op_table_clear(&live->counts);
	free(live->session_dir);
	free(live->recent.items);
	return err;
}

/*
 * Stored locations, tasks and events keep their numbers, unless the session is reset. Frames and
 * samples may be repeated. The screen shows no more than a function and its caller, so the rows of
 * samples that agree that far share their growth.
 */
static bool find_recent(struct op_live *live)
{
	const struct op_frame_row *frames = live->profile.session.frames.items;
	s64 started = op_profile_last_run(&live->profile)->started;

	if (live->profile.overview.stored < live->stored || started != live->started)
		op_table_clear(&live->counts);
	live->started = started;
	live->stored = live->profile.overview.stored;
	live->recent.count = 0;
	op_array_for_each(sample, &live->profile.session.samples) {
		u32 caller = frames[sample->frame].caller;
		struct count *count,
			wanted = { .key = { frames[sample->frame].location,
					    caller == OP_NONE ? OP_NONE : frames[caller].location,
					    sample->task, sample->event, sample->cpu,
					    sample->flags } };

		count = op_table_get(&live->counts, &wanted.key);
		if (!count)
			return false;
		count->so_far += op_sample_weight(sample);
		if (!op_array_push(&live->recent,
				   count->so_far - MIN(count->samples, count->so_far)))
			return false;
		count->samples = MAX(count->samples, count->so_far);
	}
	for (u32 i = 0; i < live->counts.count; i++)
		((struct count *)op_table_at(&live->counts, i))->so_far = 0;
	return true;
}

struct op_error *op_live_refresh(struct op_live *live)
{
	struct op_error *err;

	if (op_control_daemon_pid() != live->daemon)
		return op_error_new("the profile has ended");
	forget_tallies(live);
	op_profile_deinit(&live->profile);
	live->profile = (struct op_profile){};
	err = op_client_request(live->daemon, "dump");
	err = err ?: op_profile_init(&live->profile, &live->query);
	if (err)
		return err;
	return find_recent(live) ? op_live_select(live) : op_error_no_memory();
}

struct op_error *op_live_select(struct op_live *live)
{
	const op_sample_rows *all = &live->profile.session.samples;
	op_sample_rows *selected = &live->profile.selection.samples;
	struct op_error *err;

	forget_tallies(live);
	selected->count = 0;
	live->samples = 0;
	for (size_t i = 0; i < all->count; i++) {
		struct op_sample_row sample = all->items[i];

		if (!live->cumulative)
			sample.weight = live->recent.items[i];
		live->has_cpus = sample.cpu != OP_NONE;
		if (live->profile.event_classes.items[sample.event])
			continue;
		live->samples += op_sample_weight(&sample);
		if (!op_sample_weight(&sample) ||
		    (live->cpu != OP_NONE && sample.cpu != live->cpu) ||
		    !(live->contexts ? op_sample_in_contexts(&sample, live->contexts) :
				       (sample.flags & OP_CONTEXT_MASK) != OP_CONTEXT_IDLE))
			continue;
		if (!op_array_push(selected, sample))
			return op_error_no_memory();
	}
	err = op_tally_fill(&live->functions) ?: op_tally_fill(&live->calls);
	op_tally_group(&live->calls, OP_GROUP_FUNCTION);
	return err;
}

struct op_error *op_live_save(struct op_live *live, char **path)
{
	_cleanup_(op_session_dir_deinit) struct op_session_dir session_dir;
	struct op_error *err = op_session_dir_init(&session_dir, OP_LOCAL_SESSION_DIR, true);
	_cleanup_free_ char *copy = op_format(OP_RUN_DIR "/top-%d.db", getpid());
	_cleanup_close_ int snapshot = -1;
	time_t now = time(NULL);
	char name[32];

	strftime(name, sizeof(name), "top-%Y%m%d-%H%M%S", localtime(&now));
	if (err || !copy)
		return err ?: op_error_no_memory();
	/* SQLite follows links, so it does not get to write in the user's folder. */
	err = op_db_copy(op_profile_last_run(&live->profile)->path, copy);
	snapshot = open(copy, O_RDONLY | O_CLOEXEC);
	unlink(copy);
	err = err ?: op_session_dir_add(&session_dir, name, snapshot);
	*path = err ? NULL : op_format(OP_LOCAL_SESSION_DIR "/samples/%s", name);
	return err ?: *path ? NULL : op_error_no_memory();
}
