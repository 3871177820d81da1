// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/tally.h"

const char *const op_axis_names[OP_NR_PUBLIC_AXES] = { "image",	  "symbol",	 "line",
						       "command", "application", "cpu",
						       "tid",	  "context",	 "event" };

struct column_entry {
	struct op_key key;
	u32 index;
};

static void key_of_sample(const struct op_profile *profile, unsigned int axes,
			  const struct op_sample_row *sample, struct op_key *key)
{
	const struct op_task_row *task = &profile->session.tasks.items[sample->task];

	*key = (struct op_key){
		.command = axes & OP_AXIS(COMMAND) ? task->command : NULL,
		.application = axes & OP_AXIS(APPLICATION) ? task->application : 0,
		.cpu = axes & OP_AXIS(CPU) ? sample->cpu : 0,
		.tid = axes & OP_AXIS(TID) ? task->tid : 0,
		.tgid = axes & OP_AXIS(TGID) ? task->tgid : 0,
		.context = axes & OP_AXIS(CONTEXT) ?
			sample->flags & (OP_CONTEXT_MASK | OP_SAMPLE_IRQS_OFF) :
			0,
		.event = axes & OP_AXIS(EVENT) ? profile->event_classes.items[sample->event] : 0,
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

static int compare_columns(const void *left, const void *right, void *context _unused_)
{
	const struct op_key *a = left, *b = right;
	int order = COMPARE(a->event, b->event) ?: COMPARE(a->tgid, b->tgid);

	return order ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->cpu, b->cpu);
}

static bool find_columns(struct op_tally *tally, struct op_table *index)
{
	struct op_column column = {};

	op_array_for_each(sample, &tally->profile->session.samples) {
		struct column_entry *entry;

		key_of_sample(tally->profile, tally->column_axes, sample, &column.key);
		entry = op_table_get(index, &column.key);
		if (!entry ||
		    (index->count > tally->columns.count &&
		     !op_array_push(&tally->columns, column)))
			return false;
		tally->columns.items[op_table_number(index, entry)].samples += sample->count;
	}
	op_array_sort(&tally->columns, compare_columns, NULL);
	for (u32 i = 0; i < tally->columns.count; i++)
		((struct column_entry *)op_table_find(index, &tally->columns.items[i].key))->index =
			i;
	return tally->columns.count || op_array_push(&tally->columns, column);
}

static bool add_sample(struct op_tally *tally, const struct op_table *columns,
		       const struct op_sample_row *sample, u32 stamp, bool is_arc)
{
	struct op_profile *profile = tally->profile;
	bool by_call = tally->row_axes & OP_AXIS(CALLER);
	const struct column_entry *column;
	struct op_key key;

	key_of_sample(profile, tally->column_axes, sample, &key);
	column = op_table_find(columns, &key);
	key_of_sample(profile, tally->row_axes, sample, &key);
	op_for_each_frame(frame, profile, sample) {
		struct op_row *row;

		if (!column || (by_call && op_frame_caller(profile, frame) == OP_NONE))
			break;
		add_frame_to_key(profile, tally->row_axes, sample, frame, &key);
		row = op_table_get(&tally->table, &key);
		if (!row)
			return false;
		row->site = profile->session.frames.items[frame].location;
		/* Recursion counts once for a function, and each time for a call. */
		if (row->last_sample != stamp || by_call)
			row->cells[column->index].total += sample->count;
		if (frame == sample->frame && !is_arc)
			row->cells[column->index].self += sample->count;
		row->last_sample = stamp;
		if (!tally->children)
			break;
	}
	return true;
}

static int compare_text(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct op_row *a = *(struct op_row *const *)left, *b = *(struct op_row *const *)right;
	const struct op_tally *tally = context;
	const struct op_profile *profile = tally->profile;

	for (size_t i = 0; i < tally->columns.count; i++) {
		int order = COMPARE(b->cells[i].total, a->cells[i].total) ?:
			COMPARE(b->cells[i].self, a->cells[i].self);

		if (order)
			return order;
	}
	return compare_text(profile->images.items[a->key.image].long_name, profile->images.items[b->key.image].long_name) ?:
	       compare_text(profile->images.items[a->key.owner].long_name, profile->images.items[b->key.owner].long_name) ?:
	       compare_text(profile->functions.items[a->key.function].name, profile->functions.items[b->key.function].name) ?:
	       compare_text(a->key.file, b->key.file) ?: COMPARE(a->key.line, b->key.line) ?: compare_text(a->key.command, b->key.command) ?:
	       compare_columns(&a->key, &b->key, NULL) ?: COMPARE(a, b);
}

struct op_error *op_tally_fill(struct op_tally *tally)
{
	_cleanup_table_ struct op_table columns = OP_TABLE(struct column_entry);
	const struct op_session *session = &tally->profile->session;
	bool whole = find_columns(tally, &columns);
	u32 stamp = 0;

	tally->table = OP_TABLE(struct op_row);
	tally->table.entry_size += tally->columns.count * sizeof(struct op_cell);
	op_array_for_each(sample, &session->samples)
		whole = whole && add_sample(tally, &columns, sample, ++stamp, false);
	for (size_t i = 0; tally->with_arcs && i < session->arcs.count; i++)
		whole = whole &&
			add_sample(tally, &columns, &session->arcs.items[i], ++stamp, true);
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
	free(tally->columns.items);
	free(tally->rows.items);
}

static u64 group_of(const struct op_tally *tally, const struct op_row *row)
{
	if (tally->grouping == OP_GROUP_CALLER)
		return (u64)row->key.caller << 32 | row->key.caller_owner;
	return (u64)row->key.function << 32 | row->key.owner;
}

static int compare_groups(const void *left, const void *right, void *tally)
{
	const struct op_row *a = *(struct op_row *const *)left, *b = *(struct op_row *const *)right;
	int order = COMPARE(group_of(tally, a), group_of(tally, b));

	order = order ?: COMPARE(a->key.address, b->key.address);
	return order ?: COMPARE(b->cells[0].total, a->cells[0].total) ?: COMPARE(a, b);
}

void op_tally_group(struct op_tally *tally, enum op_grouping grouping)
{
	tally->grouping = grouping;
	op_array_sort(&tally->rows, compare_groups, tally);
}

static struct op_row **first_from(const struct op_tally *tally, u64 group)
{
	size_t low = 0, high = tally->rows.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (group_of(tally, tally->rows.items[middle]) < group)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? tally->rows.items + low : tally->rows.items;
}

struct op_group op_tally_find_group(const struct op_tally *tally, u32 function, u32 owner)
{
	u64 group = (u64)function << 32 | owner;

	return (struct op_group){ first_from(tally, group), first_from(tally, group + 1) };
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
	op_array_for_each(column, &tally->columns) {
		if (op_key_class(&column->key, axis) !=
		    op_key_class(&tally->columns.items[0].key, axis))
			return true;
	}
	return false;
}

static const char *image_text(const struct op_profile *profile, u32 image, bool long_names)
{
	if (image == OP_NONE)
		return "[kernel thread]";
	return long_names ? profile->images.items[image].long_name :
			    profile->images.items[image].name;
}

static const char *event_text(struct op_profile *profile, const struct op_event_row *event)
{
	op_array_for_each(other, &profile->session.events) {
		if (other->name == event->name &&
		    (other->count != event->count || other->unit_mask != event->unit_mask))
			return op_strings_format(&profile->session.strings,
						 "%s:%" PRId64 ":%" PRId64, event->name,
						 event->count, event->unit_mask);
	}
	return event->name;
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
	case OP_BY_APPLICATION:
		return image_text(profile, key->application, long_names);
	case OP_BY_CONTEXT:
		return op_strings_format(strings, "%s%s",
					 op_context_names[key->context & OP_CONTEXT_MASK],
					 key->context & OP_SAMPLE_IRQS_OFF ? ",irqs-off" : "");
	case OP_BY_EVENT:
		return profile->session.events.count ?
			event_text(profile, &profile->session.events.items[key->event]) :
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
