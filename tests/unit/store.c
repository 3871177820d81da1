// SPDX-License-Identifier: GPL-2.0-or-later
/* The collector and the session's file: what goes in comes out, however it was written. */
#include <criterion/criterion.h>
#include <sqlite3.h>

#include "libdb/reader.h"
#include "tests/unit/model.h"

#define SEEDS 6
#define SAMPLES 1500

/* A sum that changes if any frame, or its place in its stack, does. */
#define STACKS_BY_VIEWS                                                                        \
	"WITH RECURSIVE walk(samples, stack, depth) AS (SELECT samples, stack, 1 FROM samples" \
	" UNION ALL SELECT samples, caller, depth + 1 FROM walk JOIN k USING(stack)"           \
	" WHERE caller), k AS MATERIALIZED (SELECT * FROM stacks)"                             \
	" SELECT sum(samples * depth * (address + length(image) + length(function)))"          \
	" FROM walk JOIN k USING(stack)"

static struct model model;

static void add_samples(int count)
{
	while (count--)
		model_add(&model, model_below(&model, 3) ? MODEL_TICKS : MODEL_WAITS);
}

static void flush(void)
{
	cr_assert_null(op_recording_flush(&model.recording));
}

static struct op_error *add_one_more(void *calls)
{
	++*(int *)calls;
	add_samples(1);
	return NULL;
}

/* A flush after which the collector is too full. Samples keep coming while it is settled. */
static void flush_and_settle(void)
{
	struct op_collector *collector = &model.recording.collector;
	int calls = 0;

	model.recording.keep_up = add_one_more;
	model.recording.keep_up_context = &calls;
	/*
	 * Any flush frees the times. With the lower limit, locations and tasks are forgotten too.
	 */
	collector->max_bytes = model_below(&model, 2) ? 1 :
							op_collector_bytes(collector) -
			collector->nr_times * sizeof(struct op_time_row) - 1;
	flush();
	/* With times, settling waits for the end of the run. */
	cr_assert_eq(collector->counts.count == 0, collector->keeps_times);
	cr_assert_eq(model_query(&model, "SELECT count(*) FROM recent") > 0,
		     collector->keeps_times);
	cr_assert_eq(calls == 0, collector->keeps_times);
	model.recording.keep_up = NULL;
	collector->max_bytes = OP_COLLECTOR_MAX_BYTES;
	flush();
}

static void interrupt_somehow(void)
{
	switch (model_below(&model, 6)) {
	case 0:
		flush_and_settle();
		break;
	case 1:
		cr_assert(op_recording_lock(&model.recording));
		cr_assert_null(op_recording_next_run(&model.recording));
		break;
	case 2:
		/* As after a crash: the session is left with its recent rows. */
		flush();
		model_begin_again(&model);
		break;
	case 3:
		model_close(&model);
		model_begin_again(&model);
		break;
	default:
		flush();
	}
}

Test(store, any_split_into_flushes_and_runs_gives_the_same_session)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		model_init(&model, seed, seed % 2);
		while (model.samples < SAMPLES) {
			add_samples(1 + (int)model_below(&model, 1 + model_below(&model, 600)));
			interrupt_somehow();
			model_check(&model);
		}
		model_close(&model);
		model_check(&model);
		model_deinit(&model);
	}
}

Test(store, the_views_show_recent_rows_as_they_will_show_the_settled_ones)
{
	static const char *const queries[] = {
		STACKS_BY_VIEWS,
		"SELECT sum(samples) FROM functions",
		"SELECT sum(samples) FROM samples WHERE address > '20' AND samples > '0'",
		"SELECT sum(samples * length(function || image || event)) FROM functions",
		"SELECT sum(samples * length(caller || caller_image || function)) FROM callers",
		"SELECT sum(samples * (cpu + tid + irqs_off + length(context || command))) FROM samples",
	};
	s64 live[ARRAY_SIZE(queries)];

	model_init(&model, 1, false);
	add_samples(600);
	flush_and_settle();
	add_samples(600);
	flush();
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		live[i] = model_query(&model, queries[i]);
	cr_assert_eq(live[1], (s64)model.samples);
	model_close(&model);
	cr_assert_eq(model_query(&model, "SELECT count(*) FROM recent"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		cr_assert_eq(model_query(&model, queries[i]), live[i], "%s", queries[i]);
	model_deinit(&model);
}

Test(store, a_session_without_times_grows_only_with_what_is_new)
{
	static const char rows[] =
		"SELECT (SELECT count(*) FROM sample) + (SELECT count(*) FROM frame)"
		" + (SELECT count(*) FROM location) + (SELECT count(*) FROM task)";
	s64 after_first = 0;

	model_init(&model, 1, false);
	for (int round = 0; round < 3; round++) {
		model.seed = 1;
		add_samples(500);
		model.recording.collector.max_bytes = 1;
		flush();
		after_first = after_first ?: model_query(&model, rows);
		cr_assert_eq(model_query(&model, rows), after_first);
		model_check(&model);
	}
	cr_assert_eq(model_query(&model, "SELECT count(*) FROM sample"), model.truth.entries.count);
	model_deinit(&model);
}

Test(store, the_image_filter_keeps_the_samples_of_its_images_with_their_times)
{
	_cleanup_(op_session_deinit) struct op_session session = { .with_times = true };
	s64 wanted;

	model_init(&model, 7, false);
	add_samples(900);
	model_close(&model);
	wanted = model_query(&model, "SELECT sum(samples) FROM images WHERE image = '/bin/load'");
	model_deinit(&model);

	model_init(&model, 7, true);
	model.recording.collector.image_filter = "/bin/load";
	for (int i = 0; i < 3; i++) {
		add_samples(300);
		flush();
	}
	cr_assert_eq(model_query(&model, "SELECT sum(samples) FROM samples"), wanted);
	model_close(&model);
	cr_assert_eq(model_query(&model, "SELECT sum(samples) FROM samples"), wanted);
	cr_assert_eq(model_query(&model, "SELECT taken FROM runs"), wanted);
	cr_assert_null(op_db_read(model.path, &session));
	cr_assert_eq((s64)session.times.count, wanted);
	model_deinit(&model);
}

Test(store, recent_rows_and_times_that_make_no_sense_are_refused)
{
	static const char *const changes[] = {
		"UPDATE recent SET page = '[[0]]' WHERE kind = 'stack'",
		"UPDATE recent SET page = replace(page, '[[', '[[99999,') WHERE kind = 'stack'",
		"UPDATE recent SET page = replace(page, '[[', '[[99999,') WHERE kind = 'piece'",
		"UPDATE recent SET page = substr(page, 1, length(page) - 1) WHERE kind = 'sample'",
		"UPDATE recent SET page = replace(page, '[[', '[[9') WHERE kind = 'sample'",
		"UPDATE recent SET page = replace(page, '[[', '[[99999999999999999') WHERE kind = 'count'",
		"UPDATE recent SET page = NULL",
		"UPDATE recent SET first = 2 WHERE kind = 'count'",
		"DELETE FROM recent WHERE kind = 'count'",
		"INSERT INTO detail(sample, state) VALUES(999, 0)",
		"UPDATE timeline SET times = x'02ff'",
		"UPDATE timeline SET times = x'02fc7f'",
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		_cleanup_(op_session_deinit) struct op_session session = { .with_times = true };
		struct op_error *err;
		sqlite3 *db;

		model_init(&model, 1, true);
		add_samples(20);
		flush();
		cr_assert_eq(sqlite3_open(model.path, &db), SQLITE_OK);
		cr_assert_eq(sqlite3_exec(db, changes[i], NULL, NULL, NULL), SQLITE_OK);
		sqlite3_close(db);
		err = op_db_read(model.path, &session);
		cr_assert(err && strstr(err->message, "is damaged"), "%s", changes[i]);
		op_error_destroy(err);
		model_deinit(&model);
	}
}

Test(store, packed_pages_that_make_no_sense_are_refused)
{
	static const char *const changes[] = {
		"UPDATE packed_sample SET size = 0",
		"UPDATE packed_sample SET size = 65",
		"UPDATE packed_sample SET size = 63 WHERE first = 1",
		"UPDATE packed_sample SET first = 2 WHERE first = 65",
		"UPDATE packed_sample SET first = -first",
		"UPDATE packed_sample SET frame = 99999",
		"UPDATE packed_sample SET task = 0",
		"UPDATE packed_sample SET count = -9",
		"UPDATE packed_sample SET count_digits = zeroblob(21 * 32) WHERE first = 1",
		"UPDATE packed_sample SET flags_digits = printf('%.32c', 'j') WHERE first = 1",
		"INSERT INTO sample VALUES(1, 1, 1, 1, 0, 0, 1)",
		"DELETE FROM packed_location WHERE first = 1",
		"UPDATE packed_location SET image = 99",
		"UPDATE packed_location SET symbol = 99999",
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(changes); i++) {
		_cleanup_(op_session_deinit) struct op_session session = { .is_coarse = i % 2 };
		struct op_error *err;
		sqlite3 *db;

		model_init(&model, 1, false);
		while (model.samples < 300)
			model_add(&model, MODEL_TICKS);
		model_close(&model);
		cr_assert_eq(sqlite3_open(model.path, &db), SQLITE_OK);
		cr_assert_eq(sqlite3_exec(db, changes[i / 2], NULL, NULL, NULL), SQLITE_OK);
		sqlite3_close(db);
		err = op_db_read(model.path, &session);
		cr_assert(err && strstr(err->message, "is damaged"), "%s", changes[i / 2]);
		op_error_destroy(err);
		model_deinit(&model);
	}
}

/* Runs without times that settle early have rows, and the others have pages. */
Test(store, rows_and_pages_may_alternate)
{
	model_init(&model, 3, false);
	for (int run = 0; run < 4; run++) {
		for (int i = 0; i < 200; i++)
			model_add(&model, MODEL_TICKS);
		if (run % 2)
			flush_and_settle();
		add_samples(100);
		model_close(&model);
		model_check(&model);
		cr_assert_eq(model_query(&model, "SELECT sum(samples) FROM functions"),
			     (s64)model.samples);
		model_begin_again(&model);
	}
	cr_assert_lt(model_query(&model, "SELECT min(id) FROM sample"),
		     model_query(&model, "SELECT max(first) FROM packed_sample"));
	model_deinit(&model);
}

Test(store, samples_in_batches_come_out_as_they_went_in)
{
	static struct op_batch batch;

	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		model_init(&model, seed, seed % 2);
		model.batch = &batch;
		/* Samples may wait in a batch across a flush that renumbers everything. */
		add_samples(SAMPLES);
		model.recording.collector.max_bytes = 1;
		flush();
		model.recording.collector.max_bytes = OP_COLLECTOR_MAX_BYTES;
		add_samples(SAMPLES);
		cr_assert(op_batch_count(&batch, &model.recording));
		model_close(&model);
		model_check(&model);
		cr_assert_eq(model_query(&model, "SELECT taken FROM run"), 2L * SAMPLES);
		model_deinit(&model);
	}
}
