// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/samples.h"
#include "daemon/spans.h"
#include "lib/collect/spans.h"
#include "lib/driver/syscall_names.h"

static const char *name_of_syscall(struct op_strings *strings, u32 number)
{
	bool is_32_bit = number >= OP_SPAN_SYSCALL32;
	const char *name = op_syscall_name(number % OP_MAX_SYSCALLS, is_32_bit);
	const char *suffix = is_32_bit ? ":32" : "";

	if (number % OP_MAX_SYSCALLS == OP_ODD_SYSCALL)
		name = "[invalid]";
	return name ? op_strings_format(strings, "%s%s", name, suffix) :
		      op_strings_format(strings, "syscall_%u%s", number % OP_MAX_SYSCALLS, suffix);
}

/* Gives @span its kind and its name. Returns false without memory. */
static bool name_span(struct op_buffer_source *source, u32 number, struct op_recorded_span *span)
{
	static const char *const deferred[] = { OP_DEFERRED_WORK, OP_DEFERRED_TIMER,
						OP_DEFERRED_BLOCK };
	struct op_strings *strings = &source->recording->images.strings;
	const char **name = &source->span_names[number];

	if (number < OP_SPAN_FUNCTION) {
		span->kind = op_strings_add(strings, OP_SYSCALL_KIND);
		*name = *name ?: name_of_syscall(strings, number);
	} else if (number < OP_NR_CALL_NUMBERS) {
		span->kind = op_strings_add(strings, OP_FUNCTION_KIND);
		*name = source->call_probes.names[number - OP_SPAN_FUNCTION] ?:
			op_strings_add(strings, "[unknown]");
	} else {
		span->kind = op_strings_add(strings, OP_DEFERRED_KIND);
		*name = *name ?: op_strings_add(strings, deferred[number - OP_SPAN_WORK]);
	}
	span->name = *name;
	return span->kind && span->name;
}

struct op_error *op_take_calls_record(void *context, const struct op_calls_record *record)
{
	struct op_buffer_source *source = context;
	struct op_recorded_span calls = {
		.outcome = record->outcome,
		.ns = record->ns,
		.owner = { .flags = record->flags,
			   .tid = OP_NONE,
			   .tgid = OP_NONE,
			   .comm = record->comm,
			   .cgroup = op_cgroups_find(&source->cgroups,
						     &source->recording->images.strings,
						     record->cgroup) },
	};

	if (!name_span(source, record->number, &calls) ||
	    !op_recording_add_call_counts(source->recording, &calls, record->count,
					  record->longest))
		return op_error_no_memory();
	return NULL;
}

struct op_error *op_take_span_record(void *context, const struct op_span_record *record,
				     const struct op_sample_record *owner,
				     const struct op_sample_record *requester)
{
	struct op_buffer_source *source = context;
	struct op_recorded_span span = { .outcome = record->outcome, .ns = record->ns };
	u32 pieces[OP_MAX_DEPTH + 1];
	char comm[OP_COMM_SIZE + 1] = "";
	struct op_actor cause;
	struct op_error *err = op_describe_actor(source, owner, false, pieces, &span.owner);

	span.owner.nr_pieces = 0;
	if (!err && requester)
		err = op_describe_actor(source, requester, false, pieces, &cause);
	if (err)
		return err;
	if (!name_span(source, record->number, &span) ||
	    !op_recording_add_span(source->recording, &span, MIN(owner->cpu, OP_MAX_SAMPLE_CPU),
				   (s64)owner->time, requester ? &cause : NULL))
		return op_error_no_memory();
	if (op_triggers_want(&source->triggers, OP_ON_CALL) && record->number < OP_NR_CALL_NUMBERS)
		op_triggers_note(
			&source->triggers,
			&(struct op_happening){ .kind = OP_ON_CALL,
						.start = (s64)(owner->time - span.ns),
						.ns = (s64)span.ns,
						.cpu = owner->cpu,
						.tid = owner->tid ? (s64)owner->tid : -1,
						.text = memcpy(comm, owner->comm, OP_COMM_SIZE),
						.subject = span.name });
	return NULL;
}
