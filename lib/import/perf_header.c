// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/events/field.h"
#include "lib/import/perf_header.h"
#include "lib/perf/record.h"
#include "lib/symbols/elf_file.h"
#include "libdb/log_format.h"

#define PIPE_HEADER_SIZE 16
#define FEATURE_WORDS 4
#define SECTION_SIZE 16
#define BUILD_ID_BYTES 20 /* and then one for their count */
#define BUILD_ID_ROOM 24
#define BUILD_ID_HAS_SIZE (1U << 15)
#define UPDATE_OF_NAME 2
/* A command line is only there to be shown. */
#define MAX_ARGUMENTS 1000
/* Waits and locks need some counters too. */
#define MAX_EVENTS (OP_LOG_MAX_COUNTERS - 96)

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_MACHINE = 6,
	FEATURE_CPU_MODEL = 8,
	FEATURE_COMMAND = 11,
	FEATURE_EVENTS = 12,
	FEATURE_GROUPS = 17,
	FEATURE_DIRECTORY = 24,
};

enum own_record {
	RECORD_ATTR = OP_PERF_FIRST_OWN_RECORD,
	RECORD_EVENT_TYPE = 65,
	RECORD_BUILD_ID = 67,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_MORE_IDS = OP_SIMPLEPERF_FIRST_RECORD + 5,
};

struct known_build {
	const char *key; /* the path */
	const char *id;
};

struct op_error *op_perf_damaged(const struct op_perf_header *header, const char *how)
{
	return op_error_hint(op_error_new("%s is damaged: %s", header->path, how),
			     "copy it again as a binary file, or record again");
}

static const char *keep(struct op_perf_header *header, const char *text)
{
	text = text ? op_strings_add(header->strings, text) : NULL;
	header->no_memory |= !text;
	return text ?: "";
}

/* The text ends with its first zero, or else with the bytes. */
static const char *text_in(struct op_perf_header *header, struct op_cursor bytes)
{
	_cleanup_free_ char *text = strndup((const char *)bytes.at, op_cursor_left(&bytes));

	return keep(header, text);
}

static const char *take_text(struct op_perf_header *header, struct op_cursor *from)
{
	return text_in(header, op_cursor_take(from, op_cursor_number(from, sizeof(u32))));
}

static const char *take_command(struct op_perf_header *header, struct op_cursor *from)
{
	u64 count = op_cursor_number(from, sizeof(u32));
	const char *words[MAX_ARGUMENTS + 1] = {};
	_cleanup_free_ char *line = NULL;

	for (u64 i = 0; i < MIN(count, MAX_ARGUMENTS) && op_cursor_left(from); i++)
		words[i] = take_text(header, from);
	line = op_shell_quote((char *const *)words);
	return keep(header, line);
}

struct op_recorded_event *op_perf_header_event(const struct op_perf_header *header, u64 id)
{
	struct op_recorded_id wanted = { .key = id },
			      *found = op_table_look_up(&header->ids, &wanted);

	return found ? &header->events.items[found->event] : NULL;
}

/* An older perf wrote fewer fields, and a newer one more. */
static struct op_error *add_event(struct op_perf_header *header, struct op_cursor attr,
				  struct op_cursor ids)
{
	struct op_recorded_event *event;

	if (op_cursor_left(&attr) < PERF_ATTR_SIZE_VER0 || ids.has_overrun)
		return op_perf_damaged(header, "the description of an event is incomplete");
	if (header->events.count == MAX_EVENTS)
		return op_error_hint(
			op_error_new("%s has more than %d events", header->path, MAX_EVENTS),
			"record fewer at once");
	event = op_array_add(&header->events);
	if (!event)
		return op_error_no_memory();
	memcpy(&event->attr, attr.at, MIN(op_cursor_left(&attr), sizeof(event->attr)));
	while (op_cursor_left(&ids) >= sizeof(u64)) {
		struct op_recorded_id *id =
			op_table_get(&header->ids, &(u64){ op_cursor_number(&ids, sizeof(u64)) });

		if (!id)
			return op_error_no_memory();
		id->event = (u32)header->events.count - 1;
	}
	return NULL;
}

static void name_events(struct op_perf_header *header, struct op_cursor list)
{
	u64 count = op_cursor_number(&list, sizeof(u32));
	u64 attr_size = op_cursor_number(&list, sizeof(u32));

	for (u64 i = 0; i < MIN(count, header->events.count); i++) {
		struct op_recorded_event *event;
		struct op_cursor ids;
		const char *name;
		u64 nr_ids;

		op_cursor_take(&list, attr_size);
		nr_ids = op_cursor_number(&list, sizeof(u32));
		name = take_text(header, &list);
		ids = op_cursor_take(&list, nr_ids * sizeof(u64));
		event = op_perf_header_event(header, op_cursor_number(&ids, sizeof(u64)));
		if (name[0])
			(event ?: &header->events.items[i])->name = name;
	}
}

/* Before Linux 5.10, perf filled a shorter build ID up with zeros. */
static size_t length_of_build_id(const u8 *bytes, u16 misc)
{
	static const u8 zeros[4];
	size_t length = BUILD_ID_BYTES;

	if (misc & BUILD_ID_HAS_SIZE)
		return MIN(bytes[BUILD_ID_BYTES], length);
	while (length && !memcmp(bytes + length - sizeof(zeros), zeros, sizeof(zeros)))
		length -= sizeof(zeros);
	return length;
}

static void add_build_id(struct op_perf_header *header, u16 misc, struct op_cursor body)
{
	u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct known_build *known;
	struct op_build_id id;
	struct op_cursor bytes;
	const char *path;

	op_cursor_take(&body, sizeof(pid_t));
	bytes = op_cursor_take(&body, BUILD_ID_ROOM);
	if (bytes.has_overrun || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
		return;
	op_build_id_set(&id, bytes.at, length_of_build_id(bytes.at, misc));
	path = text_in(header, body);
	known = op_table_get(&header->build_ids, &path);
	header->no_memory |= !known;
	if (!known)
		return;
	known->id = keep(header, id.hex);
	/* Where perf has found the kernel's file, it gives that name. */
	if (mode == PERF_RECORD_MISC_KERNEL &&
	    (op_starts_with(path, "[kernel.kallsyms]") || strstr(op_base_name(path), "vmlinux")))
		header->kernel_build_id = known->id;
}

const char *op_perf_header_build_id(const struct op_perf_header *header, const char *path)
{
	const char *key = op_strings_add(header->strings, path);
	const struct known_build *known = op_table_find(&header->build_ids, &key);

	return known ? known->id : "";
}

static void add_build_ids(struct op_perf_header *header, struct op_cursor list)
{
	struct perf_event_header record;

	while (op_cursor_left(&list) >= sizeof(record)) {
		memcpy(&record, op_cursor_take(&list, sizeof(record)).at, sizeof(record));
		add_build_id(header, record.misc,
			     op_cursor_take(&list, record.size - sizeof(record)));
	}
}

static void take_feature(struct op_perf_header *header, u64 feature, struct op_cursor body)
{
	switch (feature) {
	case FEATURE_BUILD_IDS:
		add_build_ids(header, body);
		break;
	case FEATURE_HOST:
		header->host = take_text(header, &body);
		break;
	case FEATURE_RELEASE:
		header->release = take_text(header, &body);
		break;
	case FEATURE_MACHINE:
		header->machine = take_text(header, &body);
		break;
	case FEATURE_CPU_MODEL:
		header->cpu_model = take_text(header, &body);
		break;
	case FEATURE_COMMAND:
		header->command = take_command(header, &body);
		break;
	case FEATURE_EVENTS:
		name_events(header, body);
		break;
	case FEATURE_TRACING_DATA:
		header->tracing_data = body;
		break;
	case FEATURE_GROUPS:
		header->groups = body;
		break;
	case FEATURE_DIRECTORY:
		header->is_of_directory = true;
		break;
	}
}

static void name_by_config(struct op_perf_header *header, u64 config, struct op_cursor name)
{
	op_array_for_each(event, &header->events) {
		if (!event->name && event->attr.config == config)
			event->name = text_in(header, name);
	}
}

/* simpleperf lists the events that it has opened later as pairs of an index and an ID. */
static void add_more_ids(struct op_perf_header *header, struct op_cursor pairs)
{
	while (op_cursor_left(&pairs) >= 2 * sizeof(u64)) {
		u64 event = op_cursor_number(&pairs, sizeof(u64)),
		    key = op_cursor_number(&pairs, sizeof(u64));
		struct op_recorded_id *id =
			event < header->events.count ? op_table_get(&header->ids, &key) : NULL;

		if (id)
			id->event = (u32)event;
	}
}

/* If one event of a group logs counters with its branches, the samples of all have room for them.
 */
static void share_branch_counters(struct op_perf_header *header, struct op_cursor groups)
{
	for (u64 left = op_cursor_number(&groups, sizeof(u32)); left && !groups.has_overrun;
	     left--) {
		u64 first, end, counters = 0;

		op_cursor_take(&groups, op_cursor_number(&groups, sizeof(u32)));
		first = op_cursor_number(&groups, sizeof(u32));
		end = first + op_cursor_number(&groups, sizeof(u32));
		for (u64 i = first; i < MIN(end, header->events.count); i++)
			counters |= header->events.items[i].attr.branch_sample_type &
				OP_PERF_BRANCH_COUNTERS;
		for (u64 i = first; i < MIN(end, header->events.count); i++)
			header->events.items[i].attr.branch_sample_type |= counters;
	}
}

static enum op_event_role role_of(const struct op_recorded_event *event)
{
	static const char *const names[OP_NR_EVENT_ROLES] = { "",
							      "offcpu-time",
							      "",
							      "sched:sched_switch",
							      "sched:sched_waking",
							      "sched:sched_wakeup",
							      "lock:contention_begin",
							      "lock:contention_end" };
	const struct perf_event_attr *attr = &event->attr;
	const u64 needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	bool has_all = !attr->freq && attr->sample_period == 1;

	if ((attr->sample_type & needed) != needed)
		return OP_ROLE_NONE;
	for (int role = 0; event->name && role < OP_NR_EVENT_ROLES; role++) {
		if (!names[role][0] || !op_starts_with(event->name, names[role]) ||
		    !strchr(":/", event->name[strlen(names[role])]))
			continue;
		return role == OP_ROLE_OFF_CPU ||
				(has_all && (attr->sample_type & PERF_SAMPLE_RAW)) ?
			role :
			OP_ROLE_NONE;
	}
	return has_all && attr->type == PERF_TYPE_SOFTWARE &&
			attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ?
		OP_ROLE_LEAVING :
		OP_ROLE_NONE;
}

void op_perf_header_finish(struct op_perf_header *header)
{
	share_branch_counters(header, header->groups);
	op_array_for_each(event, &header->events)
		event->role = role_of(event);
}

/* Returns the format that has @line among its first two, as allocated text, or NULL. */
static char *format_with(const struct op_perf_header *header, const char *line)
{
	struct op_cursor rest = header->tracing_data;
	const u8 *found =
		rest.at ? memmem(rest.at, op_cursor_left(&rest), line, strlen(line)) : NULL;

	while (found && found > rest.at && memcmp(found, "name: ", strlen("name: ")) != 0)
		found--;
	/* The size of the next format has zeros in it, and so ends this one. */
	return found ? strndup((const char *)found, rest.end - found) : NULL;
}

char *op_perf_header_format(const struct op_perf_header *header, const struct perf_event_attr *attr)
{
	char line[64];

	snprintf(line, sizeof(line), "\nID: %llu\nformat:", attr->config);
	return attr->type == PERF_TYPE_TRACEPOINT && (attr->sample_type & PERF_SAMPLE_RAW) ?
		format_with(header, line) :
		NULL;
}

u32 op_perf_header_field(const struct op_perf_header *header, const char *name, const char *field)
{
	_cleanup_free_ char *line = op_format("name: %s\n", name);
	_cleanup_free_ char *format = line ? format_with(header, line) : NULL;

	return OP_PLACE_OFFSET(op_format_place(format, field));
}

struct op_error *op_perf_header_take(struct op_perf_header *header, struct perf_event_header record,
				     struct op_cursor body)
{
	struct op_cursor rest = body, attr;
	u64 first = op_cursor_number(&rest, sizeof(u64));
	struct op_recorded_event *event;

	switch (record.type) {
	case RECORD_ATTR:
		/* Its first word has its type, and then its size. */
		attr = op_cursor_take(&body, first >> 32 ?: PERF_ATTR_SIZE_VER0);
		return add_event(header, attr, body);
	case RECORD_EVENT_TYPE:
		name_by_config(header, first, rest);
		break;
	case RECORD_BUILD_ID:
		add_build_id(header, record.misc, body);
		break;
	case RECORD_EVENT_UPDATE:
		event = op_perf_header_event(header, op_cursor_number(&rest, sizeof(u64)));
		if (event && first == UPDATE_OF_NAME)
			event->name = text_in(header, rest);
		break;
	case RECORD_MORE_IDS:
		add_more_ids(header, rest);
		break;
	case RECORD_FEATURE:
		take_feature(header, first, rest);
		break;
	}
	return NULL;
}

/* Reads an offset and a size, and returns that part of the file. */
static struct op_cursor take_section(struct op_cursor *from, struct op_cursor file)
{
	op_cursor_take(&file, op_cursor_number(from, sizeof(u64)));
	file = op_cursor_take(&file, op_cursor_number(from, sizeof(u64)));
	file.has_overrun |= from->has_overrun;
	return file;
}

static struct op_error *add_events(struct op_perf_header *header, struct op_cursor list,
				   u64 entry_size, struct op_cursor file)
{
	struct op_error *err = NULL;

	if (list.has_overrun || entry_size < SECTION_SIZE)
		return op_perf_damaged(header, "its list of events is missing");
	while (!err && op_cursor_left(&list)) {
		struct op_cursor attr = op_cursor_take(&list, entry_size - SECTION_SIZE);

		err = add_event(header, attr, take_section(&list, file));
	}
	return err;
}

/* A section for each bit follows the records. */
static void take_features(struct op_perf_header *header, struct op_cursor bits,
			  struct op_cursor sections, struct op_cursor file)
{
	for (u64 word = 0; word < FEATURE_WORDS; word++) {
		for (u64 set = op_cursor_number(&bits, sizeof(u64)); set; set &= set - 1) {
			struct op_cursor body = take_section(&sections, file);

			header->is_cut |= body.has_overrun;
			take_feature(header, 64 * word + __builtin_ctzll(set), body);
		}
	}
}

static struct op_error *read_file_header(struct op_perf_header *header, struct op_cursor fields,
					 struct op_cursor file)
{
	u64 entry_size = op_cursor_number(&fields, sizeof(u64));
	struct op_error *err = add_events(header, take_section(&fields, file), entry_size, file);
	struct op_cursor rest = file;
	u64 size;

	op_cursor_take(&rest, op_cursor_number(&fields, sizeof(u64)));
	size = op_cursor_number(&fields, sizeof(u64));
	op_cursor_take(&fields, SECTION_SIZE);
	if (err)
		return err;
	/* perf writes the size last, so it stays 0 if perf is killed. */
	header->is_cut = header->may_be_cut = !size || size > op_cursor_left(&rest);
	header->records = op_cursor_take(&rest, header->is_cut ? op_cursor_left(&rest) : size);
	if (!header->is_cut)
		take_features(header, fields, rest, file);
	return NULL;
}

struct op_error *op_perf_header_read(struct op_perf_header *header, const struct op_input *input,
				     const char *path, struct op_strings *strings)
{
	struct op_cursor file = op_input_cursor(input), fields = file;
	u64 size;

	*header = (struct op_perf_header){ .path = path,
					   .strings = strings,
					   .ids = OP_TABLE(struct op_recorded_id),
					   .build_ids = OP_TABLE(struct known_build) };
	header->kernel_build_id = header->host = header->release = keep(header, "");
	header->machine = header->cpu_model = header->command = header->host;
	op_cursor_take(&fields, strlen(OP_PERF_MAGIC));
	size = op_cursor_number(&fields, sizeof(u64));
	if (size != PIPE_HEADER_SIZE) {
		if (size < PIPE_HEADER_SIZE || size > input->size)
			return op_perf_damaged(header, "its header is incomplete");
		return read_file_header(header, op_cursor_take(&fields, size - PIPE_HEADER_SIZE),
					file);
	}
	header->records = fields;
	header->may_be_cut = true;
	return NULL;
}

void op_perf_header_deinit(struct op_perf_header *header)
{
	free(header->events.items);
	op_table_clear(&header->ids);
	op_table_clear(&header->build_ids);
}
