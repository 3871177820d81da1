// SPDX-License-Identifier: GPL-2.0-or-later
/* The events that the kernel's drivers of core PMUs list in sysfs. */
#include <glob.h>
#include <limits.h>
#include <linux/perf_event.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/sources.h"

static bool read_attribute(const char *pmu, const char *folder, const char *name, char *text,
			   size_t size)
{
	char path[PATH_MAX];

	text[0] = '\0';
	return snprintf(path, sizeof(path), "%s/%s%s", pmu, folder, name) < PATH_MAX &&
		op_read_line(path, text, size) > 0;
}

/* A format such as "config1:0-7,32-35" says where the bits of @value go, lowest first. */
static bool place_bits(struct op_event *event, char *format, u64 value)
{
	static const char *const fields[] = { "config", "config1", "config2" };
	int field = op_name_index(fields, ARRAY_SIZE(fields), strsep(&format, ":"));
	char *range;

	while (field >= 0 && (range = strsep(&format, ","))) {
		unsigned long bit = strtoul(range, &range, 10);
		unsigned long last = *range == '-' ? strtoul(range + 1, NULL, 10) : bit;

		for (; bit <= last && bit < 64; bit++, value >>= 1)
			event->config[field] |= (value & 1) << bit;
	}
	return field >= 0 && !value;
}

/* @terms is like "event=0x3c,umask=1,edge". */
static bool encode(struct op_event *event, const char *pmu, char *terms)
{
	char format[128], *term;

	memset(event->config, 0, sizeof(event->config));
	while ((term = strsep(&terms, ","))) {
		const char *key = strsep(&term, "=");
		u64 value = 1;

		if ((term && !op_parse_number(term, &value)) ||
		    !read_attribute(pmu, "format/", key, format, sizeof(format)) ||
		    !place_bits(event, format, value))
			return false;
		if (!strcmp(key, "event"))
			event->code = value;
	}
	return true;
}

/* Other PMUs than those of the cores cannot sample. */
static bool read_pmu(struct op_event *event, const char *pmu)
{
	char text[24];
	u64 type;

	if (!read_attribute(pmu, "", "cpus", event->cpus, sizeof(event->cpus)) &&
	    strcmp(op_base_name(pmu), "cpu") != 0)
		return false;
	if (!read_attribute(pmu, "", "type", text, sizeof(text)) || !op_parse_number(text, &type))
		return false;
	event->type = (u32)type;
	return true;
}

/* @path is ROOT/PMU/events/NAME. */
static bool read_event(struct op_event *event, const char *path, char pmu[PATH_MAX])
{
	const char *name = op_base_name(path);
	char text[256];

	snprintf(pmu, PATH_MAX, "%.*s", (int)(name - path - strlen("/events/")), path);
	return !strchr(name, '.') && read_pmu(event, pmu) &&
		read_attribute(pmu, "events/", name, text, sizeof(text)) &&
		encode(event, pmu, text);
}

static void list_paths(const char *root, const char *within_pmu, glob_t *paths)
{
	char pattern[PATH_MAX];

	snprintf(pattern, sizeof(pattern), "%s/*/%s", root, within_pmu);
	glob(pattern, 0, NULL, paths);
}

size_t op_sysfs_kinds_of_core(const char *root)
{
	_cleanup_(globfree) glob_t paths = {};

	list_paths(root, "cpus", &paths);
	return paths.gl_pathc;
}

/* One code may mean different things on two kinds of core, so PMU/rHEX/ says which is meant. */
static bool find_raw(struct op_event *event, const char *root, const char *name)
{
	char pmu_name[64], code[24], pmu[PATH_MAX];
	struct op_event found = *event;
	int length = 0;

	if (sscanf(name, "%63[^/]/%23[^/]/%n", pmu_name, code, &length) != 2 || !length ||
	    name[length] || !op_generic_event_find(&found, code) || found.type != PERF_TYPE_RAW)
		return false;
	snprintf(pmu, sizeof(pmu), "%s/%s", root, pmu_name);
	if (!read_pmu(&found, pmu))
		return false;
	*event = found;
	snprintf(event->name, sizeof(event->name), "%s", name);
	return true;
}

bool op_sysfs_event_find(struct op_event *event, const char *root, const char *name)
{
	_cleanup_(globfree) glob_t paths = {};
	char pmu[PATH_MAX], qualified[OP_EVENT_NAME_SIZE];

	list_paths(root, "events/*", &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		const char *short_name = op_base_name(paths.gl_pathv[i]);
		struct op_event found = *event;

		if (!strcasestr(name, short_name) || !read_event(&found, paths.gl_pathv[i], pmu))
			continue;
		snprintf(qualified, sizeof(qualified), "%.60s/%.60s/", op_base_name(pmu),
			 short_name);
		if (strcasecmp(name, short_name) != 0 && strcasecmp(name, qualified) != 0)
			continue;
		*event = found;
		snprintf(event->name, sizeof(event->name), "%s",
			 strchr(name, '/') ? qualified : short_name);
		return true;
	}
	return find_raw(event, root, name);
}

void op_sysfs_events_visit(const char *root, op_event_visitor *visit, void *context)
{
	_cleanup_(globfree) glob_t paths = {};
	char pmu[PATH_MAX], name[OP_EVENT_NAME_SIZE];

	list_paths(root, "events/*", &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct op_event event = {};

		if (!read_event(&event, paths.gl_pathv[i], pmu))
			continue;
		snprintf(name, sizeof(name), "%.60s/%.60s/", op_base_name(pmu),
			 op_base_name(paths.gl_pathv[i]));
		visit(context,
		      &(struct op_event_info){ .name = name,
					       .description = "Listed by the kernel",
					       .type = event.type,
					       .config = event.config[0] });
	}
}
