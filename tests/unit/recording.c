// SPDX-License-Identifier: GPL-2.0-or-later
/* A recording whose session someone else has locked, removed or moved. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/collect/placeholder.h"
#include "lib/collect/recording.h"

static char root[] = "/tmp/oprofile-recording-XXXXXX";
static struct op_recording recording;
static struct op_session_dir session_dir;
static sqlite3 *other;

static sqlite3 *open_session(const char *name)
{
	_cleanup_free_ char *path = op_format("%s/samples/%s/" OP_DB_FILE, root, name);
	sqlite3 *db;

	cr_assert_eq(sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL), SQLITE_OK);
	return db;
}

static void run_sql(const char *sql)
{
	cr_assert_eq(sqlite3_exec(other, sql, NULL, NULL, NULL), SQLITE_OK, "%s", sql);
}

static void begin(void)
{
	cr_assert_not_null(mkdtemp(root));
	cr_assert_null(op_session_dir_init(&session_dir, root, false));
	cr_assert_null(op_recording_init(&recording, 0));
	recording.events[0].name = "ticks";
	cr_assert_null(op_recording_prepare(&recording, &session_dir, false));
	cr_assert_null(op_recording_begin(&recording));
	other = open_session(OP_CURRENT);
}

static void end(void)
{
	sqlite3_close(other);
	op_recording_deinit(&recording);
	op_session_dir_deinit(&session_dir);
	op_error_destroy(op_dir_remove(AT_FDCWD, "", root));
}

TestSuite(recording, .init = begin, .fini = end);

static s64 query(const char *sql)
{
	sqlite3_stmt *statement;
	s64 value;

	cr_assert_eq(sqlite3_prepare_v2(other, sql, -1, &statement, NULL), SQLITE_OK, "%s", sql);
	cr_assert_eq(sqlite3_step(statement), SQLITE_ROW, "%s", sql);
	value = sqlite3_column_int64(statement, 0);
	sqlite3_finalize(statement);
	return value;
}

static void add_samples(u64 address, int count)
{
	static const char comm[OP_COMM_SIZE] = "load";
	struct op_frame frame = { op_image_placeholder(&recording.images, OP_GUEST_NAME), address };
	u32 piece = op_collector_piece(&recording.collector, &frame, 1);
	struct op_sample sample = { .actor = { .comm = comm, .nr_pieces = 1, .pieces = &piece } };

	for (int i = 0; i < count; i++)
		cr_assert(op_recording_turns_away(&recording) ||
			  op_recording_add(&recording, &sample) != OP_NONE);
}

Test(recording, a_guest_is_one_function_of_one_image)
{
	add_samples(0, 2);
	cr_assert_eq(op_image_placeholder(&recording.images, OP_GUEST_NAME),
		     op_image_placeholder(&recording.images, OP_GUEST_NAME));
	cr_assert_null(op_recording_flush(&recording));
	cr_assert_eq(
		query("SELECT samples FROM functions WHERE function = '[guest]' AND image = '[guest]'"),
		2);
}

Test(recording, a_lock_costs_only_the_samples_that_no_longer_fit_in_memory)
{
	run_sql("BEGIN IMMEDIATE");
	add_samples(1, 3);
	cr_assert_null(op_recording_flush(&recording));
	cr_assert(recording.locked_out);
	add_samples(2, 4);
	recording.max_held_bytes = 1;
	cr_assert_null(op_recording_flush(&recording));
	add_samples(3, 5);
	run_sql("COMMIT");
	cr_assert(op_recording_lock(&recording));
	cr_assert_null(op_recording_flush(&recording));
	add_samples(3, 6);
	cr_assert_null(op_recording_flush(&recording));

	cr_assert_eq(query("SELECT samples FROM samples WHERE address = 1"), 3);
	cr_assert_eq(query("SELECT samples FROM samples WHERE address = 2"), 4);
	cr_assert_eq(query("SELECT samples FROM samples WHERE address = 3"), 6);
	cr_assert_eq(query("SELECT samples FROM loss WHERE cause = 'session_locked'"), 5);
	cr_assert_eq(query("SELECT taken FROM run"), 3 + 4 + 5 + 6);
}

Test(recording, a_rescued_copy_has_each_sample_once)
{
	struct op_error *trouble, *err;

	add_samples(1, 3);
	cr_assert_null(op_recording_flush(&recording));
	run_sql("BEGIN IMMEDIATE");
	add_samples(1, 4);
	add_samples(2, 5);
	err = op_recording_close(&recording, 0, &trouble);
	cr_assert(err && !trouble);
	cr_assert(strstr(err->message, "lacks the last 9 samples"), "%s", err->message);
	op_error_destroy(err);
	cr_assert_eq(query("SELECT sum(samples) FROM samples"), 3);

	sqlite3_close(other);
	other = open_session("rescued-1");
	cr_assert_eq(query("SELECT samples FROM samples WHERE address = 1"), 7);
	cr_assert_eq(query("SELECT samples FROM samples WHERE address = 2"), 5);
	cr_assert_eq(query("SELECT taken FROM run WHERE finished"), 12);
}

static void reopen(const char *name)
{
	sqlite3_close(other);
	other = open_session(name);
}

static void close_recording(void)
{
	struct op_error *trouble;

	sqlite3_close(other);
	other = NULL;
	cr_assert_null(op_recording_close(&recording, 0, &trouble));
	cr_assert_null(trouble);
}

Test(recording, a_removed_session_is_written_again_with_each_sample_once)
{
	static const char *const removed[] = { "", "/samples", "/samples/current" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(removed); i++) {
		_cleanup_free_ char *path = op_format("%s%s", root, removed[i / 2]);

		/* Every second flush settles. */
		recording.collector.max_bytes = i % 2 ? 1 : OP_COLLECTOR_MAX_BYTES;
		add_samples(1, 3);
		cr_assert_null(op_recording_flush(&recording));
		add_samples(1, 4);
		add_samples(2 + i, 5);
		cr_assert_null(op_dir_remove(AT_FDCWD, "", path));
		cr_assert_null(op_recording_flush(&recording));
		reopen(OP_CURRENT);
		cr_assert_eq(query("SELECT sum(samples) FROM samples"), 12 * ((s64)i + 1));
	}
	cr_assert_null(op_dir_remove(AT_FDCWD, "", root));
	close_recording();
	reopen(OP_CURRENT);
	cr_assert_eq(query("SELECT samples FROM samples WHERE address = 1"), 6 * 7);
	cr_assert_eq(query("SELECT count(*) FROM samples WHERE samples = 5"), 6);
	cr_assert_eq(query("SELECT taken FROM run WHERE finished"), 6 * 12);
	cr_assert_eq(query("SELECT count(*) FROM note WHERE text LIKE '%was removed%'"), 1);
}

Test(recording, what_has_taken_the_place_of_a_removed_session_stays)
{
	struct op_error *err;

	add_samples(1, 3);
	cr_assert_null(op_dir_remove(session_dir.samples, "", OP_CURRENT));
	cr_assert_eq(mkdirat(session_dir.samples, OP_CURRENT, 0700), 0);
	err = op_recording_flush(&recording);
	cr_assert(err && strstr(err->message, "was removed or replaced"));
	op_error_destroy(err);
	cr_assert_not(op_dir_has(session_dir.samples, OP_CURRENT "/" OP_DB_FILE));
	reopen("rescued-1");
	cr_assert_eq(query("SELECT sum(samples) FROM samples"), 3);
}

Test(recording, a_session_that_was_moved_away_keeps_its_samples_and_is_not_called_saved)
{
	struct op_error *refusal;

	cr_assert_eq(renameat(session_dir.samples, OP_CURRENT, session_dir.samples, "moved"), 0);
	add_samples(1, 3);
	close_recording();
	cr_assert_null(op_recording_start_over(&recording, "saved", &refusal));
	cr_assert(refusal && strstr(refusal->message, "was moved away"));
	op_error_destroy(refusal);
	add_samples(1, 4);
	cr_assert_null(op_recording_flush(&recording));
	reopen("moved");
	cr_assert_eq(query("SELECT sum(samples) FROM samples"), 3);
	reopen(OP_CURRENT);
	cr_assert_eq(query("SELECT sum(samples) FROM samples"), 4);
}
