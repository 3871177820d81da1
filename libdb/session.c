// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "libdb/session.h"

const char *const op_context_names[OP_NR_CONTEXTS] = { "task", "softirq", "hardirq", "idle" };

const char *const op_image_kind_names[OP_NR_IMAGE_KINDS] = {
	[OP_IMAGE_KERNEL] = "kernel",
	[OP_IMAGE_MODULE] = "module",
	[OP_IMAGE_KERNEL_DYNAMIC] = "kernel-dynamic",
	[OP_IMAGE_FILE] = "file",
	[OP_IMAGE_VDSO] = "vdso",
	[OP_IMAGE_ANONYMOUS] = "anonymous",
	[OP_IMAGE_UNKNOWN] = "unknown",
	[OP_IMAGE_CUT] = "cut",
};

const char *const op_unit_names[OP_NR_UNITS] = { "events", "nanoseconds", "cycles", "ticks",
						 "bytes" };
const char *const op_memory_kind_names[OP_NR_MEMORY_KINDS] = {
	"slab", "pages", "vmalloc", "percpu", "reclaimable", "page-cache", "user", "unknown"
};
const char *const op_state_names[OP_NR_STATES] = { "running", "runnable", "asleep", "blocked" };

struct op_session_mark op_session_end(const struct op_session *session)
{
	return (struct op_session_mark){
		.run = session->runs.count,
		.note = session->notes.count,
		.image = session->images.count,
		.symbol = session->symbols.count,
		.location = session->locations.count,
		.task = session->tasks.count,
		.object = session->objects.count,
	};
}

bool op_session_add_file(struct op_session *session, const char *build_id, const void *bytes,
			 size_t size)
{
	struct op_file_row file = { op_strings_add(&session->strings, build_id), malloc(size + 1),
				    size };

	if (file.build_id && file.bytes && op_array_push(&session->files, file))
		return memcpy(file.bytes, bytes, size);
	free(file.bytes);
	return false;
}

void op_session_drop_samples(struct op_session *session)
{
	op_array_clear(&session->frames);
	op_array_clear(&session->details);
	op_array_clear(&session->samples);
	op_array_clear(&session->times);
	op_array_clear(&session->stalls);
	op_array_clear(&session->markers);
	op_array_clear(&session->arcs);
	op_array_for_each(file, &session->files)
		free(file->bytes);
	op_array_clear(&session->files);
}

void op_session_deinit(struct op_session *session)
{
	op_session_drop_samples(session);
	op_strings_deinit(&session->strings);
	free(session->runs.items);
	free(session->events.items);
	free(session->losses.items);
	free(session->notes.items);
	free(session->images.items);
	free(session->segments.items);
	free(session->symbols.items);
	free(session->locations.items);
	free(session->tasks.items);
	free(session->objects.items);
	*session = (struct op_session){};
}

bool op_is_stand_in(const char *name)
{
	const char *plus = name ? strrchr(name, '+') : NULL;

	return plus && op_starts_with(plus, OP_STAND_IN_MARK);
}

bool op_session_has_flight(const struct op_session *session)
{
	op_array_for_each(run, &session->runs) {
		if (run->keep_ns)
			return true;
	}
	return false;
}

bool op_session_sees(const struct op_session *session, unsigned int sees)
{
	op_array_for_each(event, &session->events) {
		if (event->sees & sees)
			return true;
	}
	return false;
}

bool op_session_has_marker(const struct op_session *session, const char *kind)
{
	op_array_for_each(marker, &session->markers) {
		if (!strcmp(marker->kind, kind))
			return true;
	}
	return false;
}

bool op_session_trigger(const struct op_session *session, struct op_marker_row *ret)
{
	const struct op_run *last =
		session->runs.count ? &session->runs.items[session->runs.count - 1] : NULL;

	op_array_for_each(marker, &session->markers) {
		*ret = *marker;
		if (op_marker_is_trigger(marker))
			return true;
	}
	if (!last || !last->keep_ns || last->finished || last->in_progress ||
	    op_session_has_marker(session, OP_MARKER_REST))
		return false;
	*ret = (struct op_marker_row){ .run = (u32)session->runs.count - 1,
				       .time_ns = MIN(last->duration_ns, OP_MAX_STALL_NS),
				       .kind = OP_MARKER_TRIGGER,
				       .rule = "the recording was cut off",
				       .cpu = -1,
				       .tid = -1,
				       .text = "" };
	return true;
}
