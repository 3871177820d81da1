// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/ioctl.h>

#include "daemon/decoder.h"
#include "daemon/source.h"
#include "lib/base/text.h"
#include "lib/collect/repeats.h"
#include "lib/driver/driver.h"

/* A word in a ring becomes at most this many in the stream. */
#define MAX_GROWTH 5
/* For repeats.h, where a user address has its cookie. No cookie has this value. */
#define KERNEL_SPACE (OP_COOKIE_INVALID - 1)

static void update_figures(struct op_source *source)
{
	const struct op_status *now = &source->status, *then = &source->baseline;
	struct op_run *run = &source->recording->run;

	run->frequency = now->frequency;
	run->depth = now->depth;
	run->duration_ns = (s64)(now->enabled_ns - then->enabled_ns);
	run->cpu_ns = (s64)(now->cpu_ns - then->cpu_ns);
	run->absorbed_nmis = (s64)(now->absorbed_nmis - then->absorbed_nmis);
	for (int i = 0; i < OP_MAX_COUNTERS; i++) {
		const struct op_counter_status *counter = &now->counters[i],
					       *before = &then->counters[i];
		struct op_event_row *event = &source->recording->events[i];

		event->period = (s64)counter->period;
		event->interrupts = (s64)(counter->interrupts - before->interrupts);
		event->throttled_ns = (s64)(counter->throttled_ns - before->throttled_ns);
		event->starved_ns = (s64)(counter->starved_ns - before->starved_ns);
		event->unsupported_cpus = (s64)counter->unsupported_cpus;
		event->is_hardware = (s64)counter->is_hardware;
	}
}

static struct op_error *read_status(struct op_source *source)
{
	if (ioctl(source->buffer, OP_IOC_STATUS, &source->status) < 0)
		return op_error_os(errno, "cannot ask the module for its status");
	update_figures(source);
	return NULL;
}

void op_source_restart_figures(struct op_source *source)
{
	source->baseline = source->status;
	update_figures(source);
}

static void on_malformed(void *context)
{
	struct op_source *source = context;

	op_recording_lose(source->recording, OP_LOSS_MALFORMED, 1);
}

static struct op_error *resolve_frames(struct op_source *source, const struct op_raw_sample *raw)
{
	const struct op_raw_frame *frame = raw->frames, *end = frame + raw->nr_frames;
	struct op_frame *found = source->frames;
	/* A return address may be past the end of the function that made the call. */
	u64 back = 0;

	while (frame < end) {
		u64 cookie = frame->cookie;
		struct op_image *image;

		if (frame->in_kernel) {
			struct op_error *err = op_kernel_map_find(
				&source->kernel, frame++->address - back, &raw->task, found++);

			if (err)
				return err;
			back = 1;
			continue;
		}
		image = op_user_map_find(&source->user, cookie, raw->task.tgid);
		if (!image)
			return op_error_no_memory();
		do {
			*found++ = (struct op_frame){ image, frame++->address - back };
			back = 1;
		} while (frame < end && frame->cookie == cookie && !frame->in_kernel);
	}
	return NULL;
}

static _noinline_ bool describe_origin(struct op_source *source, const struct op_raw_sample *raw)
{
	struct op_sample *sample = &source->sample;

	sample->frames = NULL;
	if (raw->counter >= OP_MAX_COUNTERS || !source->recording->events[raw->counter].name)
		return false;
	*sample = (struct op_sample){
		.counter = (u32)raw->counter,
		.cpu = raw->task.cpu,
		.flags = raw->task.flags,
		.tid = raw->task.tid,
		.tgid = raw->task.tgid,
		.comm = raw->task.comm,
		.frames = source->frames,
	};
	if (raw->task.executable != OP_COOKIE_NONE)
		sample->application =
			op_user_map_find(&source->user, raw->task.executable, sample->tgid);
	return true;
}

static bool has_no_stack(const struct op_raw_sample *raw)
{
	return raw->nr_frames == 1 && !(raw->task.flags & OP_SAMPLE_CUT);
}

static u64 space_of(const struct op_raw_frame *frame)
{
	return frame->in_kernel ? KERNEL_SPACE : frame->cookie;
}

/* Modules and generated code come and go, and each process has its own anonymous memory. */
static bool keeps_its_meaning(const struct op_source *source, const struct op_raw_frame *frame)
{
	if (frame->in_kernel)
		return op_kernel_map_is_core(&source->kernel, frame->address);
	return frame->cookie != OP_COOKIE_NONE && frame->cookie != OP_COOKIE_VDSO32;
}

static _noinline_ struct op_error *add_sample(struct op_source *source,
					      const struct op_raw_sample *raw)
{
	struct op_collector *collector = &source->recording->collector;
	struct op_sample *sample = &source->sample;
	struct op_error *err;

	sample->like_the_last = raw->like_the_last && sample->frames;
	if (!sample->like_the_last && !describe_origin(source, raw)) {
		on_malformed(source);
		return NULL;
	}
	sample->nr_frames = raw->nr_frames;
	err = resolve_frames(source, raw);
	if (err)
		return err;
	if (!op_recording_add(source->recording, sample))
		return op_error_no_memory();
	if (has_no_stack(raw) && keeps_its_meaning(source, raw->frames))
		op_repeat_remember(collector, space_of(raw->frames), raw->frames->address);
	return op_collector_is_full(collector) ? op_recording_flush(source->recording) : NULL;
}

static struct op_error *on_sample(void *context, const struct op_raw_sample *raw)
{
	struct op_source *source = context;
	struct op_recording *recording = source->recording;

	if (!has_no_stack(raw) || !raw->like_the_last || !source->sample.frames ||
	    !op_repeat_count(&recording->collector, space_of(raw->frames), raw->frames->address))
		return add_sample(source, raw);
	recording->run.taken++;
	return NULL;
}

static struct op_error *on_image(void *context, u64 cookie)
{
	return op_user_map_identify(&((struct op_source *)context)->user, cookie);
}

static struct op_error *on_module(void *context)
{
	return op_kernel_map_update(&((struct op_source *)context)->kernel);
}

static void on_loss(void *context, enum op_loss cause, u64 samples)
{
	op_recording_lose(((struct op_source *)context)->recording, cause, (s64)samples);
}

static struct op_error *read_words(struct op_source *source, size_t *count)
{
	static const struct op_decoder_handlers handlers = { on_sample, on_image, on_module,
							     on_loss, on_malformed };
	ssize_t size =
		TEMP_FAILURE_RETRY(read(source->buffer, source->words, source->size * sizeof(u64)));

	if (size < 0)
		return op_error_os(errno, "cannot read " OP_MOUNT_POINT "/buffer");
	*count = size / sizeof(u64);
	op_dynamic_map_update(&source->kernel.dynamic);
	return op_decode(source->words, *count, &handlers, source);
}

struct op_error *op_source_read(struct op_source *source)
{
	size_t count;

	/* In this order, a change after the read's wake-up was cleared wakes us again. */
	return read_words(source, &count) ?: read_status(source);
}

struct op_error *op_source_drain(struct op_source *source)
{
	/* A read that leaves room for the largest sample has emptied the rings. */
	size_t nearly_full = source->size - OP_MAX_SAMPLE_WORDS, count;
	/* Samples may come faster than we read them. */
	s64 budget = (s64)(MAX_GROWTH * source->status.ring_words + source->size);
	struct op_error *err;

	do {
		count = 0;
		err = read_words(source, &count);
		budget -= (s64)count;
	} while (!err && count > nearly_full && budget > 0);
	return err ?: read_status(source);
}

static struct op_error *open_buffer(struct op_source *source)
{
	struct op_error *err;
	char text[32];

	if (op_driver_in_use())
		return op_driver_busy();
	err = op_driver_read("buffer_size", text, sizeof(text));
	err = err ?: op_driver_write_number("stream_version", OP_STREAM_VERSION);
	if (err)
		return err;
	source->size = strtoul(text, NULL, 10);
	source->buffer = open(OP_MOUNT_POINT "/buffer", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (source->buffer < 0)
		return op_driver_explain(errno);
	source->words = calloc(source->size, sizeof(u64));
	return source->words ? read_status(source) : op_error_no_memory();
}

/* Counters that were set up by hand have no name yet. */
static bool name_events(struct op_source *source)
{
	struct op_recording *recording = source->recording;

	for (int i = 0; i < OP_MAX_COUNTERS; i++) {
		struct op_event_row *event = &recording->events[i];

		if (!event->period) {
			event->name = NULL;
		} else if (source->status.frequency) {
			event->name = source->status.sampler == OP_SAMPLER_PMU ? "cycles" : "TIMER";
			event->count = 0;
		} else {
			event->name = event->name ?:
				op_strings_format(&recording->images.strings, "counter%d", i);
			event->count = event->period;
			if (!event->name)
				return false;
		}
	}
	return true;
}

struct op_error *op_source_open(struct op_source *source, struct op_recording *recording,
				const struct op_daemon_options *options)
{
	struct op_error *err;

	*source = (struct op_source){ .buffer = -1, .recording = recording };
	err = open_buffer(source);
	if (err)
		return err;
	recording->run.sampler = op_sampler_names[source->status.sampler % OP_NR_SAMPLERS];
	if (!name_events(source))
		return op_error_no_memory();
	op_user_map_init(&source->user, source->buffer, recording);
	return op_kernel_map_init(&source->kernel, source->buffer, recording,
				  source->status.kernel_address, options);
}

void op_source_close(struct op_source *source)
{
	op_close_at(&source->buffer);
	op_kernel_map_deinit(&source->kernel);
	op_user_map_deinit(&source->user);
	free(source->words);
}
