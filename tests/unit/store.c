// SPDX-License-Identifier: GPL-2.0-or-later
/* The log, the builder and the session's file: what goes in comes out, however it was written. */
#include <criterion/criterion.h>
#include <glob.h>
#include <sqlite3.h>

#include "lib/base/text.h"
#include "libdb/reader.h"
#include "tests/unit/model.h"

#define SEEDS 6
#define SAMPLES 2000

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

static void dump(void)
{
	cr_assert_null(model_dump(&model));
}

static size_t count_segments(void)
{
	_cleanup_free_ char *pattern =
		op_format("%s/samples/current/" OP_LOG_PREFIX "*", model.root);
	_cleanup_(globfree) glob_t found = {};

	glob(pattern, 0, NULL, &found);
	return found.gl_pathc;
}

static void interrupt_somehow(void)
{
	struct op_recorder *recorder = &model.recorder;

	/* With the lowest limits, each write is a segment and a part of its own. */
	recorder->segment_bytes = model_below(&model, 2) ? 1 : 1 << 20;
	recorder->storing.part_bytes = model_below(&model, 2);
	switch (model_below(&model, 8)) {
	case 0:
		dump();
		cr_assert_eq(model_query(&model, "SELECT sum(samples) FROM functions"),
			     (s64)model.samples);
		cr_assert_eq(count_segments(), 1);
		break;
	case 1:
		cr_assert_null(op_recorder_next_run(recorder));
		break;
	case 2:
		/* As after a crash: the session is left with its log. */
		model_flush(&model);
		model_begin_again(&model);
		break;
	case 3:
		model_close(&model);
		cr_assert_eq(count_segments(), 0);
		model_begin_again(&model);
		break;
	case 4:
		/* A child stores the log while we read it, and is killed by the next dump. */
		recorder->storing.max_unstored = 1;
		model_flush(&model);
		recorder->storing.max_unstored = UINT64_MAX;
		break;
	default:
		model_flush(&model);
	}
}

Test(store, any_split_into_writes_segments_parts_and_runs_gives_the_same_session)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		model_init(&model, seed, seed % 2);
		while (model.samples < SAMPLES) {
			add_samples(1 + (int)model_below(&model, 1 + model_below(&model, 400)));
			interrupt_somehow();
			model_check(&model);
		}
		model_close(&model);
		model_check(&model);
		model_deinit(&model);
	}
}

Test(store, the_views_are_the_same_however_many_parts_were_stored)
{
	static const char *const queries[] = {
		STACKS_BY_VIEWS,
		"SELECT count(*) FROM stacks",
		"SELECT sum(samples) FROM samples WHERE address > '20' AND samples > '0'",
		"SELECT sum(samples * length(function || image || event)) FROM functions",
		"SELECT sum(samples * length(caller || caller_image || function)) FROM callers",
		"SELECT sum(samples * (cpu + tid + irqs_off + length(context || command))) FROM samples",
	};
	s64 at_once[ARRAY_SIZE(queries)];

	for (int parts = 1; parts <= 4; parts *= 4) {
		model_init(&model, 1, false);
		for (int i = 0; i < parts; i++) {
			add_samples(1200 / parts);
			dump();
		}
		for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
			if (parts == 1)
				at_once[i] = model_query(&model, queries[i]);
			cr_assert_eq(model_query(&model, queries[i]), at_once[i], "%s", queries[i]);
		}
		model_deinit(&model);
	}
}

Test(store, a_session_without_times_grows_only_with_what_is_new)
{
	static const char rows[] =
		"SELECT (SELECT sum(size) FROM packed_sample) + (SELECT count(*) FROM frame)"
		" + (SELECT sum(size) FROM packed_location) + (SELECT count(*) FROM task)"
		" + (SELECT count(*) FROM symbol) + (SELECT count(*) FROM image)";
	s64 after_first = 0;

	model_init(&model, 1, false);
	for (int round = 0; round < 4; round++) {
		model.seed = 1;
		for (int i = 0; i < 500; i++)
			model_add(&model, MODEL_TICKS);
		model.recorder.segment_bytes = round % 2 ? 1 : 1 << 20;
		dump();
		after_first = after_first ?: model_query(&model, rows);
		cr_assert_eq(model_query(&model, rows), after_first);
		model_check(&model);
	}
	cr_assert_eq(model_query(&model, "SELECT count(*) FROM samples"),
		     model.truth.entries.count);
	model_deinit(&model);
}

Test(store, names_that_come_late_reach_the_samples_of_earlier_segments)
{
	for (int stores = 0; stores < 2; stores++) {
		struct op_image *program;
		op_image_namer *namer;

		model_init(&model, 1, true);
		program = model.images[1];
		namer = program->namer;
		program->namer = NULL;
		program->row.identity = NULL;
		model.recorder.segment_bytes = 1;
		add_samples(300);
		model_flush(&model);
		if (stores) {
			dump();
			cr_assert_gt(
				model_query(
					&model,
					"SELECT count(*) FROM functions WHERE function = '[unknown]'"),
				0);
		}
		model_flush(&model);
		program->namer = namer;
		cr_assert(op_image_identify(&model.recording->images, program, "", "late"));
		model_flush(&model);
		model_check(&model);
		model_close(&model);
		model_check(&model);
		cr_assert_eq(model_query(&model, "SELECT count(*) FROM image WHERE kind = 'file'"),
			     1);
		cr_assert_eq(
			model_query(&model, "SELECT count(*) FROM image WHERE identity = 'late'"),
			1);
		model_deinit(&model);
	}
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
	model.recorder.filter.paths = "/bin/load";
	for (int i = 0; i < 3; i++) {
		add_samples(300);
		model_flush(&model);
	}
	model_close(&model);
	cr_assert_eq(model_query(&model, "SELECT sum(samples) FROM samples"), wanted);
	cr_assert_eq(model_query(&model, "SELECT taken FROM runs"), wanted);
	cr_assert_null(op_db_read(model.path, &session));
	cr_assert_eq((s64)session.times.count, wanted);
	model_deinit(&model);
}

Test(store, details_and_times_that_make_no_sense_are_refused)
{
	static const char *const changes[] = {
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
		model_close(&model);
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
