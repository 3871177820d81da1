// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <oprofile/spans.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/driver/syscall_names.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/markers.h"
#include "libdb/incidents.h"
#include "libdb/reader.h"
#include "libdb/session_dir.h"
#include "tools/opcontrol/flight.h"

#define MAX_LISTED 20

static bool is_syscall(const char *pattern)
{
	for (u32 number = 0; number < OP_MAX_SYSCALLS; number++) {
		if (op_syscall_name(number, false) &&
		    !strcmp(pattern, op_syscall_name(number, false)))
			return true;
	}
	return false;
}

static struct op_error *add_needs(struct op_settings *settings, const char *text)
{
	struct op_recording_options *options = &settings->setup.options;
	_cleanup_(op_trigger_deinit) struct op_trigger trigger;
	struct op_error *err = op_trigger_init(&trigger, text);
	const char *probe = is_syscall(trigger.call) ? "syscalls" : trigger.call;

	if (!err && trigger.kind == OP_ON_STALL && settings->setup.nr_events)
		return op_error_hint(
			op_error_new("events cannot time a stall, as '%s' needs", text),
			"say --event=default");
	options->off_cpu |= trigger.kind == OP_ON_WAIT || trigger.kind == OP_ON_CALL;
	if (err || trigger.kind != OP_ON_CALL ||
	    (options->calls && op_list_has(options->calls, probe)))
		return err;
	options->calls = op_strings_format(&settings->strings, "%s%s%s", options->calls ?: "",
					   options->calls ? "," : "", probe);
	return options->calls ? NULL : op_error_no_memory();
}

struct op_error *op_flight_set_up(const struct op_request *request, struct op_settings *settings)
{
	struct op_setup *setup = &settings->setup;
	struct op_recording_options saved = setup->options;
	struct op_error *err = NULL;

	if (!request->flight.keep_ns)
		return NULL;
	setup->flight = request->flight;
	setup->callgraph = setup->callgraph ?: OP_MAX_DEPTH;
	setup->options = request->options;
	setup->options.sampler = saved.sampler;
	setup->options.frequency = saved.frequency;
	setup->options.unwinder = saved.unwinder;
	for (unsigned int i = 0; !err && i < setup->flight.nr_triggers; i++)
		err = add_needs(settings, setup->flight.triggers[i]);
	return err;
}

struct op_error *op_flight_snapshot(pid_t daemon, const char *name)
{
	struct op_error *err = name ? op_session_name_check(name) : NULL;
	_cleanup_free_ char *saved = NULL;

	if (!err && !daemon)
		return op_error_hint(op_error_new("no flight recorder is running"),
				     "start one with: opcontrol --start --keep=SECONDS");
	err = err ?: op_client_snapshot(daemon, name, &saved);
	if (!err) {
		op_print_text(stdout, saved);
		putchar('\n');
	}
	return err;
}

static void print_incident(const char *samples, const struct op_incident_folder *incident,
			   FILE *out)
{
	_cleanup_free_ char *path =
		op_format("%s/" OP_INCIDENT_PREFIX "%u/" OP_DB_FILE, samples, incident->number);
	_cleanup_(op_session_deinit) struct op_session session = { .is_coarse = true };
	struct op_error *err = path ? op_db_read(path, &session) : op_error_no_memory();
	struct op_marker_row trigger;
	char size[OP_AMOUNT_SIZE];

	fprintf(out, OP_INCIDENT_PREFIX "%u: ", incident->number);
	if (!err && session.runs.count && op_session_trigger(&session, &trigger)) {
		op_print_date(session.runs.items[trigger.run].updated, out);
		fputs(", ", out);
		op_trigger_print(&trigger, true, out);
		fputs("; ", out);
	}
	fprintf(out, "%s\n", op_bytes_text(size, incident->bytes));
	op_error_destroy(err);
}

void op_flight_list_incidents(const char *session_dir, FILE *out)
{
	_cleanup_free_ char *samples = op_format("%s/samples", session_dir);
	_cleanup_close_ int dir = samples ? open(samples, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	op_incident_folders list = op_incidents_list(dir);
	size_t first = list.count - MIN(list.count, MAX_LISTED);

	if (first)
		fprintf(out, "Older incidents: %zu\n", first);
	for (size_t i = first; i < list.count; i++)
		print_incident(samples, &list.items[i], out);
	free(list.items);
}

void op_flight_print_status(pid_t daemon, const char *session_dir, FILE *out)
{
	char state[OP_MAX_PACKET];

	if (daemon && op_read_file(OP_FLIGHT_FILE, state, sizeof(state)) > 0)
		fputs(state, out);
	op_flight_list_incidents(daemon ? OP_SESSION_LINK : session_dir, out);
}
