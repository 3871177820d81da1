// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "daemon/kernel_log.h"
#include "libdb/fields.h"

/* In a flood, the triggers still get each line, for as long as the samples can wait. */
#define MAX_KEPT_AT_ONCE 2000
#define MAX_READING_NS (200 * NSEC_PER_MSEC)
#define RECORD_SIZE 8192
#define NSEC_PER_USEC 1000
#define USEC_PER_SEC 1000000

struct reading {
	struct op_triggers *triggers;
	s64 ahead_ns;
	s64 since;
	unsigned int lines;
};

int op_kernel_log_open(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	return log;
}

/* The watchdogs of hung tasks and soft lockups write "task sh:12 blocked" and "[sh:12]". */
static s64 task_named_in(const char *message)
{
	for (const char *at = strchr(message, ':'); at; at = strchr(at + 1, ':')) {
		char *end;
		long tid = strtol(at + 1, &end, 10);

		if (tid > 0 && at[1] != ' ' &&
		    (!strncmp(end, " blocked ", strlen(" blocked ")) ||
		     (!strcmp(end, "]") && strstr(message, "soft lockup"))))
			return tid;
	}
	return -1;
}

static void add_line(struct op_recording *recording, s64 time, const char *text)
{
	struct op_marker_row marker = { .time_ns = MAX(time - recording->collector.start_time, 0),
					.kind = OP_MARKER_LOG,
					.cpu = -1,
					.tid = -1,
					.text = text };

	op_fields_encode(op_marker_fields, &marker, &recording->collector.records[OP_LOG_MARKERS]);
}

/* A record is "LEVEL,NUMBER,MICROSECONDS,FLAGS;MESSAGE", and then lines that we do not need. */
static void take_record(struct reading *reading, char *record)
{
	char *rest = record, *head = strsep(&rest, ";"), line[RECORD_SIZE];
	struct op_happening happening = { .kind = OP_ON_LOG, .cpu = -1, .text = line };
	s64 us;

	strsep(&head, ",");
	strsep(&head, ",");
	if (!head || !rest)
		return;
	us = strtoll(head, NULL, 10);
	happening.subject = strsep(&rest, "\n");
	happening.start = MIN(us * NSEC_PER_USEC - reading->ahead_ns, op_now());
	if (happening.start < reading->since)
		return;
	happening.tid = task_named_in(happening.subject);
	snprintf(line, sizeof(line), "[%5" PRId64 ".%06" PRId64 "] %s", us / USEC_PER_SEC,
		 us % USEC_PER_SEC, happening.subject);
	if (reading->lines++ <= MAX_KEPT_AT_ONCE)
		add_line(reading->triggers->recording, happening.start,
			 reading->lines > MAX_KEPT_AT_ONCE ? "(a flood of lines is left out)" :
							     line);
	op_triggers_note(reading->triggers, &happening);
}

void op_kernel_log_read(int log, s64 ahead_ns, s64 since, struct op_triggers *triggers)
{
	struct reading reading = { triggers, ahead_ns, since, 0 };
	char record[RECORD_SIZE];

	for (s64 end = op_now() + MAX_READING_NS; op_now() < end;) {
		ssize_t size = read(log, record, sizeof(record) - 1);

		if (size < 0 && errno == EPIPE) {
			add_line(triggers->recording, op_now(),
				 "(the kernel has dropped lines before they were read)");
			continue;
		}
		if (size <= 0)
			return;
		record[size] = '\0';
		take_record(&reading, record);
	}
}
