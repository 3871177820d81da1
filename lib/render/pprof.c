// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pprof's gzipped protocol buffer. Messages that follow each other merge into one, so each row is
 * written as a profile of its own, and nothing large is ever held.
 */
#include <math.h>
#include <zlib.h>

#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/names.h"
#include "lib/profile/overview.h"
#include "lib/profile/stacks.h"
#include "lib/profile/tally.h"
#include "lib/render/pprof.pb-c.h"
#include "lib/render/view.h"

#define GZIP_WINDOW (16 + MAX_WBITS)

struct writer {
	ProtobufCBuffer buffer; /* first, as the library calls back with its address */
	z_stream gzip;
	struct op_profile *profile;
	const struct op_view *view;
	struct op_table strings; /* both keyed by what stands for an entry; its number is its ID */
	struct op_table functions;
	OP_ARRAY(u32) events; /* the classes; each has two values, samples and amount */
	OP_ARRAY(u64) stack;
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

static void write_types(struct writer *writer, u32 event)
{
	bool is_time = op_event_is_time(&writer->profile->session.events.items[event]),
	     alone = writer->events.count == 1;
	const char *name = axis_text(writer, OP_BY_EVENT, (struct op_key){ .event = event });
	_cleanup_free_ char *samples = op_format("%s_samples", name);
	Pprof__Type counts = { MESSAGE(type), string(writer, alone ? "samples" : samples),
			       string(writer, "count") };
	Pprof__Type amount = { MESSAGE(type), string(writer, alone && is_time ? "cpu" : name),
			       string(writer, is_time ? "nanoseconds" : "count") };

	EMIT_ONE(writer, types, &counts);
	EMIT_ONE(writer, types, &amount);
	if (event == writer->events.items[0])
		EMIT(writer, .period_type = &amount, .has_period = true,
		     .period = MAX(writer->profile->session.events.items[event].period, 1));
}

/* A function has one file, so one with inlined lines of several becomes several. */
static s64 function_id(struct writer *writer, u32 number, const char *file)
{
	const struct op_function *function = &writer->profile->functions.items[number];
	const u64 key[] = { number, (uintptr_t)file };
	s64 id;

	if (number_of(writer, &writer->functions, key, &id)) {
		Pprof__Function message = {
			MESSAGE(function), id + 1,
			string(writer, op_function_label(writer->profile, function)),
			string(writer, function->symbol.name), string(writer, file)
		};

		EMIT_ONE(writer, functions, &message);
	}
	return id + 1;
}

static void write_location(struct writer *writer, u32 number)
{
	struct op_site *site = &writer->profile->sites.items[number];
	struct op_source source = writer->view->debug_info ? op_site_source(writer->profile, site) :
							     (struct op_source){};
	Pprof__Line line = { MESSAGE(line), function_id(writer, site->function, source.file),
			     source.line };
	Pprof__Location location = { MESSAGE(location), number + 1,
				     writer->profile->functions.items[site->function].symbol.image +
					     1,
				     site->address, &line };

	EMIT_ONE(writer, locations, &location);
}

static void write_mapping(struct writer *writer, u32 number)
{
	const struct op_profile_image *image = &writer->profile->images.items[number];
	Pprof__Mapping mapping = { MESSAGE(mapping),
				   number + 1,
				   INT64_MAX,
				   string(writer, image->row.path),
				   string(writer, image->row.build_id),
				   true };

	if (image->same_as == number)
		EMIT_ONE(writer, mappings, &mapping);
}

static Pprof__Label label(struct writer *writer, enum op_axis axis, struct op_key key)
{
	return (Pprof__Label){ MESSAGE(label), string(writer, op_axis_names[axis]),
			       string(writer, axis_text(writer, axis, key)) };
}

static void write_sample(struct writer *writer, const struct op_sample_row *sample)
{
	struct op_profile *profile = writer->profile;
	struct op_key key = { .command = profile->session.tasks.items[sample->task].command,
			      .cpu = sample->cpu,
			      .context = sample->flags };
	Pprof__Label labels[] = { label(writer, OP_BY_COMMAND, key),
				  label(writer, OP_BY_CONTEXT, key),
				  label(writer, OP_BY_CPU, key) };
	Pprof__Sample message = {
		MESSAGE(sample), .n_values = writer->values.count, .values = writer->values.items,
		.n_labels = ARRAY_SIZE(labels) - (sample->cpu == OP_NONE),
		.labels = (Pprof__Label *[]){ &labels[0], &labels[1], &labels[2] }
	};

	for (size_t i = 0; i < writer->events.count; i++) {
		u64 count = writer->events.items[i] == profile->event_classes.items[sample->event] ?
			sample->count :
			0;

		message.values[2 * i] = (s64)count;
		message.values[2 * i + 1] = llround(
			(double)count *
			op_event_weight(profile, &profile->session.events.items[sample->event]));
	}
	writer->stack.count = 0;
	op_for_each_frame(frame, profile, sample)
		profile->no_memory |= !op_array_push(
			&writer->stack, profile->session.frames.items[frame].location + 1);
	message.n_locations = writer->stack.count;
	message.locations = writer->stack.items;
	EMIT_ONE(writer, samples, &message);
}

static void write_all(struct writer *writer, const bool *used)
{
	struct op_profile *profile = writer->profile;

	string(writer, "");
	EMIT(writer, .has_time_ns = true,
	     .time_ns = (s64)((u64)profile->session.runs.items[0].started * NSEC_PER_SEC),
	     .has_duration_ns = true,
	     .duration_ns = llround(profile->overview.seconds * NSEC_PER_SEC));
	op_array_for_each(event, &writer->events)
		write_types(writer, *event);
	for (u32 i = 0; i < profile->images.count; i++)
		write_mapping(writer, i);
	for (u32 i = 0; i < profile->sites.count; i++) {
		if (used[i])
			write_location(writer, i);
	}
	op_array_for_each(sample, &profile->session.samples)
		write_sample(writer, sample);
	op_array_for_each(warning, &profile->warnings) {
		s64 text = string(writer, *warning);

		EMIT_ONE(writer, comments, text);
	}
	compress_some(writer, NULL, 0, Z_FINISH);
}

struct op_error *op_render_pprof(struct op_profile *profile, const struct op_view *view)
{
	struct writer writer = { .buffer.append = append,
				 .profile = profile,
				 .view = view,
				 .strings = { .key_size = sizeof(u64), .entry_size = sizeof(u64) },
				 .functions = { .key_size = 2 * sizeof(u64),
						.entry_size = 2 * sizeof(u64) } };
	_cleanup_free_ bool *used = op_stacks_used_sites(profile);
	bool whole = used != NULL;

	if (isatty(fileno(view->out)))
		return op_error_hint(op_error_new("pprof's format is not for a terminal"),
				     "add -o profile.pb.gz");
	for (u32 i = 0; whole && i < profile->event_classes.count; i++)
		whole = profile->event_classes.items[i] != i ||
			(op_array_push(&writer.events, i) && op_array_extend(&writer.values, 2));
	whole = whole &&
		deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
	if (whole)
		write_all(&writer, used);
	deflateEnd(&writer.gzip);
	op_table_clear(&writer.strings);
	op_table_clear(&writer.functions);
	free(writer.events.items);
	free(writer.stack.items);
	free(writer.values.items);
	return whole ? NULL : op_error_no_memory();
}
