// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pprof's gzipped protocol buffer. Messages that follow each other merge into one, so each row is
 * written as a profile of its own. IDs count from 1 without a gap, as Parca demands.
 */
#include <ctype.h>
#include <math.h>
#include <zlib.h>

#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/names.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/event_classes.h"
#include "lib/profile/tally.h"
#include "lib/profile/wall_sample.h"
#include "lib/profile/warnings.h"
#include "lib/render/pprof.pb-c.h"
#include "lib/render/view.h"

#define GZIP_WINDOW (16 + MAX_WBITS)

#define OTHERS "[other]"

/* All samples that pprof could not tell apart. The key has the axes that become labels. */
struct stack {
	struct {
		struct op_key labels;
		u64 frame; /* OP_NONE for those that are beyond the limit */
	} key;
	u64 samples;
	double amount;
};

struct writer {
	ProtobufCBuffer buffer; /* first, as the library calls back with its address */
	z_stream gzip;
	struct op_profile *profile;
	const struct op_view *view;
	struct op_table strings; /* these four are keyed by what stands for an entry */
	struct op_table functions;
	struct op_table locations;
	struct op_table mappings;
	struct op_table stacks; /* of struct stack */
	OP_ARRAY(u32) events; /* the classes; each has two values, samples and amount */
	OP_ARRAY(u64) path; /* the IDs of one stack's locations */
	OP_ARRAY(s64) values;
};

static void compress_some(struct writer *writer, const u8 *bytes, size_t size, int flush)
{
	u8 block[4096];

	writer->gzip.next_in = (u8 *)bytes;
	writer->gzip.avail_in = (uInt)size;
	do {
		writer->gzip.next_out = block;
		writer->gzip.avail_out = sizeof(block);
		deflate(&writer->gzip, flush);
		fwrite(block, 1, sizeof(block) - writer->gzip.avail_out, writer->view->out);
	} while (!writer->gzip.avail_out);
}

static void append(ProtobufCBuffer *buffer, size_t size, const u8 *bytes)
{
	compress_some((struct writer *)buffer, bytes, size, Z_NO_FLUSH);
}

#define MESSAGE(name) .base = PROTOBUF_C_MESSAGE_INIT(&pprof__##name##__descriptor)
#define EMIT(writer, fields...)                                                       \
	pprof__profile__pack_to_buffer(&(Pprof__Profile){ MESSAGE(profile), fields }, \
				       &(writer)->buffer)
#define EMIT_ONE(writer, list, item) EMIT(writer, .n_##list = 1, .list = (typeof(item)[]){ item })

/* Returns whether @key is new. */
static bool number_of(struct writer *writer, struct op_table *table, const void *key, s64 *ret)
{
	u32 count = table->count;
	const void *entry = op_table_get(table, key);

	writer->profile->no_memory |= !entry;
	*ret = entry ? op_table_number(table, entry) : 0;
	return table->count != count;
}

static s64 string(struct writer *writer, const char *text)
{
	s64 number;

	text = op_strings_add(&writer->profile->session.strings, text ?: "");
	if (number_of(writer, &writer->strings, &text, &number)) {
		_cleanup_free_ char *escaped = text ? op_escape(text) : NULL;

		writer->profile->no_memory |= !escaped;
		EMIT_ONE(writer, strings, escaped);
	}
	return number;
}

static const char *axis_text(struct writer *writer, enum op_axis axis, struct op_key key)
{
	return op_key_text(writer->profile, &key, axis, false);
}

static char *type_name(struct writer *writer, u32 event)
{
	char *name = strdup(axis_text(writer, OP_BY_EVENT, (struct op_key){ .event = event }));

	for (char *at = name; writer->view->plain_types && at && *at; at++)
		*at = isalnum((u8)*at) ? *at : '_';
	return name;
}

/* pprof's tools know these names, and show the last type unless told otherwise. */
static void write_heap_types(struct writer *writer, const struct op_event_row *event)
{
	bool is_live = event->sees & OP_SEES_LIVE;
	Pprof__Type count = { MESSAGE(type),
			      string(writer, is_live ? "inuse_objects" : "alloc_objects"),
			      string(writer, "count") };
	Pprof__Type space = { MESSAGE(type),
			      string(writer, is_live ? "inuse_space" : "alloc_space"),
			      string(writer, "bytes") };
	Pprof__Type period = { MESSAGE(type), string(writer, "space"), space.unit };

	EMIT_ONE(writer, types, &count);
	EMIT_ONE(writer, types, &space);
	if (!is_live)
		EMIT(writer, .period_type = &period, .has_period = true, .period = event->period);
}

static void write_types(struct writer *writer, u32 event)
{
	bool is_time = writer->profile->session.events.items[event].unit == OP_UNIT_NANOSECONDS,
	     alone = writer->events.count == 1;
	_cleanup_free_ char *name = type_name(writer, event);
	_cleanup_free_ char *samples = op_format("%s_samples", name ?: "");
	Pprof__Type counts = { MESSAGE(type), string(writer, alone ? "samples" : samples),
			       string(writer, "count") };
	Pprof__Type amount = {
		MESSAGE(type),
		string(writer,
		       alone && is_time && !op_query_is_of_time(writer->profile->query) ? "cpu" :
											  name),
		string(writer, is_time ? "nanoseconds" : "count")
	};

	EMIT_ONE(writer, types, &counts);
	EMIT_ONE(writer, types, &amount);
	if (event == writer->events.items[0])
		EMIT(writer, .period_type = &amount, .has_period = true,
		     .period = MAX(writer->profile->session.events.items[event].period, 1));
}

/* A function has one file, so one with inlined lines of several becomes several. */
static s64 function_id(struct writer *writer, u32 number, const char *file)
{
	const struct op_function *function =
		number == OP_NONE ? NULL : &writer->profile->functions.items[number];
	const u64 key[] = { number, (uintptr_t)file };
	s64 id;

	if (number_of(writer, &writer->functions, key, &id)) {
		Pprof__Function message = {
			MESSAGE(function), id + 1,
			string(writer,
			       function ? op_function_label(writer->profile, function) : OTHERS),
			string(writer, function ? function->symbol.name : NULL),
			string(writer, file)
		};

		EMIT_ONE(writer, functions, &message);
	}
	return id + 1;
}

static s64 mapping_id(struct writer *writer, u64 number)
{
	const struct op_profile_image *image = &writer->profile->images.items[number];
	s64 id;

	if (number_of(writer, &writer->mappings, &number, &id)) {
		Pprof__Mapping mapping = { MESSAGE(mapping),
					   id + 1,
					   INT64_MAX,
					   string(writer, image->row.path),
					   string(writer, image->row.build_id),
					   true };

		EMIT_ONE(writer, mappings, &mapping);
	}
	return id + 1;
}

/* The site OP_NONE stands for the stacks beyond the limit. */
static u64 location_id(struct writer *writer, u64 number)
{
	struct op_profile *profile = writer->profile;
	struct op_site *site = number == OP_NONE ? NULL : &profile->sites.items[number];
	struct op_source_position source = {};
	Pprof__Location location;
	Pprof__Line line;
	s64 id;

	if (!number_of(writer, &writer->locations, &number, &id))
		return id + 1;
	if (site && writer->view->debug_info)
		source = op_site_source(profile, site);
	line = (Pprof__Line){ MESSAGE(line),
			      function_id(writer, site ? site->function : OP_NONE, source.file),
			      source.line };
	location = (Pprof__Location){
		MESSAGE(location), id + 1,
		site ? mapping_id(writer, profile->functions.items[site->function].symbol.image) :
		       0,
		site ? site->address : 0, &line
	};
	EMIT_ONE(writer, locations, &location);
	return id + 1;
}

static bool has_label(const struct writer *writer, const struct op_key *key, enum op_axis axis)
{
	switch (axis) {
	case OP_BY_COMMAND:
	case OP_BY_CONTEXT:
		return true;
	case OP_BY_CGROUP:
		return key->cgroup[0];
	case OP_BY_CPU:
		return key->cpu != OP_NONE;
	case OP_BY_STATE:
		return writer->profile->query->states;
	case OP_BY_CACHE:
	case OP_BY_FIELD:
		return key->object && !key->lock &&
			(axis == OP_BY_CACHE) == writer->profile->query->of_memory;
	case OP_BY_WAKER:
		return !key->lock && key->state >= OP_STATE_ASLEEP;
	default:
		return axis == OP_BY_LOCK && key->lock;
	}
}

static void write_stack(struct writer *writer, const struct stack *stack)
{
	struct op_profile *profile = writer->profile;
	Pprof__Label labels[OP_NR_PUBLIC_AXES], *given[OP_NR_PUBLIC_AXES];
	Pprof__Sample message = { MESSAGE(sample), .n_values = writer->values.count,
				  .values = writer->values.items, .labels = given };
	u32 frame = (u32)stack->key.frame;

	for (int axis = 0; frame != OP_NONE && axis < OP_NR_PUBLIC_AXES; axis++) {
		if (!has_label(writer, &stack->key.labels, axis))
			continue;
		labels[axis] = (Pprof__Label){ MESSAGE(label), string(writer, op_axis_names[axis]),
					       string(writer,
						      axis_text(writer, axis, stack->key.labels)) };
		given[message.n_labels++] = &labels[axis];
	}
	for (size_t i = 0; i < writer->events.count; i++) {
		bool is_its = writer->events.items[i] == stack->key.labels.event;

		message.values[2 * i] = is_its ? (s64)stack->samples : 0;
		message.values[2 * i + 1] = is_its ? llround(stack->amount) : 0;
	}
	writer->path.count = 0;
	if (frame == OP_NONE)
		profile->no_memory |= !op_array_push(&writer->path, location_id(writer, OP_NONE));
	for (; frame != OP_NONE; frame = op_frame_caller(profile, frame))
		profile->no_memory |= !op_array_push(
			&writer->path, location_id(writer, profile->frames.items[frame].site));
	message.n_locations = writer->path.count;
	message.locations = writer->path.items;
	EMIT_ONE(writer, samples, &message);
}

static bool add_up_stacks(struct writer *writer)
{
	const unsigned int axes = OP_AXIS(COMMAND) | OP_AXIS(CGROUP) | OP_AXIS(CONTEXT) |
		OP_AXIS(CPU) | OP_AXIS(STATE) | OP_AXIS(WAKER) | OP_AXIS(LOCK) | OP_AXIS(FIELD) |
		OP_AXIS(EVENT);
	struct op_profile *profile = writer->profile;

	op_array_for_each(sample, &profile->selection.samples) {
		struct stack *stack, wanted = { .key.frame = sample->frame };

		op_key_of(profile, axes, sample, &wanted.key.labels);
		stack = op_table_get(&writer->stacks, &wanted.key);
		if (!stack)
			return false;
		stack->samples += sample->count;
		stack->amount += (double)op_sample_weight(sample) *
			op_event_scale(profile, &profile->session.events.items[sample->event]);
	}
	return true;
}

static int largest_first(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?:
		COMPARE(b->amount, a->amount)  ?:
						 COMPARE(a->key.frame, b->key.frame);
}

/* Sorting the stacks ends the use of their table as one. Each event's total stays exact. */
static void write_stacks(struct writer *writer)
{
	struct stack *stacks = writer->stacks.entries;
	u64 count = writer->stacks.count, limit = writer->view->limit, kept = count;

	if (limit && count > limit) {
		kept = limit - MIN(writer->events.count, limit);
		qsort(stacks, count, sizeof(*stacks), largest_first);
	}
	for (u64 i = 0; i < kept; i++)
		write_stack(writer, &stacks[i]);
	op_array_for_each(event, &writer->events) {
		struct stack others = { .key = { .labels.event = *event, .frame = OP_NONE } };

		for (u64 i = kept; i < count; i++) {
			others.samples +=
				stacks[i].key.labels.event == *event ? stacks[i].samples : 0;
			others.amount +=
				stacks[i].key.labels.event == *event ? stacks[i].amount : 0;
		}
		if (others.samples)
			write_stack(writer, &others);
	}
}

static void write_all(struct writer *writer)
{
	struct op_profile *profile = writer->profile;

	string(writer, "");
	EMIT(writer, .has_time_ns = true,
	     .time_ns = (s64)((u64)profile->session.runs.items[0].started * NSEC_PER_SEC),
	     .has_duration_ns = true,
	     .duration_ns = llround(profile->overview.seconds * NSEC_PER_SEC));
	op_array_for_each(event, &writer->events) {
		if (profile->query->of_memory)
			write_heap_types(writer, &profile->session.events.items[*event]);
		else
			write_types(writer, *event);
	}
	write_stacks(writer);
	op_warnings_sum_up(profile);
	op_array_for_each(warning, &profile->warnings) {
		s64 text = string(writer, *warning);

		EMIT_ONE(writer, comments, text);
	}
	compress_some(writer, NULL, 0, Z_FINISH);
}

static bool is_written(const struct op_profile *profile, u32 event)
{
	const struct op_event_row *row = &profile->session.events.items[event];

	if (profile->event_classes.items[event] != event)
		return false;
	if (profile->query->of_memory)
		return row->sees & profile->query->memory_measures;
	if (profile->query->of_locks)
		return op_event_is_lock_side(row, profile->query->lock_sides);
	if (!profile->query->states)
		return !op_event_is_of_waits(row);
	return op_event_is_of_states(row) && !(row->sees & (OP_SEES_SOME_WAITS | OP_SEES_TOTALS));
}

struct op_error *op_render_pprof(struct op_profile *profile, const struct op_view *view)
{
	const struct op_table numbers = { .key_size = sizeof(u64), .entry_size = sizeof(u64) };
	struct writer writer = { .buffer.append = append,
				 .profile = profile,
				 .view = view,
				 .strings = numbers,
				 .locations = numbers,
				 .mappings = numbers,
				 .stacks = OP_TABLE(struct stack),
				 .functions = { .key_size = 2 * sizeof(u64),
						.entry_size = 2 * sizeof(u64) } };
	bool whole = true;

	if (isatty(fileno(view->out)))
		return op_error_hint(op_error_new("pprof's format is not for a terminal"),
				     "add -o profile.pb.gz");
	for (u32 i = 0; whole && i < profile->event_classes.count; i++)
		whole = !is_written(profile, i) ||
			(op_array_push(&writer.events, i) && op_array_extend(&writer.values, 2));
	whole = whole && add_up_stacks(&writer) &&
		deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			     Z_DEFAULT_STRATEGY) == Z_OK;
	if (whole)
		write_all(&writer);
	deflateEnd(&writer.gzip);
	op_table_clear(&writer.strings);
	op_table_clear(&writer.functions);
	op_table_clear(&writer.locations);
	op_table_clear(&writer.mappings);
	op_table_clear(&writer.stacks);
	free(writer.events.items);
	free(writer.path.items);
	free(writer.values.items);
	return whole ? NULL : op_error_no_memory();
}
