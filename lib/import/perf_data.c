// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes the records of a perf.data the way of operf's, and hands the result to a session. */
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "lib/base/text.h"
#include "lib/import/formats.h"
#include "lib/import/perf_events.h"
#include "lib/import/perf_off_cpu.h"
#include "lib/import/perf_waits.h"
#include "lib/import/recorded_files.h"
#include "lib/import/recorded_kernel.h"
#include "lib/perf/translator.h"

/* What perf asks for on these two, which tells them apart even if the header is lost. */
#define X86_REGISTERS (1ULL << 7 | 1ULL << 8)
#define ARM64_REGISTERS (1ULL << 31 | 1ULL << 32)
#define ARM64_LINK_REGISTER (1ULL << 30)
/* Such samples were not lost, but turned down by a filter of the user's. */
#define LOST_TO_FILTER (1U << 15)

struct reader {
	struct op_perf_header header;
	struct op_perf_records records;
	struct op_recording recording;
	struct op_provenance provenance;
	struct op_recorded_files files;
	struct op_recorded_kernel kernel;
	struct op_perf_translator translator;
	struct op_perf_waits waits;
	struct op_event_row *rows; /* by counter */
	size_t nr_rows;
	u64 lost_by_count; /* as perf read it from the events at the end */
};

static void reader_destroy(struct reader **at)
{
	struct reader *reader = *at;

	if (!reader)
		return;
	op_recorded_kernel_deinit(&reader->kernel);
	op_perf_translator_deinit(&reader->translator);
	op_recorded_files_deinit(&reader->files);
	op_perf_records_deinit(&reader->records);
	op_perf_header_deinit(&reader->header);
	op_recording_deinit(&reader->recording);
	free(reader->rows);
	free(reader);
}

static void compare_with_this_machine(struct op_provenance *provenance)
{
	const struct op_perf_header *header = provenance->header;
	struct utsname names;
	struct sysinfo system;

	uname(&names);
	sysinfo(&system);
	provenance->is_this_machine =
		!strcmp(header->host, names.nodename) && !strcmp(header->release, names.release);
	provenance->is_other_machine = header->host[0] && !provenance->is_this_machine;
	provenance->is_this_boot = provenance->is_this_machine &&
		provenance->ended_ns / NSEC_PER_SEC >= time(NULL) - system.uptime;
}

static const struct op_perf_registers *choose_registers(const struct op_perf_header *header)
{
	op_array_for_each(event, &header->events) {
		u64 mask = event->attr.sample_regs_user;

		if ((event->attr.sample_type & PERF_SAMPLE_REGS_USER) &&
		    (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) &&
		    (mask & ARM64_LINK_REGISTER) && op_list_has("aarch64,arm64", header->machine))
			return &op_perf_arm64_registers;
		if (!(event->attr.sample_type & PERF_SAMPLE_STACK_USER))
			continue;
		if ((mask & ARM64_REGISTERS) == ARM64_REGISTERS &&
		    op_list_has(",aarch64,arm64", header->machine))
			return &op_perf_arm64_registers;
		if ((mask & X86_REGISTERS) == X86_REGISTERS &&
		    op_list_has(",x86_64,i686", header->machine))
			return &op_perf_x86_64_registers;
	}
	return NULL;
}

static struct op_error *describe_events(struct reader *reader, struct op_field_search search)
{
	struct op_perf_translator *translator = &reader->translator;
	const struct op_perf_header *header = &reader->header;
	size_t id_offset = op_perf_sample_id_offset(header->events.items->attr.sample_type);

	reader->nr_rows =
		MAX(op_counter_of_event((u32)header->events.count), OP_MAX_RECORDED_EVENTS);
	reader->rows = calloc(reader->nr_rows, sizeof(*reader->rows));
	if (!reader->rows ||
	    !op_field_values_init(&translator->fields, &reader->recording, &search))
		return op_error_no_memory();
	translator->misses_execs = true;
	for (u32 i = 0; i < header->events.count; i++) {
		const struct op_recorded_event *event = &header->events.items[i];
		_cleanup_free_ char *format = op_perf_header_format(header, &event->attr);
		struct op_perf_event described = { .attr = event->role == OP_ROLE_OFF_CPU ?
							   op_off_cpu_plain_attr(event->attr) :
							   event->attr,
						   .row = &reader->rows[op_counter_of_event(i)],
						   .records_per_sample = 1,
						   .places = op_field_search_in(&search, format) };

		if (header->events.count > 1 &&
		    (!id_offset || op_perf_sample_id_offset(event->attr.sample_type) != id_offset))
			return op_perf_damaged(header,
					       "the samples of its events cannot be told apart");
		if (!op_perf_event_describe(header, event, described.row) ||
		    !op_perf_translator_set_event(translator, op_counter_of_event(i), &described))
			return op_error_no_memory();
		if (translator->drops_chains)
			described.row->sees &= ~(OP_SEES_STACKS | OP_SEES_ROOTS);
		translator->misses_execs &= !event->attr.comm_exec;
		translator->all_are_targets |= event->attr.enable_on_exec && event->samples;
	}
	for (u32 i = 0; i < header->ids.count; i++) {
		const struct op_recorded_id *id = op_table_at(&header->ids, i);

		if (!op_perf_translator_add_id(translator, id->key, op_counter_of_event(id->event),
					       0))
			return op_error_no_memory();
	}
	/* The only event has all the samples, whatever their IDs. */
	translator->id_offset = header->events.count > 1 ? id_offset : 0;
	return translator->id_offset || op_perf_translator_add_id(translator, 0, 0, 0) ?
		op_field_search_end(&search) :
		op_error_no_memory();
}

/* The kernel tells of samples that the hardware dropped. perf's own such records have no time. */
static void count_lost_samples(struct reader *reader, const struct perf_event_header *record,
			       u64 time)
{
	u64 lost = record->size >= 2 * sizeof(u64) ? op_word_at(record, sizeof(*record)) : 0;

	lost = record->misc & LOST_TO_FILTER ? 0 : MIN(lost, OP_PERF_MAX_LOST);
	if (time)
		op_recording_lose(&reader->recording, OP_LOSS_DROPPED, (s64)lost);
	else
		reader->lost_by_count += lost;
}

/* These changes are needed before the first sample, or are nothing that operf would meet. */
static struct op_error *look_ahead(struct reader *reader)
{
	bool whole = true;

	op_array_for_each(change, &reader->records.changes) {
		const struct perf_event_header *record =
			op_perf_records_get(&reader->records, change);

		if (!op_perf_change_is_whole(record))
			return op_perf_damaged(&reader->header, "a record is too short");
		if (record->type == OP_PERF_RECORD_CALLCHAIN_DEFERRED)
			whole &= op_perf_code_add_deferred(&reader->translator.code, record);
		else if (record->type == PERF_RECORD_LOST_SAMPLES)
			count_lost_samples(reader, record, change->time);
		else if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
			 (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
			whole &= op_recorded_kernel_add(&reader->kernel, record);
		else if (record->type == PERF_RECORD_MMAP2)
			whole &= op_recorded_files_look_ahead(&reader->files, record, change->time);
	}
	return whole ? op_recorded_kernel_finish(&reader->kernel) : op_error_no_memory();
}

static void describe_run(struct reader *reader)
{
	const struct op_perf_header *header = &reader->header;
	const struct op_perf_records *records = &reader->records;
	struct op_recording *recording = &reader->recording;
	struct op_run *run = &recording->run;

	run->command = header->command;
	run->host = header->host;
	run->kernel = header->release;
	run->machine = header->machine;
	run->cpu_model = header->cpu_model[0] ? header->cpu_model : header->machine;
	run->sampler = "perf record";
	run->duration_ns =
		records->last_time ? (s64)(records->last_time - records->first_time + 1) : 0;
	run->updated = MAX(reader->provenance.ended_ns, 0) / NSEC_PER_SEC;
	run->started = MAX(run->updated - run->duration_ns / NSEC_PER_SEC, 0);
	run->depth = op_perf_fields_of_any(header) & PERF_SAMPLE_CALLCHAIN ? OP_MAX_DEPTH : 0;
	run->finished = true;
	op_array_for_each(event, &header->events) {
		if (event->attr.freq && event->samples && !run->frequency)
			run->frequency = (s64)MIN(event->attr.sample_freq, INT32_MAX);
	}
	op_recording_start_clock(recording, (s64)records->first_time);
}

static void note_what_is_missing(struct reader *reader)
{
	u64 fields = op_perf_fields_of_any(&reader->header);
	const char *parts[3] = {}, *note;
	size_t count = 0;

	if (reader->records.has_trace || (fields & PERF_SAMPLE_AUX))
		parts[count++] = "its hardware trace (such as Intel PT)";
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		parts[count++] = "its branch records";
	if ((fields & PERF_SAMPLE_STACK_USER) && !choose_registers(&reader->header))
		parts[count++] = "its copies of stacks";
	note = op_strings_format(reader->header.strings,
				 "the samples are read, but not %s%s%s%s%s; perf shows those",
				 parts[0] ?: "", parts[1] ? " or " : "", parts[1] ?: "",
				 parts[2] ? " or " : "", parts[2] ?: "");
	if (count && note)
		op_recording_note(&reader->recording, note);
	if (reader->header.is_cut)
		op_recording_note(
			&reader->recording,
			"the recording is cut short, as perf was killed or the copy is incomplete; its last samples and some build IDs are missing");
}

static struct op_error *translate(struct reader *reader, const struct op_import *import)
{
	struct op_perf_translator *translator = &reader->translator;
	const struct op_perf_registers *registers =
		import->is_flat ? NULL : choose_registers(&reader->header);
	u64 common = op_perf_fields_of_all(&reader->header);
	unsigned int keep = (common & PERF_SAMPLE_TID ? OP_SEPARATE_THREAD : 0) |
		(common & PERF_SAMPLE_CPU ? OP_SEPARATE_CPU : 0);
	struct op_recording *recording = &reader->recording;
	struct op_error *err;

	if (!op_collector_init(&recording->collector, &recording->images,
			       import->is_flat ? 0 : keep))
		return op_error_no_memory();
	recording->collector.keeps_times =
		import->session->with_times && (common & PERF_SAMPLE_TIME);
	recording->collector.skips_names = !import->wants_names;
	describe_run(reader);
	op_recorded_files_init(&reader->files, &reader->provenance, registers);
	op_perf_translator_init(translator, recording, &reader->files.machine);
	translator->code.registers = registers;
	translator->drops_chains = import->is_flat;
	translator->ring_loss = OP_LOSS_PERF_RECORD;
	reader->kernel.provenance = &reader->provenance;
	reader->kernel.map = &translator->code.kernel;
	err = describe_events(reader, import->fields) ?: look_ahead(reader);
	if (err)
		return err;
	reader->waits.records = &reader->records;
	reader->waits.translator = translator;
	if (!op_perf_waits_replay(&reader->waits) || translator->no_memory)
		return op_error_no_memory();
	if (recording->unwritten_losses[OP_LOSS_MALFORMED])
		return op_perf_damaged(&reader->header,
				       "a sample is not as its event describes it");
	op_recording_lose(recording, OP_LOSS_MALFORMED, (s64)reader->records.strays);
	if (reader->lost_by_count > translator->lost)
		op_perf_translator_lose(translator, reader->lost_by_count - translator->lost);
	note_what_is_missing(reader);
	op_recorded_files_name_jits(&reader->files);
	op_processes_name_late_code(&translator->code.processes);
	for (u32 i = OP_MAX_COUNTERS; i < OP_MAX_RECORDED_EVENTS; i++)
		reader->rows[i] = recording->events[i];
	return NULL;
}

struct op_error *op_perf_data_read(const struct op_import *import, const char *file,
				   const struct op_input *input)
{
	_cleanup_(reader_destroy) struct reader *reader = calloc(1, sizeof(*reader));
	struct op_error *err;

	if (!reader)
		return op_error_no_memory();
	reader->records.header = &reader->header;
	reader->records.input = input;
	reader->records.follows_roles = !import->is_flat;
	err = op_perf_header_read(&reader->header, input, import->path, &reader->recording.images.strings) ?:
		op_perf_records_find(&reader->records, file);
	if (err)
		return err;
	if (!reader->header.events.count)
		return op_perf_damaged(&reader->header, "it does not describe its events");
	reader->provenance = (struct op_provenance){ .header = &reader->header,
						     .recording = &reader->recording,
						     .search = import->search,
						     .file = file,
						     .ended_ns = input->modified_ns,
						     .first_time = reader->records.first_time,
						     .last_time = reader->records.last_time,
						     .wants_names = import->wants_names };
	compare_with_this_machine(&reader->provenance);
	reader->recording.run.path = import->path;
	err = translate(reader, import);
	return err ?:
		     op_recording_build(&reader->recording, reader->rows, reader->nr_rows,
					import->session);
}
