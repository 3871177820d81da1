// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "lib/base/text.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/profile/query.h"
#include "lib/profile/select.h"
#include "libdb/layout.h"
#include "libdb/reader.h"
#include "tools/optop/live.h"

/* One place in memory for all runs, so that not even SIGKILL leaves files to pile up. */
#define SCRATCH_DIR OP_RUN_DIR "/top"

struct count {
	struct {
		u32 frame, task, event, cpu, flags, unused;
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

static struct op_error *borrow(struct op_live *live, struct op_setup *setup)
{
	struct op_error *err = op_setup_check(setup, stderr);

	setup->session_dir = SCRATCH_DIR;
	setup->run_command = "optop";
	live->session_dir = strdup(SCRATCH_DIR);
	err = err ?: live->session_dir ? op_loan_begin(&live->loan, setup) : op_error_no_memory();
	live->borrowed = !err;
	live->daemon = live->loan.daemon;
	return err ?: op_driver_enable(true);
}

struct op_error *op_live_begin(struct op_live *live, struct op_setup *setup)
{
	struct op_error *err;

	live->counts = OP_TABLE(struct count);
	live->daemon = op_control_daemon_pid();
	if (live->daemon && (setup->sampler || setup->frequency || setup->nr_events))
		return op_error_hint(
			op_error_new(
				"a profile is running, and has its own sampler, rate and events"),
			"leave those options out to watch it");
	err = live->daemon ? join(live) : borrow(live, setup);
	live->query.session_dir = live->session_dir;
	live->query.may_be_empty = true;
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

struct op_error *op_live_end(struct op_live *live)
{
	struct op_error *err = NULL;

	if (live->borrowed) {
		err = op_loan_end(&live->loan);
		err = op_error_first(err, op_dir_remove(AT_FDCWD, "", SCRATCH_DIR));
	}
	forget_tallies(live);
	op_profile_deinit(&live->profile);
	op_query_deinit(&live->query);
	op_table_clear(&live->counts);
	free(live->session_dir);
	free(live->all.items);
	free(live->recent.items);
	return err;
}

/*
 * Rows of a session keep their numbers while it is recorded, unless it is reset. Several rows of
 * samples may be about the same, and share its growth.
 */
static bool find_recent(struct op_live *live)
{
	if (live->profile.overview.stored < live->stored)
		op_table_clear(&live->counts);
	live->stored = live->profile.overview.stored;
	live->recent.count = 0;
	op_array_for_each(sample, &live->all) {
		struct count *count,
			wanted = { .key = { sample->frame, sample->task, sample->event, sample->cpu,
					    sample->flags } };

		count = op_table_get(&live->counts, &wanted.key);
		if (!count)
			return false;
		count->so_far += sample->count;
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
	free(live->all.items);
	live->all = live->profile.session.samples;
	live->profile.session.samples = (op_sample_rows){};
	return find_recent(live) ? op_live_select(live) : op_error_no_memory();
}

struct op_error *op_live_select(struct op_live *live)
{
	op_sample_rows *selected = &live->profile.session.samples;
	struct op_error *err;

	forget_tallies(live);
	selected->count = 0;
	live->samples = 0;
	for (size_t i = 0; i < live->all.count; i++) {
		struct op_sample_row sample = live->all.items[i];

		sample.count = live->cumulative ? sample.count : live->recent.items[i];
		live->has_cpus = sample.cpu != OP_NONE;
		if (live->profile.event_classes.items[sample.event])
			continue;
		live->samples += sample.count;
		if (!sample.count || (live->cpu != OP_NONE && sample.cpu != live->cpu) ||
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
	_cleanup_(op_layout_deinit) struct op_layout layout;
	struct op_error *err = op_layout_init(&layout, OP_LOCAL_SESSION_DIR, true);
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
	err = err ?: op_layout_add(&layout, name, snapshot);
	*path = err ? NULL : op_format(OP_LOCAL_SESSION_DIR "/samples/%s", name);
	return err ?: *path ? NULL : op_error_no_memory();
}
