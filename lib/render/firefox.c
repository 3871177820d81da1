// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Firefox Profiler's "processed" format, in its version 49, which later readers upgrade. Each
 * thread has tables of its own, and a table is an object with one list for each column.
 */
#include "lib/base/text.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/names.h"
#include "lib/profile/contexts.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wall_sample.h"
#include "lib/render/json.h"
#include "lib/render/numbers.h"
#include "lib/render/stalls.h"

#define FORMAT_VERSION 49
#define GECKO_VERSION 28
#define INTERVAL_MARKER 1
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(14))

enum category {
	OTHER,
	KERNEL,
	USER,
	IDLE,
	WAIT,
	STALL
};

struct sample {
	s64 time;
	u32 stack;
};

struct thread {
	struct {
		const char *command;
		u32 tgid;
		u32 tid;
	} key;
	u32 task; /* the last one */
	OP_ARRAY(const struct op_sample_row *) rows;
	OP_ARRAY(const struct op_stall *) stalls;
	/* These two are there only while it is being written, as the tables take much memory. */
	json_t *json;
	OP_ARRAY(struct sample) samples;
};

/* How many main threads of a process have been written. */
struct process {
	u64 key;
	u32 images;
};

/* The row that something has in the current thread's table. */
struct place {
	struct {
		u64 is_stack;
		u64 what; /* a function, or a stack's prefix and function */
	} key;
	u32 row; /* plus one */
};

struct writer {
	struct op_profile *profile;
	struct op_table threads;
	struct op_table processes;
	struct op_table places;
	op_occurrences occurrences;
	/* The current thread's long tables. Their other columns have one value throughout. */
	struct {
		struct op_numbers name, category;
		u32 length;
	} functions;
	struct {
		struct op_numbers frame, prefix, category;
		u32 length;
	} stacks;
};

static double milliseconds(s64 ns)
{
	return (double)ns / NSEC_PER_MSEC;
}

/* Takes @row, which has a value for each column of the table of markers. */
static void add_marker_row(struct writer *writer, const struct thread *thread, json_t *row)
{
	json_t *table = json_object_get(thread->json, "markers"),
	       *length = json_object_get(table, "length");
	const char *column;
	json_t *value;

	writer->profile->no_memory |=
		!row || json_integer_set(length, json_integer_value(length) + 1);
	json_object_foreach(row, column, value) writer->profile->no_memory |=
		json_array_append(json_object_get(table, column), value) != 0;
	json_decref(row);
}

static json_int_t add_string(struct writer *writer, const struct thread *thread, const char *text)
{
	json_t *strings = json_object_get(thread->json, "stringArray");

	writer->profile->no_memory |= json_array_append_new(strings, op_json_text(text)) != 0;
	return (json_int_t)json_array_size(strings) - 1;
}

static json_t *empty_table(const char *columns)
{
	_cleanup_free_ char *copy = strdup(columns);
	json_t *table = json_pack("{si}", "length", 0);

	for (char *rest = copy; rest;)
		json_object_set_new(table, strsep(&rest, " "), json_array());
	return table;
}

/*
 * The viewer shows one main thread for a process. So what it was before an exec, or under another
 * name, becomes a process of its own, such as "12.1".
 */
static json_t *empty_thread(const struct op_task_row *task, u32 earlier)
{
	u32 pid = task->tgid == OP_NONE ? 0 : task->tgid,
	    tid = task->tid == OP_NONE ? 0 : task->tid;

	return json_pack("{so so so so sb ss si sn si sn s[] s[] so so so}", "name",
			 op_json_text(task->command), "processName", op_json_text(task->command),
			 "pid", json_sprintf(earlier ? "%u.%u" : "%u", pid, earlier), "tid",
			 earlier ? json_sprintf("%u.%u", tid, earlier) : json_integer(tid),
			 "isMainThread", task->tid == task->tgid, "processType", "default",
			 "processStartupTime", 0, "processShutdownTime", "registerTime", 0,
			 "unregisterTime", "pausedRanges", "stringArray", "markers",
			 empty_table("data name startTime endTime phase category"), "resourceTable",
			 empty_table("lib name host type"), "nativeSymbols",
			 empty_table("libIndex address name functionSize"));
}

/* The pointer holds until the next call. */
static struct thread *thread_of(struct writer *writer, u32 task_index)
{
	const struct op_task_row *task = &writer->profile->session.tasks.items[task_index];
	struct thread *thread, wanted = { .key = { task->command, task->tgid, task->tid } };

	thread = op_table_get(&writer->threads, &wanted.key);
	if (thread)
		thread->task = MAX(thread->task, task_index);
	return thread;
}

static struct place *place_of(struct writer *writer, bool is_stack, u64 what)
{
	static struct place spare;
	struct place *place;

	spare = (struct place){ .key = { is_stack, what } };
	place = op_table_get(&writer->places, &spare.key);
	writer->profile->no_memory |= !place;
	return place ?: &spare;
}

static enum category category_of(const struct op_profile *profile, u32 frame, bool is_idle)
{
	const struct op_function *function = op_frame_function(profile, frame);

	if (is_idle)
		return IDLE;
	return op_image_kind_is_kernel(op_function_image(profile, function)->row.kind) ? KERNEL :
											 USER;
}

/* Each function has one frame, in the same row of its table. */
static u32 function_row(struct writer *writer, const struct thread *thread, u32 frame, bool is_idle)
{
	struct op_profile *profile = writer->profile;
	struct place *place = place_of(
		writer, false, (u64)is_idle << 32 | op_frame_site(profile, frame)->function);

	if (!place->row) {
		op_numbers_add(
			&writer->functions.name,
			add_string(writer, thread,
				   op_function_label(profile, op_frame_function(profile, frame))));
		op_numbers_add(&writer->functions.category, category_of(profile, frame, is_idle));
		place->row = ++writer->functions.length;
	}
	return place->row - 1;
}

static u32 stack_row(struct writer *writer, const struct thread *thread, u32 frame, bool is_idle)
{
	u32 caller = op_frame_caller(writer->profile, frame);
	u32 prefix = caller == OP_NONE ? OP_NONE : stack_row(writer, thread, caller, is_idle);
	u32 function = function_row(writer, thread, frame, is_idle);
	struct place *place = place_of(writer, true, (u64)prefix << 32 | function);

	if (place->row)
		return place->row - 1;
	op_numbers_add(&writer->stacks.frame, function);
	if (prefix == OP_NONE)
		op_numbers_add_null(&writer->stacks.prefix);
	else
		op_numbers_add(&writer->stacks.prefix, prefix);
	op_numbers_add(&writer->stacks.category, category_of(writer->profile, frame, is_idle));
	place->row = ++writer->stacks.length;
	return place->row - 1;
}

struct marker {
	json_int_t name; /* a string of the thread */
	enum category category;
	json_t *data;
};

static void add_marker(struct writer *writer, const struct thread *thread,
		       const struct marker *marker, s64 start, s64 end)
{
	add_marker_row(writer, thread,
		       json_pack("{sO sI sf sf si si}", "data", marker->data, "name", marker->name,
				 "startTime", milliseconds(start), "endTime", milliseconds(end),
				 "phase", INTERVAL_MARKER, "category", marker->category));
}

static json_t *marker_data(struct op_profile *profile, const char *type, u32 frame,
			   const char *detail)
{
	return json_pack(
		"{ss so so}", "type", type, "function",
		op_json_text(op_function_label(profile, op_frame_function(profile, frame))),
		"detail", op_json_text(detail));
}

static void add_waits(struct writer *writer, const struct thread *thread,
		      const struct op_sample_row *row)
{
	struct op_profile *profile = writer->profile;
	const struct op_lock *lock = op_sample_lock(profile, row);
	json_auto_t *data = marker_data(profile, "Wait", row->frame,
					lock ? lock->label : op_waker_text(profile, row));
	struct marker marker = { add_string(writer, thread,
					    lock ? "lock" :
						   op_state_names[op_sample_state(profile, row)]),
				 WAIT, data };

	/* What has no CPU is the rest of a total, and no one wait. */
	op_array_for_each(wait, &writer->occurrences) {
		if (wait->cpu != OP_NONE)
			add_marker(writer, thread, &marker, wait->start, wait->end);
	}
}

static bool is_wait(const struct op_profile *profile, const struct op_sample_row *row)
{
	return op_event_is_of_waits(&profile->session.events.items[row->event]);
}

static bool assign_row(struct writer *writer, const struct op_sample_row *row)
{
	struct op_profile *profile = writer->profile;
	struct thread *thread;

	if (is_wait(profile, row) ? !op_sample_lock(profile, row) &&
			    op_sample_state(profile, row) == OP_STATE_RUNNING :
				    profile->event_classes.items[row->event] !=
			    profile->event_classes.items[profile->selection.samples.items[0].event])
		return true;
	thread = thread_of(writer, row->task);
	return thread && op_array_push(&thread->rows, row);
}

static bool add_selected(struct writer *writer, struct thread *thread,
			 const struct op_sample_row *row)
{
	u32 stack;

	if (!op_timeline_occurrences(writer->profile, row, &writer->occurrences))
		return false;
	if (is_wait(writer->profile, row)) {
		add_waits(writer, thread, row);
		return true;
	}
	stack = stack_row(writer, thread, row->frame,
			  (row->flags & OP_CONTEXT_MASK) == OP_CONTEXT_IDLE);
	op_array_for_each(at, &writer->occurrences) {
		if (!op_array_push(&thread->samples, ((struct sample){ at->start, stack })))
			return false;
	}
	return true;
}

static void add_stall(struct writer *writer, const struct thread *thread,
		      const struct op_stall *stall)
{
	json_auto_t *data = marker_data(writer->profile, "Stall", stall->frame,
					stall->row->irqs_off ? "interrupts off" : "no scheduling");

	add_marker(writer, thread,
		   &(struct marker){ add_string(writer, thread, "stall"), STALL, data },
		   stall->start, stall->start + stall->row->ns + stall->row->lost_ns);
}

static int compare_samples(const void *left, const void *right, void *context _unused_)
{
	return COMPARE(((const struct sample *)left)->time, ((const struct sample *)right)->time);
}

/* Writes the @columns that have one value in all rows, as in "line:null", and ends the table. */
static void end_table(const char *const *columns, size_t length, FILE *out)
{
	for (; *columns; columns++) {
		const char *value = strchr(*columns, ':') + 1;
		size_t size = strlen(value);

		fprintf(out, "\"%.*s\":[", (int)(value - *columns - 1), *columns);
		for (size_t i = 0; i < length; i++) {
			fwrite_unlocked(value, 1, size, out);
			if (i + 1 < length)
				fputc_unlocked(',', out);
		}
		fputs("],", out);
	}
	fprintf(out, "\"length\":%zu},", length);
}

static bool write_functions(struct writer *writer, FILE *out)
{
	static const char *const of_functions[] = {
		"isJS:false",	   "relevantForJS:false", "resource:-1", "fileName:null",
		"lineNumber:null", "columnNumber:null",	  NULL
	};
	static const char *const of_frames[] = {
		"address:-1",	     "inlineDepth:0",	"subcategory:0",
		"nativeSymbol:null", "innerWindowID:0", "implementation:null",
		"line:null",	     "column:null",	NULL
	};
	u32 length = writer->functions.length;
	struct op_numbers rows = {};
	bool whole;

	fputs("\"funcTable\":{", out);
	whole = op_numbers_write(&writer->functions.name, "name", out);
	end_table(of_functions, length, out);
	for (u32 i = 0; i < length; i++)
		op_numbers_add(&rows, i);
	fputs("\"frameTable\":{", out);
	whole &= op_numbers_write(&rows, "func", out);
	whole &= op_numbers_write(&writer->functions.category, "category", out);
	end_table(of_frames, length, out);
	writer->functions.length = 0;
	return whole;
}

static bool write_stacks(struct writer *writer, FILE *out)
{
	bool whole;

	fputs("\"stackTable\":{", out);
	whole = op_numbers_write(&writer->stacks.frame, "frame", out);
	whole &= op_numbers_write(&writer->stacks.prefix, "prefix", out);
	whole &= op_numbers_write(&writer->stacks.category, "category", out);
	end_table((const char *[]){ "subcategory:0", NULL }, writer->stacks.length, out);
	writer->stacks.length = 0;
	return whole;
}

static bool write_samples(struct thread *thread, FILE *out)
{
	struct op_numbers stacks = {}, times = {};
	bool whole;

	op_array_sort(&thread->samples, compare_samples, NULL);
	op_array_for_each(sample, &thread->samples) {
		op_numbers_add(&stacks, sample->stack);
		op_numbers_add_millionths(&times, sample->time);
	}
	fputs("\"samples\":{\"weight\":null,\"weightType\":\"samples\",", out);
	whole = op_numbers_write(&stacks, "stack", out);
	whole &= op_numbers_write(&times, "time", out);
	end_table((const char *[]){ NULL }, thread->samples.count, out);
	return whole;
}

static bool write_thread(struct writer *writer, struct thread *thread, FILE *out)
{
	const struct op_task_row *task = &writer->profile->session.tasks.items[thread->task];
	struct process *process = op_table_get(&writer->processes, &(u64){ task->tgid });
	json_auto_t *json = process ?
		empty_thread(task, task->tid == task->tgid ? process->images++ : 0) :
		NULL;
	bool whole = json;

	thread->json = json;
	writer->places = OP_TABLE(struct place);
	op_array_for_each(row, &thread->rows)
		whole = whole && add_selected(writer, thread, *row);
	op_array_for_each(stall, &thread->stalls)
		add_stall(writer, thread, *stall);
	fputc('{', out);
	whole &= write_functions(writer, out);
	whole &= write_stacks(writer, out);
	whole &= write_samples(thread, out);
	json_dumpf(json, out, DUMP_FLAGS | JSON_EMBED);
	fputc('}', out);
	free(thread->samples.items);
	op_table_clear(&writer->places);
	return whole;
}

static json_t *marker_schema(const char *type, const char *detail)
{
	const char *label = "{marker.data.function}: {marker.data.detail}";

	return json_pack("{ss ss ss ss s[sss] s[{ss ss ss sb} {ss ss ss sb}]}", "name", type,
			 "tooltipLabel", "{marker.name}", "tableLabel", label, "chartLabel",
			 "{marker.data.function}", "display", "marker-chart", "marker-table",
			 "timeline-overview", "data", "key", "function", "label", "Function",
			 "format", "string", "searchable", true, "key", "detail", "label", detail,
			 "format", "string", "searchable", true);
}

static json_t *describe(const struct op_profile *profile)
{
	static const char *const categories[][2] = {
		[OTHER] = { "Other", "grey" },	  [KERNEL] = { "Kernel", "orange" },
		[USER] = { "User", "blue" },	  [IDLE] = { "Idle", "transparent" },
		[WAIT] = { "Waiting", "purple" }, [STALL] = { "Stall", "red" },
	};
	const struct op_run *run = op_profile_last_run(profile);
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		json_array_append_new(list,
				      json_pack("{ss ss s[s]}", "name", categories[i][0], "color",
						categories[i][1], "subcategories", "Other"));
	return json_pack("{si si sf sf si si sb so so so s[oo]}", "version", GECKO_VERSION,
			 "preprocessedProfileVersion", FORMAT_VERSION, "interval",
			 (op_sample_spacing_ns(profile) ?: NSEC_PER_MSEC) / NSEC_PER_MSEC,
			 "startTime", 1000.0 * (double)profile->session.runs.items[0].started,
			 "processType", 0, "stackwalk", 1, "symbolicated", true, "product",
			 op_json_text(run->command[0] ? run->command : "oprofile"), "oscpu",
			 op_json_text(run->kernel), "categories", list, "markerSchema",
			 marker_schema("Wait", "For"), marker_schema("Stall", "Kind"));
}

/* The threads of a process come together, and its last name first. */
static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return COMPARE(a->key.tgid, b->key.tgid) ?:
		COMPARE(a->key.tid, b->key.tid)	 ?:
						   COMPARE(b->task, a->task);
}

static bool write_all(struct writer *writer, const op_stalls *stalls, FILE *out)
{
	json_auto_t *meta = describe(writer->profile);
	bool whole = meta;

	op_array_for_each(row, &writer->profile->selection.samples)
		whole = whole && assign_row(writer, row);
	op_array_for_each(stall, stalls) {
		struct thread *thread = thread_of(writer, stall->task);

		whole = whole && thread && op_array_push(&thread->stalls, stall);
	}
	if (writer->threads.count)
		qsort(writer->threads.entries, writer->threads.count, sizeof(struct thread),
		      compare_threads);
	fputs("{\"meta\":", out);
	json_dumpf(meta, out, DUMP_FLAGS);
	fputs(",\"libs\":[],\"threads\":[", out);
	for (u32 i = 0; i < writer->threads.count; i++) {
		struct thread *thread = op_table_at(&writer->threads, i);

		fputs(i ? "," : "", out);
		whole = whole && write_thread(writer, thread, out);
		free(thread->rows.items);
		free(thread->stalls.items);
	}
	fputs("]}", out);
	return whole;
}

struct op_error *op_render_firefox(struct op_profile *profile, const struct op_view *view)
{
	struct writer writer = { .profile = profile,
				 .threads = OP_TABLE(struct thread),
				 .processes = OP_TABLE(struct process) };
	op_stalls stalls = {};
	struct op_error *err = op_stalls_find(profile, &stalls);

	if (!err && !write_all(&writer, &stalls, view->out))
		err = op_error_no_memory();
	op_table_clear(&writer.threads);
	op_table_clear(&writer.processes);
	free(writer.occurrences.items);
	free(stalls.items);
	return err;
}
