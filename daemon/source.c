// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/ioctl.h>

#include "daemon/locks.h"
#include "daemon/memory.h"
#include "daemon/samples.h"
#include "daemon/source.h"
#include "daemon/spans.h"
#include "lib/collect/spans.h"
#include "lib/collect/waits.h"
#include "lib/base/text.h"
#include "lib/driver/decoder.h"
#include "lib/driver/driver.h"
#include "lib/driver/pace.h"
#include "lib/events/event.h"

#define EARLY_BYTES (1 << 20)

static void update_figures(struct op_buffer_source *source)
{
	const struct op_status *now = &source->status, *then = &source->baseline;
	struct op_run *run = &source->recording->run;

	run->frequency = now->frequency;
	run->depth = now->depth;
	run->duration_ns = (s64)(now->enabled_ns - then->enabled_ns);
	run->cpu_ns = (s64)(now->cpu_ns - then->cpu_ns);
	run->busy_ns = MAX((s64)(source->busy_ns - source->busy_baseline), 0);
	run->absorbed_nmis = (s64)(now->absorbed_nmis - then->absorbed_nmis);
	run->nmi_clock = op_pace_clock_name(&source->pace);
	run->fallback_reason = source->pace.fallback_reason;
	run->uneven_ticks = (s64)op_pace_uneven_ticks(&source->pace, &source->pace_baseline);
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

/* Waits, locks and memory have stacks, whatever depth the samples have. */
static bool takes_stacks(const struct op_buffer_source *source)
{
	for (int i = OP_MAX_COUNTERS; i < OP_MAX_RECORDED_EVENTS; i++) {
		if (source->recording->events[i].name)
			return true;
	}
	return source->status.depth;
}

static struct op_error *read_status(struct op_buffer_source *source)
{
	if (ioctl(source->buffer, OP_IOC_STATUS, &source->status) < 0 ||
	    ioctl(source->buffer, OP_IOC_PACE, &source->pace) < 0 ||
	    (source->status.sampler == OP_SAMPLER_PMU &&
	     ioctl(source->buffer, OP_IOC_BUSY_TIME, &source->busy_ns) < 0))
		return op_error_hint(
			op_error_os(errno, "cannot ask the module for its status"),
			"if it is older than these programs, run 'opcontrol --deinit'");
	update_figures(source);
	if (source->unwinds_by_tables && takes_stacks(source))
		op_unwind_tables_turn_on(&source->user.tables);
	return NULL;
}

struct op_error *op_buffer_source_prepare(struct op_buffer_source *source)
{
	pid_t only_pid = (pid_t)source->recording->run.only_pid;
	struct op_error *err = read_status(source);

	/* While we wait for sandboxes, nobody would read the samples. */
	if (err || source->status.enabled)
		return err;
	err = op_unwind_tables_prepare(&source->user.tables, only_pid ?: (pid_t)source->launcher,
				       !only_pid);
	op_memory_prepare(source);
	return err;
}

void op_buffer_source_restart_figures(struct op_buffer_source *source)
{
	source->baseline = source->status;
	source->pace_baseline = source->pace;
	source->busy_baseline = source->busy_ns;
	update_figures(source);
}

static void on_malformed(void *context)
{
	struct op_buffer_source *source = context;

	op_recording_lose(source->recording, OP_LOSS_MALFORMED, 1);
}

static struct op_error *on_image(void *context, const struct op_image_record *record)
{
	return op_user_map_identify(&((struct op_buffer_source *)context)->user, record);
}

/* Times count from the run's first start, which may be long after the run was prepared. */
static struct op_error *note_start(struct op_buffer_source *source)
{
	struct op_recording *recording = source->recording;
	struct op_error *err;

	if (!recording->collector.keeps_times || recording->has_started)
		return NULL;
	err = read_status(source);
	if (!err &&
	    (source->status.enabled || (s64)source->pace.started > recording->collector.start_time))
		op_recording_start_clock(
			recording, MAX((s64)source->pace.started, recording->collector.start_time));
	return err;
}

static struct op_error *on_module(void *context)
{
	return op_kernel_watch_update(&((struct op_buffer_source *)context)->kernel);
}

static void on_loss(void *context, enum op_loss cause, u64 samples)
{
	op_recording_lose(((struct op_buffer_source *)context)->recording, cause, (s64)samples);
}

static struct op_error *read_words(struct op_buffer_source *source, size_t *count)
{
	static const struct op_decoder_handlers handlers = {
		.samples = op_take_sample_records,
		.wait = op_take_wait_record,
		.thread = op_take_thread_record,
		.lock = op_take_lock_record,
		.span = op_take_span_record,
		.calls = op_take_calls_record,
		.allocation = op_take_allocation_record,
		.free = op_take_free_record,
		.stall = op_take_stall_record,
		.image = on_image,
		.module = on_module,
		.loss = on_loss,
		.malformed = on_malformed,
	};
	struct op_error *err;
	ssize_t size =
		TEMP_FAILURE_RETRY(read(source->buffer, source->words, source->size * sizeof(u64)));

	if (size < 0)
		return op_error_os(errno, "cannot read " OP_MOUNT_POINT "/buffer");
	*count = size / sizeof(u64);
	op_dynamic_watch_update(&source->kernel.dynamic);
	err = note_start(source) ?: op_decode(source->words, *count, &handlers, source);
	return err ?: op_locks_settle(source, false) ?: op_memory_catch_up(source);
}

struct op_error *op_buffer_source_read(struct op_buffer_source *source)
{
	size_t count;

	/* In this order, a change after the read's wake-up was cleared wakes us again. */
	return read_words(source, &count) ?: read_status(source);
}

struct op_error *op_buffer_source_drain(struct op_buffer_source *source)
{
	/* A read that leaves room for the largest sample has emptied the rings. */
	size_t nearly_full = source->size - OP_MAX_SAMPLE_WORDS, count;
	/* Samples may come faster than we read them. */
	s64 budget = (s64)(source->status.ring_words + source->size);
	struct op_error *err = read_status(source);
	bool has_stopped = !source->status.enabled;
	s64 began = op_now();

	do {
		count = 0;
		err = err ?: read_words(source, &count);
		budget -= (s64)count;
	} while (!err && count > nearly_full && budget > 0);
	err = err ?: op_locks_settle(source, has_stopped);
	err = err ?: op_memory_conclude(source);
	err = err ?: read_status(source);
	if (source->status.enabled)
		source->recording->drained_at = began;
	return err;
}

struct op_error *op_buffer_source_fetch_calls(struct op_buffer_source *source)
{
	if (op_recording_keeps_calls(source->recording) &&
	    ioctl(source->buffer, OP_IOC_FLUSH_CALLS) < 0)
		return op_error_os(errno, "cannot ask the module for its counts of calls");
	return NULL;
}

static struct op_error *open_buffer(struct op_buffer_source *source)
{
	struct op_error *err;
	char text[32];

	if (op_driver_in_use())
		return op_driver_busy();
	err = op_driver_read("target_pid", text, sizeof(text));
	source->launcher = err || source->recording->run.only_pid ? 0 : strtoul(text, NULL, 10);
	err = err ?: op_driver_read("target_only", text, sizeof(text));
	source->sees_all_tasks = !err && text[0] == '0';
	err = err ?: op_driver_read("unwind_memory", text, sizeof(text));
	source->unwinds_by_tables = !err && text[0] != '0';
	err = err ?: op_driver_read("buffer_size", text, sizeof(text));
	err = err ?: op_driver_write_number("stream_version", OP_RECORDS_VERSION);
	if (err)
		return err;
	source->size = strtoul(text, NULL, 10);
	source->buffer = open(OP_MOUNT_POINT "/buffer", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (source->buffer < 0)
		return op_driver_explain(errno);
	source->words = calloc(source->size, sizeof(u64));
	if (!source->words)
		return op_error_no_memory();
	/* Like the memo, the start of this would otherwise fault in the run's first second. */
	explicit_bzero(source->words, MIN(source->size * sizeof(u64), EARLY_BYTES));
	return op_user_map_init(&source->user, source->buffer, source->recording) ?:
		read_status(source);
}

static void describe_event(struct op_event_row *event, enum op_sampler_id sampler)
{
	event->unit = sampler == OP_SAMPLER_PMU ? op_event_unit(event->name) : OP_UNIT_NANOSECONDS;
	event->sees = OP_SEES_IDLE | OP_SEES_INTERRUPTS | OP_SEES_STACKS;
	event->sees |= sampler == OP_SAMPLER_NMI_TIMER ?
		OP_SEES_IRQS_OFF :
		op_event_sight(event->unit, event->is_hardware);
}

/* Counters that were set up by hand have no name yet. */
static bool name_events(struct op_buffer_source *source, bool is_filtered)
{
	struct op_recording *recording = source->recording;

	for (int i = 0; i < OP_MAX_COUNTERS; i++) {
		struct op_event_row *event = &recording->events[i];

		if (!event->period) {
			event->name = NULL;
			continue;
		}
		if (source->status.frequency) {
			event->name = source->status.sampler == OP_SAMPLER_PMU ? "cycles" : "TIMER";
			event->count = 0;
		} else {
			event->name = event->name ?:
				op_strings_format(&recording->images.strings, "counter%d", i);
			event->count = event->period;
			if (!event->name)
				return false;
		}
		describe_event(event, source->status.sampler);
		if (source->sees_all_tasks && !is_filtered)
			event->sees |= OP_SEES_ALL_TASKS;
		event->sees |= source->unwinds_by_tables ? OP_SEES_ROOTS : 0;
		event->sees |= source->status.frequency && recording->looks_for_stalls ?
			OP_SEES_STALLS :
			0;
	}
	return true;
}

static struct op_error *read_place(int counter, const char *file, u64 *ret)
{
	char path[32], text[24];
	struct op_error *err;

	snprintf(path, sizeof(path), "events/%d/%s", counter, file);
	err = op_driver_read(path, text, sizeof(text));
	*ret = err ? 0 : strtoull(text, NULL, 10);
	return err;
}

static struct op_error *keep_fields(struct op_buffer_source *source,
				    const struct op_daemon_options *options)
{
	struct op_field_search names = { .field = options->field, .weight = options->weight };
	struct op_error *err = op_field_values_init(&source->fields, source->recording, &names) ?
		NULL :
		op_error_no_memory();

	for (int i = 0; !err && i < OP_MAX_COUNTERS && source->recording->events[i].name; i++) {
		err = options->field ? read_place(i, "field", &source->places[i].field) : NULL;
		if (!err && options->weight)
			err = read_place(i, "weight", &source->places[i].weight);
		op_field_values_describe(&source->fields, source->places[i],
					 &source->recording->events[i]);
	}
	return err;
}

struct op_error *op_buffer_source_open(struct op_buffer_source *source,
				       struct op_recording *recording,
				       const struct op_daemon_options *options)
{
	struct op_error *err;

	*source =
		(struct op_buffer_source){ .buffer = -1, .read_timer = -1, .recording = recording };
	err = open_buffer(source);
	if (!err && options->calls)
		err = op_call_probes_attach(&source->call_probes, source->buffer, options->calls,
					    &recording->images.strings);
	if (err)
		return err;
	recording->run.sampler = op_sampler_names[source->status.sampler % OP_NR_SAMPLERS];
	if (!name_events(source, options->image_filter))
		return op_error_no_memory();
	/* Wake-ups are followed by their times, and a crash dump is joined by them. */
	if (source->status.frequency && !op_recording_keeps_waits(recording) &&
	    !recording->run.keep_ns)
		op_collector_set_period(&recording->collector,
					NSEC_PER_SEC / source->status.frequency);
	err = op_kernel_watch_init(&source->kernel, source->buffer, recording,
				   source->status.kernel_address, options);
	/* Our own probes have some, and the search for those is not to fall into the run. */
	if (!err && op_recording_keeps_spans(recording))
		op_dynamic_watch_adopt_trampolines(&source->kernel.dynamic);
	return err ?: keep_fields(source, options) ?: op_locks_init(source);
}

void op_buffer_source_close(struct op_buffer_source *source)
{
	op_close_at(&source->buffer);
	op_locks_deinit(source);
	op_memory_deinit(source);
	op_field_values_deinit(&source->fields);
	op_kernel_watch_deinit(&source->kernel);
	op_cgroups_deinit(&source->cgroups);
	op_user_map_deinit(&source->user);
	free(source->words);
}
