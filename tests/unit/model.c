// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sqlite3.h>

#include "lib/base/text.h"
#include "libdb/reader.h"
#include "tests/unit/model.h"

#define FUNCTION_SIZE 16

static const char commands[MODEL_COMMANDS][OP_COMM_SIZE] = { "cat", "dd", "fifteen-letters" };

u32 model_below(struct model *model, u32 limit)
{
	return rand_r(&model->seed) % limit;
}

static void ledger_init(struct ledger *ledger)
{
	*ledger = (struct ledger){ .entries = OP_TABLE(struct ledger_entry) };
}

static void ledger_deinit(struct ledger *ledger)
{
	op_strings_deinit(&ledger->lines);
	op_table_clear(&ledger->entries);
}

/* Takes the line that has been written to @text. */
static struct ledger_entry *ledger_entry(struct ledger *ledger, struct op_text *text)
{
	_cleanup_free_ char *line = op_text_close(text);
	const char *key = op_strings_add(&ledger->lines, line);

	return op_table_get(&ledger->entries, &key);
}

static bool name_function(struct op_image *image, u64 address, struct op_symbol_row *ret)
{
	ret->address = address - address % FUNCTION_SIZE;
	ret->size = FUNCTION_SIZE;
	ret->name = op_strings_format(image->namer_context, "f%" PRIu64, address / FUNCTION_SIZE);
	return true;
}

static void begin(struct model *model, bool append, bool keeps_times)
{
	static const char *const paths[] = { "vmlinux", "/bin/load" };
	const unsigned int sees =
		OP_SEES_IDLE | OP_SEES_INTERRUPTS | OP_SEES_IRQS_OFF | OP_SEES_STACKS;
	struct op_recording *recording = &model->recorder.recording;

	model->recording = recording;
	cr_assert_null(op_recorder_init(&model->recorder, OP_SEPARATE_ALL));
	recording->collector.keeps_times = keeps_times;
	recording->run.depth = OP_MAX_DEPTH;
	recording->events[MODEL_TICKS] =
		(struct op_event_row){ .name = "ticks", .period = 1, .sees = sees };
	recording->events[MODEL_WAITS] = (struct op_event_row){
		.name = "waits", .unit = OP_UNIT_NANOSECONDS, .sees = sees, .is_weighted = true
	};
	for (int i = 0; i < 2; i++) {
		struct op_image *image = op_image_create(
			&recording->images, i ? OP_IMAGE_FILE : OP_IMAGE_KERNEL, paths[i]);

		image->row.identity = image->row.path;
		image->namer = name_function;
		image->namer_context = &recording->images.strings;
		model->images[i] = image;
	}
	cr_assert_null(op_recorder_prepare(&model->recorder, &model->session_dir, append));
	cr_assert_null(op_recorder_begin(&model->recorder));
}

void model_init(struct model *model, unsigned int seed, bool keeps_times)
{
	*model = (struct model){ .seed = seed, .root = "/tmp/oprofile-model-XXXXXX" };
	cr_assert_not_null(mkdtemp(model->root));
	snprintf(model->path, sizeof(model->path), "%s/samples/current/" OP_DB_FILE, model->root);
	cr_assert_null(op_session_dir_init(&model->session_dir, model->root, false));
	ledger_init(&model->truth);
	begin(model, false, keeps_times);
}

void model_deinit(struct model *model)
{
	op_recorder_deinit(&model->recorder);
	op_session_dir_deinit(&model->session_dir);
	ledger_deinit(&model->truth);
	op_error_destroy(op_dir_remove(AT_FDCWD, "", model->root));
}

void model_begin_again(struct model *model)
{
	bool keeps_times = model->recording->collector.keeps_times;

	op_recorder_deinit(&model->recorder);
	begin(model, true, keeps_times);
}

void model_flush(struct model *model)
{
	struct op_error *err = op_recorder_flush(&model->recorder);

	cr_assert_null(err, "%s", err ? err->message : "");
}

struct op_error *model_dump(struct model *model)
{
	struct op_recorder *recorder = &model->recorder;
	struct op_error *err;

	model_flush(model);
	err = op_storing_request(&recorder->storing, recorder->writer);
	while (!err && op_storing_is_pending(&recorder->storing))
		err = op_storing_collect(&recorder->storing, recorder->writer);
	return err;
}

void model_close(struct model *model)
{
	struct op_error *trouble;

	cr_assert_null(op_recorder_conclude(&model->recorder, true));
	cr_assert_null(op_recorder_close(&model->recorder, 0, &trouble));
	cr_assert_null(trouble);
}

struct stack {
	u32 depth;
	struct op_frame frames[OP_MAX_DEPTH + 1];
	u32 pieces[OP_MAX_DEPTH + 1];
};

/* Most stacks are short, and so come again. A few are as deep as can be. */
static struct op_actor make_actor(struct model *model, struct stack *stack, FILE *line)
{
	u32 task = model_below(model, MODEL_COMMANDS), kind = model_below(model, 100);
	u32 depth = !kind ? OP_MAX_DEPTH + 1 :
			    1 +
			model_below(model,
				    kind < 50	      ? 1 :
					    kind < 90 ? 6 :
							20);
	struct op_actor actor = {
		.flags = model_below(model, 4) ?
			0 :
			model_below(model, OP_STORED_FLAGS + 1) & OP_STORED_FLAGS,
		.tid = 100 + task,
		.tgid = 100,
		.comm = commands[task],
		.application = task ? model->images[1] : NULL,
		.cgroup = task == 1 ? op_strings_add(&model->recording->images.strings, "/a/b") :
				      NULL,
	};

	fprintf(line, " %s %u %s %d %u", actor.comm, actor.tid, actor.cgroup ?: "", task > 0,
		actor.flags);
	for (u32 i = 0; i < depth; i++) {
		u32 function = model_below(model, 1 + model_below(model, MODEL_FUNCTIONS));
		struct op_frame frame = { model->images[model_below(model, 4) == 0],
					  (u64)function * FUNCTION_SIZE + (function > 8) };

		stack->frames[i] = frame;
		fprintf(line, " %s+%" PRIu64 "=f%u", frame.image->row.path, frame.address,
			function);
	}
	stack->depth = depth;
	if (kind < 3) {
		actor.flags |= OP_SAMPLE_CUT;
		fputs(" [cut]+0=", line);
	}
	return actor;
}

static void cut_into_pieces(struct model *model, struct stack *stack, struct op_actor *actor)
{
	actor->pieces = stack->pieces;
	actor->nr_pieces = op_collector_pieces(&model->recording->collector, stack->frames,
					       stack->depth, stack->pieces);
}

static void make_detail(struct model *model, struct op_sample_detail *detail, FILE *line)
{
	struct op_strings *strings = &model->recording->images.strings;

	detail->weight = 1 + (model_below(model, 1000) << model_below(model, 20));
	detail->state = model_below(model, OP_NR_STATES);
	fprintf(line, " %s", op_state_names[detail->state]);
	if (model_below(model, 2))
		return;
	detail->object_kind = op_strings_add(strings, "mutex");
	detail->object_name = op_strings_format(strings, "lock%u", model_below(model, 2));
	fprintf(line, " on mutex %s", detail->object_name);
}

void model_add(struct model *model, u32 counter)
{
	struct op_sample sample = { .counter = counter, .cpu = model_below(model, MODEL_CPUS) };
	struct op_sample_detail detail = { .weight = 1 };
	/* Times may go back a little, as a wait is known only at its end. */
	u64 microseconds = 1000 * model->samples++ + model_below(model, 5000);
	struct ledger_entry *entry;
	struct stack stack, cause_stack;
	struct op_actor cause;
	struct op_text line;

	cr_assert_not_null(op_text_open(&line));
	fprintf(line.out, "%s %u", model->recording->events[counter].name, sample.cpu);
	sample.time = model->recording->collector.start_time + 1000 * (s64)microseconds;
	sample.actor = make_actor(model, &stack, line.out);
	if (counter == MODEL_WAITS) {
		make_detail(model, &detail, line.out);
		sample.detail = &detail;
	}
	if (counter == MODEL_WAITS && model_below(model, 2)) {
		fputs(" because", line.out);
		cause = make_actor(model, &cause_stack, line.out);
		cut_into_pieces(model, &cause_stack, &cause);
		detail.cause = &cause;
	}
	cut_into_pieces(model, &stack, &sample.actor);
	cr_assert(op_recording_add(model->recording, &sample));
	entry = ledger_entry(&model->truth, &line);
	entry->count++;
	entry->weight += detail.weight;
	entry->longest = sample.detail ? MAX(entry->longest, detail.weight) : 0;
	entry->time_sum += model->recording->collector.keeps_times ? microseconds : 0;
}

static void print_actor(const struct op_session *session, u32 task_index, u32 flags, u32 frame,
			FILE *line)
{
	const struct op_task_row *task = &session->tasks.items[task_index];

	fprintf(line, " %s %u %s %d %u", task->command, task->tid, task->cgroup,
		task->application != OP_NONE, flags);
	for (; frame != OP_NONE; frame = session->frames.items[frame].caller) {
		const struct op_location_row *location =
			&session->locations.items[session->frames.items[frame].location];

		fprintf(line, " %s+%" PRIu64 "=%s", session->images.items[location->image].path,
			location->address,
			location->symbol == OP_NONE ?
				"" :
				session->symbols.items[location->symbol].name);
	}
}

static struct ledger_entry *entry_of_row(struct ledger *ledger, const struct op_session *session,
					 const struct op_sample_row *row)
{
	const struct op_detail_row *detail =
		row->detail == OP_NONE ? NULL : &session->details.items[row->detail];
	struct op_text line;

	cr_assert_not_null(op_text_open(&line));
	fprintf(line.out, "%s %u", session->events.items[row->event].name, row->cpu);
	print_actor(session, row->task, row->flags, row->frame, line.out);
	if (detail)
		fprintf(line.out, " %s", op_state_names[detail->state]);
	if (detail && detail->object != OP_NONE)
		fprintf(line.out, " on %s %s", session->objects.items[detail->object].kind,
			session->objects.items[detail->object].name);
	if (detail && detail->cause_task != OP_NONE) {
		fputs(" because", line.out);
		print_actor(session, detail->cause_task, detail->cause_flags, detail->cause_frame,
			    line.out);
	}
	return ledger_entry(ledger, &line);
}

static void add_up(struct ledger *ledger, const struct op_session *session)
{
	_cleanup_free_ u64 *timed_weights = calloc(session->samples.count + 1, sizeof(u64));

	op_array_for_each(time, &session->times) {
		const struct op_sample_row *row = &session->samples.items[time->sample];

		cr_assert_eq(time->cpu, row->cpu);
		entry_of_row(ledger, session, row)->time_sum += time->time_ns / 1000;
		timed_weights[time->sample] += time->weight;
	}
	op_array_for_each(row, &session->samples) {
		struct ledger_entry *entry = entry_of_row(ledger, session, row);

		entry->count += row->count;
		entry->weight += op_sample_weight(row);
		if (row->detail != OP_NONE)
			entry->longest =
				MAX(entry->longest, session->details.items[row->detail].longest);
		if (session->times.count)
			cr_assert_eq(timed_weights[row - session->samples.items],
				     op_sample_weight(row));
	}
}

void model_check(struct model *model)
{
	_cleanup_(op_session_deinit) struct op_session session = { .with_times = true };
	_cleanup_(ledger_deinit) struct ledger stored;
	struct op_error *err = op_db_read(model->path, &session);
	u64 taken = 0;

	ledger_init(&stored);
	cr_assert_null(err, "%s", err ? err->message : "");
	add_up(&stored, &session);
	for (u32 i = 0; i < model->truth.entries.count; i++) {
		const struct ledger_entry *wanted = op_table_at(&model->truth.entries, i), *got;
		const char *key = op_strings_add(&stored.lines, wanted->key);

		got = op_table_find(&stored.entries, &key);
		cr_assert_not_null(got, "missing: %s", key);
		cr_assert(got->count == wanted->count && got->weight == wanted->weight &&
				  got->longest == wanted->longest &&
				  got->time_sum == wanted->time_sum,
			  "wrong sums: %s", key);
	}
	cr_assert_eq(stored.entries.count, model->truth.entries.count);
	op_array_for_each(run, &session.runs)
		taken += run->taken;
	cr_assert_eq(taken, model->samples);
	cr_assert_eq(session.losses.count, 0);
}

s64 model_query(const struct model *model, const char *sql)
{
	sqlite3_stmt *statement;
	sqlite3 *db;
	s64 value;

	cr_assert_eq(sqlite3_open_v2(model->path, &db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
	cr_assert_eq(sqlite3_prepare_v2(db, sql, -1, &statement, NULL), SQLITE_OK, "%s: %s", sql,
		     sqlite3_errmsg(db));
	cr_assert_eq(sqlite3_step(statement), SQLITE_ROW, "%s", sql);
	value = sqlite3_column_int64(statement, 0);
	sqlite3_finalize(statement);
	sqlite3_close(db);
	return value;
}
