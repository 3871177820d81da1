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

char *op_tracepoint_format(const char *name)
{
	const char *dir = events_dir(), *colon = strchr(name, ':');
	_cleanup_fclose_ FILE *file = NULL;
	char path[PATH_MAX], *format = NULL;

	if (!dir || !colon)
		return NULL;
	snprintf(path, sizeof(path), "%s/%.*s/%s/format", dir, (int)(colon - name), name,
		 colon + 1);
	file = fopen(path, "re");
	if (file && getdelim(&format, &(size_t){ 0 }, '\0', file) > 0)
		return format;
	free(format);
	return NULL;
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
