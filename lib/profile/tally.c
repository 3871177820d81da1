// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/origin.h"
#include "lib/profile/requests.h"
#include "lib/profile/syscall.h"
#include "lib/profile/tally.h"
#include "lib/profile/wall_sample.h"

const char *const op_axis_names[OP_NR_PUBLIC_AXES] = {
	"image",   "symbol", "line",   "command", "application", "cpu",	  "tid",
	"context", "event",  "state",  "waker",	  "lock",	 "time",  "pid",
	"address", "cgroup", "origin", "syscall", "requester",	 "cache", "field"
};

#define FRAME_AXES                                                                              \
	(OP_AXIS(IMAGE) | OP_AXIS(SYMBOL) | OP_AXIS(LINE) | OP_AXIS(ADDRESS) | OP_AXIS(OWNER) | \
	 OP_AXIS(CALLER))
#define TASK_AXES \
	(OP_AXIS(COMMAND) | OP_AXIS(CGROUP) | OP_AXIS(APPLICATION) | OP_AXIS(TID) | OP_AXIS(TGID))
#define NR_HINTS 16384

struct column_entry {
	struct op_key key;
	u32 index;
};

/* The state while a tally is filled. Keys are long, so it avoids making and hashing them. */
struct filler {
	struct op_tally *tally;
	struct op_table columns;
	u32 stamp; /* counts the samples */
	/* The last sample, its column (or NULL), and the key of its last row. */
	const struct op_sample_row *last;
	const struct column_entry *column;
	struct op_key key;
	u32 hints[NR_HINTS]; /* by function, the number of the row that it fell in last */
};

/* Whether two samples are sure to have the same key, apart from their frames. @a may be NULL. */
static inline bool are_alike(unsigned int axes, const struct op_sample_row *a,
			     const struct op_sample_row *b)
{
	if (!a || (axes & ~(FRAME_AXES | TASK_AXES | OP_AXIS(CPU) | OP_AXIS(EVENT))))
		return false;
	return a->event == b->event && (!(axes & TASK_AXES) || a->task == b->task) &&
		(!(axes & OP_AXIS(CPU)) || a->cpu == b->cpu);
}

static void key_of_sample(struct op_profile *profile, unsigned int axes,
			  const struct op_sample_row *sample, struct op_key *key)
{
	const struct op_task_row *task = &profile->session.tasks.items[sample->task];
	const struct op_lock *lock = axes & OP_AXIS(LOCK) ? op_sample_lock(profile, sample) : NULL;
	const struct op_object_row *object =
		axes & (OP_AXIS(CACHE) | OP_AXIS(FIELD)) ? op_sample_object(profile, sample) : NULL;

	*key = (struct op_key){
		.command = axes & OP_AXIS(COMMAND) ? task->command : NULL,
		.cgroup = axes & OP_AXIS(CGROUP) ? task->cgroup : NULL,
		.application =
			axes & OP_AXIS(APPLICATION) ? op_profile_application(profile, sample) : 0,
		.cpu = axes & OP_AXIS(CPU) ? sample->cpu : 0,
		.tid = axes & OP_AXIS(TID) ? task->tid : 0,
		.tgid = axes & OP_AXIS(TGID) ? task->tgid : 0,
		.context = axes & OP_AXIS(CONTEXT) ?
			sample->flags & (OP_CONTEXT_MASK | OP_SAMPLE_IRQS_OFF) :
			0,
		.event = axes & OP_AXIS(EVENT) ? profile->event_classes.items[sample->event] : 0,
		.state = axes & OP_AXIS(STATE) ? op_sample_state(profile, sample) : 0,
		.origin = axes & OP_AXIS(ORIGIN) ? op_origin_text(profile, sample) : NULL,
		.syscall = axes & OP_AXIS(SYSCALL) ? op_syscall_text(profile, sample) : NULL,
		.requester = axes & OP_AXIS(REQUESTER) ? op_requester_text(profile, sample) : NULL,
		.waker = axes & OP_AXIS(WAKER) ? op_waker_text(profile, sample) : NULL,
		.interval = axes & OP_AXIS(TIME) ? sample->interval : 0,
		.lock = lock ? lock->label : NULL,
		.object = object ? object->name : NULL,
	};
}

static void add_frame_to_key(struct op_profile *profile, unsigned int axes,
			     const struct op_sample_row *sample, u32 frame, struct op_key *key)
{
	struct op_site *site = op_frame_site(profile, frame);
	u32 image = profile->functions.items[site->function].symbol.image;

	if (axes & (OP_AXIS(IMAGE) | OP_AXIS(SYMBOL) | OP_AXIS(LINE)))
		key->image = image;
	if (axes & (OP_AXIS(SYMBOL) | OP_AXIS(LINE)))
		key->function = site->function;
	if (axes & OP_AXIS(OWNER))
		key->owner = op_profile_owner(profile, sample, image);
	if (axes & OP_AXIS(ADDRESS))
		key->address = site->address;
	if (axes & OP_AXIS(LINE)) {
		key->file = op_site_source(profile, site).file;
		key->line = site->source.line;
	}
	if (axes & OP_AXIS(CALLER)) {
		frame = op_frame_caller(profile, frame);
		key->caller = op_frame_site(profile, frame)->function;
		if (axes & OP_AXIS(OWNER))
			key->caller_owner = op_profile_owner(
				profile, sample, op_frame_function(profile, frame)->symbol.image);
	}
}

void op_key_of(struct op_profile *profile, unsigned int axes, const struct op_sample_row *sample,
	       struct op_key *key)
{
	key_of_sample(profile, axes, sample, key);
	add_frame_to_key(profile, axes, sample, sample->frame, key);
}

static int compare_columns(const void *left, const void *right, void *context _unused_)
{
	const struct op_key *a = left, *b = right;
	int order = COMPARE(a->event, b->event) ?: COMPARE(a->tgid, b->tgid);

	return order ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->cpu, b->cpu);
}

static bool find_columns(struct op_tally *tally, struct op_table *index)
{
	struct op_column column = {};
	const struct op_sample_row *last = NULL;
	u32 number = 0;

	op_array_for_each(sample, &tally->profile->selection.samples) {
		if (!are_alike(tally->column_axes, last, sample)) {
			const struct column_entry *entry;

			key_of_sample(tally->profile, tally->column_axes, sample, &column.key);
			entry = op_table_get(index, &column.key);
			if (!entry ||
			    (index->count > tally->columns.count &&
			     !op_array_push(&tally->columns, column)))
				return false;
			number = op_table_number(index, entry);
		}
		tally->columns.items[number].samples += op_sample_weight(sample);
		last = sample;
	}
	op_array_sort(&tally->columns, compare_columns, NULL);
	for (u32 i = 0; i < tally->columns.count; i++)
		((struct column_entry *)op_table_find(index, &tally->columns.items[i].key))->index =
			i;
	return tally->columns.count || op_array_push(&tally->columns, column);
}

static void find_differing_axes(struct op_tally *tally)
{
	static const enum op_axis axes[] = { OP_BY_EVENT, OP_BY_CPU, OP_BY_TID, OP_BY_TGID };

	op_array_for_each(column, &tally->columns) {
		for (size_t i = 0; i < ARRAY_SIZE(axes); i++) {
			if (op_key_class(&column->key, axes[i]) !=
			    op_key_class(&tally->columns.items[0].key, axes[i]))
				tally->differing_axes |= 1U << axes[i];
		}
	}
}

static struct op_cell *get_cell(struct op_tally *tally, struct op_row *row, u32 column)
{
	struct op_cell wanted = { .key.column = column };

	if (!row->nr_cells) {
		row->nr_cells = 1;
		row->earliest.key.row = op_table_number(&tally->table, row);
		row->earliest.key.column = column;
	}
	if (row->earliest.key.column == column)
		return &row->earliest;
	row->nr_cells = 2; /* at least; link_cells() counts them */
	wanted.key.row = row->earliest.key.row;
	return op_table_get(&tally->cells, &wanted.key);
}

static int compare_cells(const void *left, const void *right)
{
	const struct op_cell *a = left, *b = right;

	return COMPARE(a->key.row, b->key.row) ?: COMPARE(a->key.column, b->key.column);
}

/* Points each row at its cells. Sorting them ends the use of their table as one. */
static bool link_cells(struct op_tally *tally)
{
	for (u32 i = 0; i < tally->table.count; i++) {
		struct op_row *row = op_table_at(&tally->table, i);
		struct op_cell *moved;

		row->cells = &row->earliest;
		if (row->nr_cells == 1)
			continue;
		moved = op_table_get(&tally->cells, &row->earliest.key);
		if (!moved)
			return false;
		*moved = row->earliest;
		row->nr_cells = 0;
	}
	if (tally->cells.count)
		qsort(tally->cells.entries, tally->cells.count, sizeof(struct op_cell),
		      compare_cells);
	for (u32 i = 0; i < tally->cells.count; i++) {
		const struct op_cell *cell = op_table_at(&tally->cells, i);
		struct op_row *row = op_table_at(&tally->table, cell->key.row);

		if (!row->nr_cells++)
			row->cells = cell;
	}
	return true;
}

const struct op_cell *op_row_cell(const struct op_row *row, size_t column)
{
	static const struct op_cell empty;
	const struct op_cell wanted = { .key = { row->cells[0].key.row, (u32)column } };

	if (column <= row->cells[0].key.column)
		return column == row->cells[0].key.column ? row->cells : &empty;
	return bsearch(&wanted, row->cells, row->nr_cells, sizeof(wanted), compare_cells) ?: &empty;
}

void op_row_add_to(const struct op_row *row, u64 *sums)
{
	for (size_t i = 0; i < row->nr_cells; i++)
		sums[row->cells[i].key.column] += row->cells[i].self;
}

static void turn_to_sample(struct filler *filler, const struct op_sample_row *sample)
{
	const struct op_tally *tally = filler->tally;
	struct op_key key;

	if (!are_alike(tally->column_axes, filler->last, sample)) {
		key_of_sample(tally->profile, tally->column_axes, sample, &key);
		filler->column = op_table_find(&filler->columns, &key);
	}
	if (!are_alike(tally->row_axes, filler->last, sample))
		key_of_sample(tally->profile, tally->row_axes, sample, &filler->key);
	filler->last = sample;
	filler->stamp++;
}

/* Returns the row of the filler's key, or NULL without memory. */
static struct op_row *get_row(struct filler *filler)
{
	const struct op_key *key = &filler->key;
	u32 *hint = &filler->hints[(key->function ?: key->image) % NR_HINTS];
	struct op_table *table = &filler->tally->table;
	struct op_row *row;

	if (table->count && !memcmp(op_table_at(table, *hint), key, sizeof(*key)))
		return op_table_at(table, *hint);
	row = op_table_get(table, key);
	if (row)
		*hint = op_table_number(table, row);
	return row;
}

static bool add_sample(struct filler *filler, const struct op_sample_row *sample, bool is_arc)
{
	struct op_tally *tally = filler->tally;
	struct op_profile *profile = tally->profile;
	bool by_call = tally->row_axes & OP_AXIS(CALLER);

	turn_to_sample(filler, sample);
	op_for_each_frame(frame, profile, sample) {
		struct op_cell *cell;
		struct op_row *row;

		if (!filler->column || (by_call && op_frame_caller(profile, frame) == OP_NONE))
			break;
		if (tally->children && !by_call && op_frame_function(profile, frame)->is_hidden)
			continue;
		add_frame_to_key(profile, tally->row_axes, sample, frame, &filler->key);
		row = get_row(filler);
		cell = row ? get_cell(tally, row, filler->column->index) : NULL;
		if (!cell)
			return false;
		row->site = profile->frames.items[frame].site;
		/* Recursion counts once for a function, and each time for a call. */
		if (row->last_sample != filler->stamp || by_call) {
			cell->total += op_sample_weight(sample);
			cell->total_count += sample->count;
		}
		if (frame == sample->frame && !is_arc) {
			cell->self += op_sample_weight(sample);
			cell->self_count += sample->count;
		}
		row->last_sample = filler->stamp;
		if (!tally->children)
			break;
	}
	return true;
}

static int compare_text(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

/* The first column in which the rows differ decides, and more samples come first. */
static int compare_samples(const struct op_row *a, const struct op_row *b)
{
	static const struct op_cell empty;
	int order = 0;

	for (size_t i = 0, j = 0; !order && (i < a->nr_cells || j < b->nr_cells);) {
		u32 next_of_a = i < a->nr_cells ? a->cells[i].key.column : OP_NONE,
		    next_of_b = j < b->nr_cells ? b->cells[j].key.column : OP_NONE;
		const struct op_cell *of_a = next_of_a <= next_of_b ? &a->cells[i++] : &empty,
				     *of_b = next_of_b <= next_of_a ? &b->cells[j++] : &empty;

		order = COMPARE(of_b->total, of_a->total) ?: COMPARE(of_b->self, of_a->self);
	}
	return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct op_row *a = *(struct op_row *const *)left, *b = *(struct op_row *const *)right;
	const struct op_tally *tally = context;
	const struct op_profile *profile = tally->profile;
	int order =
		COMPARE(a->key.interval, b->key.interval) ?: COMPARE(a->key.event, b->key.event);

	order = order ?: compare_samples(a, b);
	if (order)
		return order;
	return compare_text(profile->images.items[a->key.image].long_name, profile->images.items[b->key.image].long_name) ?:
	       compare_text(profile->images.items[a->key.owner].long_name, profile->images.items[b->key.owner].long_name) ?:
	       compare_text(profile->functions.items[a->key.function].name, profile->functions.items[b->key.function].name) ?:
	       compare_text(a->key.file, b->key.file) ?: COMPARE(a->key.line, b->key.line) ?: compare_text(a->key.command, b->key.command) ?:
	       compare_columns(&a->key, &b->key, NULL) ?: COMPARE(a, b);
}

static bool add_samples(struct filler *filler, const op_sample_rows *rows, bool are_arcs)
{
	op_array_for_each(sample, rows) {
		op_prefetch_sites(filler->tally->profile, rows, sample);
		if (!add_sample(filler, sample, are_arcs))
			return false;
	}
	return true;
}

struct op_error *op_tally_fill(struct op_tally *tally)
{
	struct filler filler = { .tally = tally, .columns = OP_TABLE(struct column_entry) };
	const struct op_selection *selection = &tally->profile->selection;
	bool whole = find_columns(tally, &filler.columns);

	tally->table = OP_TABLE(struct op_row);
	tally->cells = OP_TABLE(struct op_cell);
	find_differing_axes(tally);
	whole = whole && add_samples(&filler, &selection->samples, false) &&
		(!tally->with_arcs || add_samples(&filler, &selection->arcs, true)) &&
		link_cells(tally);
	op_table_clear(&filler.columns);
	for (u32 i = 0; whole && i < tally->table.count; i++)
		whole = op_array_push(&tally->rows, op_table_at(&tally->table, i));
	op_progress_clear();
	if (!whole)
		return op_error_no_memory();
	op_array_sort(&tally->rows, compare_rows, tally);
	return NULL;
}

void op_tally_deinit(struct op_tally *tally)
{
	op_table_clear(&tally->table);
	op_table_clear(&tally->cells);
	free(tally->columns.items);
	free(tally->rows.items);
}

static u64 group_of(const struct op_tally *tally, const struct op_row *row)
{
	if (tally->grouping == OP_GROUP_CALLER)
		return (u64)row->key.caller << 32 | row->key.caller_owner;
	return (u64)row->key.function << 32 | row->key.owner;
}

static u64 thread_of(const struct op_key *key)
{
	return (u64)key->tgid << 32 | key->tid;
}

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct op_row *a = *(struct op_row *const *)left, *b = *(struct op_row *const *)right;
	const struct op_tally *tally = context;
	int order = COMPARE(group_of(tally, a), group_of(tally, b));

	if (tally->grouping == OP_GROUP_OWNER)
		return order ?: compare_rows(left, right, context);
	order = order ?: COMPARE(thread_of(&a->key), thread_of(&b->key));
	order = order ?: COMPARE(a->key.address, b->key.address);
	return order							    ?:
		COMPARE(op_row_cell(b, 0)->total, op_row_cell(a, 0)->total) ?:
									      COMPARE(a, b);
}

void op_tally_group(struct op_tally *tally, enum op_grouping grouping)
{
	tally->grouping = grouping;
	op_array_sort(&tally->rows, compare_groups, tally);
}

/* The first row of this group and thread or, with @past, the first one after those. */
static struct op_row **find_edge(const struct op_tally *tally, u64 group, u64 thread, bool past)
{
	size_t low = 0, high = tally->rows.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct op_row *row = tally->rows.items[middle];
		int order = COMPARE(group_of(tally, row), group) ?:
			COMPARE(thread_of(&row->key), thread);

		if (order < 0 || (past && !order))
			low = middle + 1;
		else
			high = middle;
	}
	return low ? tally->rows.items + low : tally->rows.items;
}

struct op_group op_tally_find_group(const struct op_tally *tally, u32 function, u32 owner)
{
	u64 group = (u64)function << 32 | owner;

	return (struct op_group){ find_edge(tally, group, 0, false),
				  find_edge(tally, group, UINT64_MAX, true) };
}

struct op_group op_tally_find_thread(const struct op_tally *tally, const struct op_key *key)
{
	u64 group = (u64)key->function << 32 | key->owner;

	return (struct op_group){ find_edge(tally, group, thread_of(key), false),
				  find_edge(tally, group, thread_of(key), true) };
}

unsigned int op_tally_class_axes(const struct op_profile *profile)
{
	unsigned int axes = OP_AXIS(EVENT), merge = profile->query->merge;

	if ((profile->separate & OP_SEPARATE_CPU) && !(merge & OP_MERGE_CPU))
		axes |= OP_AXIS(CPU);
	if ((profile->separate & OP_SEPARATE_THREAD) && !(merge & OP_MERGE_TGID))
		axes |= OP_AXIS(TGID) | (merge & OP_MERGE_TID ? 0 : OP_AXIS(TID));
	return axes;
}

u32 op_key_class(const struct op_key *key, enum op_axis axis)
{
	return axis == OP_BY_EVENT ? key->event :
		axis == OP_BY_CPU  ? key->cpu :
		axis == OP_BY_TID  ? key->tid :
				     key->tgid;
}

bool op_tally_columns_differ(const struct op_tally *tally, enum op_axis axis)
{
	return tally->differing_axes & 1U << axis;
}

static const char *image_text(const struct op_profile *profile, u32 image, bool long_names)
{
	if (image == OP_NONE)
		return "[kernel thread]";
	return long_names ? profile->images.items[image].long_name :
			    profile->images.items[image].name;
}

static const char *key_text(struct op_profile *profile, const struct op_key *key, enum op_axis axis,
			    bool long_names)
{
	struct op_strings *strings = &profile->session.strings;

	switch (axis) {
	case OP_BY_IMAGE:
		return image_text(profile, key->image, long_names);
	case OP_BY_SYMBOL:
		return profile->functions.items[key->function].name;
	case OP_BY_LINE:
		return key->file ?
			op_strings_format(strings, "%s:%u",
					  long_names ? key->file : op_base_name(key->file),
					  key->line) :
			"(no location information)";
	case OP_BY_COMMAND:
		return key->command;
	case OP_BY_CGROUP:
		return key->cgroup[0] ? key->cgroup : OP_UNKNOWN_NAME;
	case OP_BY_ADDRESS:
		return op_strings_format(
			strings, "0x%" PRIx64,
			op_function_shown_address(profile, key->function, key->address));
	case OP_BY_STATE:
		return op_state_names[key->state];
	case OP_BY_ORIGIN:
		return key->origin;
	case OP_BY_SYSCALL:
		return key->syscall;
	case OP_BY_REQUESTER:
		return key->requester;
	case OP_BY_WAKER:
		return key->waker;
	case OP_BY_TIME:
		return op_strings_format(strings, "%.*f",
					 profile->timeline.interval % NSEC_PER_MSEC ? 6 : 3,
					 op_key_seconds(profile, key));
	case OP_BY_LOCK:
		return key->lock ?: "-";
	case OP_BY_CACHE:
	case OP_BY_FIELD:
		return key->object ?: "-";
	case OP_BY_APPLICATION:
		return image_text(profile, key->application, long_names);
	case OP_BY_CONTEXT:
		return op_strings_format(strings, "%s%s",
					 op_context_names[key->context & OP_CONTEXT_MASK],
					 key->context & OP_SAMPLE_IRQS_OFF ? ",irqs-off" : "");
	case OP_BY_EVENT:
		return profile->session.events.count ?
			profile->event_totals.items[key->event].label :
			"";
	default:
		return op_key_class(key, axis) == OP_NONE ?
			"all" :
			op_strings_format(strings, "%u", op_key_class(key, axis));
	}
}

const char *op_key_text(struct op_profile *profile, const struct op_key *key, enum op_axis axis,
			bool long_names)
{
	const char *text = key_text(profile, key, axis, long_names);

	profile->no_memory |= !text;
	return text ?: "";
}
