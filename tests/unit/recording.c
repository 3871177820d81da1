// SPDX-License-Identifier: GPL-2.0-or-later
/* A recording whose session someone else has locked, removed, moved or damaged. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/collect/placeholder.h"
#include "libdb/reader.h"
#include "tests/unit/model.h"

static struct model model;

static void begin(void)
{
	model_init(&model, 1, false);
}

static void end(void)
{
	model_deinit(&model);
}

TestSuite(recording, .init = begin, .fini = end);

static void add_samples(int count)
{
	while (count--)
		model_add(&model, MODEL_TICKS);
}

static void expect_error(struct op_error *err, const char *part)
{
	cr_assert_not_null(err);
	cr_assert(strstr(err->message, part), "%s", err->message);
	op_error_destroy(err);
}

static void look_at(const char *name)
{
	snprintf(model.path, sizeof(model.path), "%s/samples/%s/" OP_DB_FILE, model.root, name);
}

/* Also checks that the run has taken just so many. */
static void expect_counts(u64 stored, u64 not_written)
{
	_cleanup_(op_session_deinit) struct op_session session = {};
	struct op_error *err = op_db_read(model.path, &session);
	u64 sum = 0, lost = 0;

	cr_assert_null(err, "%s", err ? err->message : "");
	op_array_for_each(row, &session.samples)
		sum += row->count;
	op_array_for_each(loss, &session.losses) {
		cr_assert_str_eq(loss->cause, OP_LOSS_NOT_WRITTEN);
		lost += loss->samples;
	}
	cr_assert(sum == stored && lost == not_written, "%" PRIu64 " stored, %" PRIu64 " lost", sum,
		  lost);
	cr_assert_eq((u64)session.runs.items[0].taken, stored + not_written);
}

static int open_segment(u64 number)
{
	char name[OP_LOG_NAME_SIZE];
	int fd = openat(model.recorder.writer->folder.dir, op_log_name(name, number), O_RDWR);

	cr_assert_geq(fd, 0);
	return fd;
}

Test(recording, a_guest_is_one_function_of_one_image)
{
	static const char comm[OP_COMM_SIZE] = "load";
	struct op_frame frame = { op_image_placeholder(&model.recording->images, OP_GUEST_NAME),
				  0 };
	u32 piece = op_collector_piece(&model.recording->collector, &frame, 1);
	struct op_sample sample = { .actor = { .comm = comm, .nr_pieces = 1, .pieces = &piece },
				    .copies = 1 };

	cr_assert_eq(op_image_placeholder(&model.recording->images, OP_GUEST_NAME), frame.image);
	cr_assert(op_recording_add(model.recording, &sample));
	model_close(&model);
	cr_assert_eq(
		model_query(
			&model,
			"SELECT samples FROM functions WHERE function = '[guest]' AND image = '[guest]'"),
		2);
}

Test(recording, a_lock_on_the_file_costs_no_sample)
{
	sqlite3 *other;

	cr_assert_eq(sqlite3_open(model.path, &other), SQLITE_OK);
	cr_assert_eq(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
	for (int i = 0; i < 3; i++) {
		add_samples(100);
		model_flush(&model);
		model_check(&model);
	}
	sqlite3_close(other);
	model_close(&model);
	model_check(&model);
}

Test(recording, a_log_that_is_cut_anywhere_gives_its_whole_writes)
{
	_cleanup_close_ int log = open_segment(1);
	size_t ends[4] = { model.recorder.writer->size };
	u64 whole = ARRAY_SIZE(ends) - 1;

	for (size_t i = 1; i < ARRAY_SIZE(ends); i++) {
		add_samples(2);
		model_flush(&model);
		ends[i] = model.recorder.writer->size;
	}
	for (size_t size = ends[whole]; size >= ends[0]; size -= 4) {
		whole -= size < ends[whole];
		cr_assert_eq(ftruncate(log, (off_t)size), 0);
		expect_counts(2 * whole, 0);
	}
}

Test(recording, the_samples_of_a_damaged_write_count_as_lost)
{
	_cleanup_close_ int log = open_segment(1);
	off_t damaged;

	add_samples(3);
	model_flush(&model);
	damaged = (off_t)model.recorder.writer->size + 40;
	add_samples(4);
	model.recorder.segment_bytes = 1;
	model_flush(&model);
	add_samples(5);
	model_flush(&model);
	cr_assert_eq(pwrite(log, "!", 1, damaged), 1);
	expect_counts(3 + 5, 4);
	model_close(&model);
	expect_counts(3 + 5, 4);
}

Test(recording, the_samples_of_a_write_that_fails_count_as_lost)
{
	struct rlimit before, limit;
	struct op_error *err;

	add_samples(3);
	cr_assert_null(model_dump(&model));
	add_samples(400);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	limit = (struct rlimit){ model.recorder.writer->size + 100, before.rlim_max };
	setrlimit(RLIMIT_FSIZE, &limit);
	err = op_recorder_flush(&model.recorder);
	setrlimit(RLIMIT_FSIZE, &before);
	expect_error(err, "File too large");
	expect_counts(3, 400);
	model_begin_again(&model);
	expect_counts(3, 400);
	cr_assert_eq(model_query(&model, "SELECT lost FROM runs WHERE run = 1"), 400);
}

Test(recording, the_log_of_another_session_is_refused)
{
	_cleanup_(op_session_deinit) struct op_session session = {};
	_cleanup_close_ int log = open_segment(1);

	cr_assert_eq(pwrite(log, "someone!", sizeof(u64), offsetof(struct op_log_header, session)),
		     sizeof(u64));
	expect_error(op_db_read(model.path, &session), "is no part of that session's log");
}

Test(recording, a_copy_has_the_samples_of_the_log)
{
	_cleanup_free_ char *copy = op_format("%s/copy.db", model.root);

	add_samples(3);
	cr_assert_null(model_dump(&model));
	add_samples(4);
	model_flush(&model);
	cr_assert_null(op_db_copy(model.path, copy));
	snprintf(model.path, sizeof(model.path), "%s", copy);
	model_check(&model);
}

Test(recording, a_removed_session_is_written_again_with_each_sample_once)
{
	static const char *const removed[] = { "", "/samples", "/samples/current" };

	for (size_t i = 0; i < 4 * ARRAY_SIZE(removed); i++) {
		_cleanup_free_ char *path = op_format("%s%s", model.root, removed[i / 4]);

		model.recorder.segment_bytes = i % 2 ? 1 : 1 << 20;
		add_samples(3);
		model_flush(&model);
		if (i % 4 < 2)
			cr_assert_null(model_dump(&model));
		add_samples(4);
		cr_assert_null(op_dir_remove(AT_FDCWD, "", path));
		model_flush(&model);
		model_check(&model);
	}
	cr_assert_null(op_dir_remove(AT_FDCWD, "", model.root));
	model_close(&model);
	model_check(&model);
	cr_assert_eq(model_query(&model, "SELECT taken FROM run WHERE finished"), 12L * 7);
	cr_assert_eq(
		model_query(&model, "SELECT count(*) FROM note WHERE text LIKE '%was removed%'"),
		1);
}

Test(recording, what_has_taken_the_place_of_a_removed_session_stays)
{
	add_samples(3);
	cr_assert_null(op_dir_remove(model.session_dir.samples, "", OP_CURRENT));
	cr_assert_eq(mkdirat(model.session_dir.samples, OP_CURRENT, 0700), 0);
	expect_error(op_recorder_flush(&model.recorder), "was removed or replaced");
	cr_assert_not(op_dir_has(model.session_dir.samples, OP_CURRENT "/" OP_DB_FILE));
	look_at("rescued-1");
	model_check(&model);
}

Test(recording, a_log_that_was_removed_is_rescued)
{
	add_samples(3);
	model_flush(&model);
	cr_assert_eq(unlinkat(model.session_dir.samples, OP_CURRENT "/" OP_LOG_PREFIX "1", 0), 0);
	add_samples(4);
	expect_error(op_recorder_flush(&model.recorder), "was removed or replaced");
	look_at("rescued-1");
	model_check(&model);
}

Test(recording, a_session_that_was_moved_away_keeps_its_samples_and_is_not_called_saved)
{
	int samples = model.session_dir.samples;
	struct op_error *refusal;

	cr_assert_eq(renameat(samples, OP_CURRENT, samples, "moved"), 0);
	add_samples(3);
	cr_assert_null(op_recorder_conclude(&model.recorder, true));
	cr_assert_null(op_recorder_start_over(&model.recorder, "saved", &refusal));
	expect_error(refusal, "was moved away");
	add_samples(4);
	model_flush(&model);
	expect_counts(4, 0);
	look_at("moved");
	expect_counts(3, 0);
	cr_assert_null(op_storing_collect(&model.recorder.storing, model.recorder.writer));
	cr_assert_eq(model_query(&model, "SELECT sum(samples) FROM samples"), 3);
}

Test(recording, locations_that_are_carried_over_do_not_fill_the_next_segment)
{
	model.images[0]->awaits_inspection = model.images[1]->awaits_inspection = true;
	model.recorder.segment_bytes = 1000;
	add_samples(500);
	model_flush(&model);
	cr_assert_gt(model.recorder.writer->size, 300);
	model.recorder.segment_bytes = 300;
	model_flush(&model);
	cr_assert_eq(model.recorder.writer->log.files.count, 2);
}
