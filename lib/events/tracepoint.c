// SPDX-License-Identifier: GPL-2.0-or-later
/* Tracepoints, named SYSTEM:EVENT as in tracefs. */
#include <limits.h>
#include <linux/perf_event.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/sources.h"

static const char *events_dir(void)
{
	static const char *const places[] = { "/sys/kernel/tracing/events",
					      "/sys/kernel/debug/tracing/events" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (access(places[i], X_OK) == 0)
			return places[i];
	}
	return NULL;
}

bool op_tracepoints_visible(void)
{
	return events_dir();
}

bool op_tracepoint_find(struct op_event *event, const char *name)
{
	const char *dir = events_dir(), *colon = strchr(name, ':');
	char path[PATH_MAX], id[24];

	if (!dir || !colon || strchr(name, '/'))
		return false;
	snprintf(path, sizeof(path), "%s/%.*s/%s/id", dir, (int)(colon - name), name, colon + 1);
	if (op_read_line(path, id, sizeof(id)) <= 0 || !op_parse_number(id, &event->config[0]))
		return false;
	snprintf(event->name, sizeof(event->name), "%s", name);
	event->type = PERF_TYPE_TRACEPOINT;
	/* These are the kernel's only users of __perf_count(). */
	event->adds_amounts = op_starts_with(name, "sched:sched_stat_");
	event->code = event->config[0];
	return true;
}

bool op_tracepoint_format_field(const char *format, const char *field, u32 *ret)
{
	const char *found;
	char wanted[64];

	snprintf(wanted, sizeof(wanted), " %s;\toffset:", field);
	found = strstr(format, wanted);
	if (found)
		*ret = strtoul(found + strlen(wanted), NULL, 10);
	return found;
}

bool op_tracepoint_field(const char *name, const char *field, u32 *ret)
{
	const char *dir = events_dir(), *colon = strchr(name, ':');
	char path[PATH_MAX], format[4096] = "";

	if (!dir || !colon)
		return false;
	snprintf(path, sizeof(path), "%s/%.*s/%s/format", dir, (int)(colon - name), name,
		 colon + 1);
	op_read_file(path, format, sizeof(format));
	return op_tracepoint_format_field(format, field, ret);
}

void op_tracepoints_visit(op_event_visitor *visit, void *context)
{
	char name[OP_EVENT_NAME_SIZE], path[PATH_MAX];
	_cleanup_fclose_ FILE *list = NULL;
	const char *dir = events_dir();

	if (!dir)
		return;
	snprintf(path, sizeof(path), "%s/../available_events", dir);
	list = fopen(path, "re");
	while (list && fgets(name, sizeof(name), list)) {
		name[strcspn(name, "\n")] = '\0';
		visit(context,
		      &(struct op_event_info){ .name = name,
					       .description = "Tracepoint",
					       .type = PERF_TYPE_TRACEPOINT });
	}
}
