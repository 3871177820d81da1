// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <oprofile/flight.h>
#include <sys/ioctl.h>

#include "daemon/census.h"
#include "daemon/flight.h"
#include "daemon/kernel_log.h"
#include "daemon/messages.h"
#include "daemon/source.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/control.h"
#include "libdb/incidents.h"

/* The machine is idle below one part in so many of one CPU, and one in so many of each. */
#define IDLE_PART_OF_ONE 10
#define IDLE_PART_OF_EACH 500
/* The idle times of the kernel are too rough for less. */
#define MIN_JUDGED_NS (500 * NSEC_PER_MSEC)
/* The rings hold several times as much. */
#define PATIENCE_FOR_NAMES (2 * NSEC_PER_SEC)

static u64 count_skips(const struct op_flight *flight)
{
	const struct op_triggers *triggers = &flight->source->triggers;
	u64 count = flight->without_space;

	for (unsigned int i = 0; i < triggers->count; i++)
		count += triggers->armed[i].skipped;
	return count;
}

/* For opcontrol --status, which must not have to wait for us. */
static void publish(struct op_flight *flight)
{
	const struct op_triggers *triggers = &flight->source->triggers;
	_cleanup_fclose_ FILE *out = fopen(OP_FLIGHT_FILE ".new", "we");

	if (!out)
		return;
	fprintf(out, "Keeping: the last %g s, with stacks\n",
		(double)flight->recorder->recording.run.keep_ns / NSEC_PER_SEC);
	for (unsigned int i = 0; i < triggers->count; i++) {
		fputs("Save on: ", out);
		op_print_text(out, triggers->armed[i].rule.text);
		fprintf(out, " (%" PRIu64 " skipped)\n", triggers->armed[i].skipped);
	}
	fprintf(out, "Incident space: %" PRIu64 " MiB (%" PRIu64 " not saved for lack of it)\n",
		flight->space_bytes >> 20, flight->without_space);
	if (fflush(out) == 0 && rename(OP_FLIGHT_FILE ".new", OP_FLIGHT_FILE) == 0)
		flight->published_skips = count_skips(flight);
}

struct op_error *op_flight_init(struct op_flight *flight, struct op_recorder *recorder,
				struct op_buffer_source *source,
				const struct op_flight_options *options)
{
	struct op_error *err;

	unlink(OP_FLIGHT_FILE);
	if (!options->keep_ns)
		return NULL;
	*flight = (struct op_flight){
		.recorder = recorder,
		.source = source,
		.space_bytes = (options->space_mib ?: OP_DEFAULT_INCIDENT_MIB) << 20,
		.kernel_log = op_kernel_log_open(),
	};
	err = op_triggers_init(&source->triggers, &recorder->recording, options);
	if (!err && flight->kernel_log < 0 && op_triggers_want(&source->triggers, OP_ON_LOG))
		return op_error_hint(op_error_new("cannot read the kernel's log, /dev/kmsg"),
				     "leave out --save-on=log:");
	if (!err)
		publish(flight);
	return err;
}

void op_flight_deinit(struct op_flight *flight)
{
	if (!flight->recorder)
		return;
	if (count_skips(flight))
		op_message("triggers that were skipped: %" PRIu64, count_skips(flight));
	unlink(OP_FLIGHT_FILE);
	op_close_at(&flight->kernel_log);
	op_wish_clear(&flight->snapshot);
	op_triggers_deinit(&flight->source->triggers);
}

/* It has an address, so it stays root's. If this fails, the next look tries again. */
void op_flight_leave_key(struct op_flight *flight)
{
	_cleanup_close_ int fd = -1;
	struct op_crash_key key;

	if (!flight->recorder || ioctl(flight->source->buffer, OP_IOC_CRASH_KEY, &key) < 0)
		return;
	op_flight_remove_key(flight);
	fd = openat(flight->recorder->writer->folder.dir, OP_CRASH_KEY_FILE,
		    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	if (fd < 0 || op_write_all(fd, &key, sizeof(key)) < 0 || fsync(fd) < 0)
		op_flight_remove_key(flight);
}

void op_flight_remove_key(struct op_flight *flight)
{
	if (flight->recorder && flight->recorder->writer)
		unlinkat(flight->recorder->writer->folder.dir, OP_CRASH_KEY_FILE, 0);
}

/* What never ends has no record, so we must ask. */
static void ask_for_overdue(struct op_buffer_source *source, struct op_armed_trigger *trigger)
{
	bool is_stall = trigger->rule.kind == OP_ON_STALL;
	struct op_overdue_query query = { .kind = is_stall ? OP_OVERDUE_STALL : OP_OVERDUE_WAIT,
					  .min_ns = trigger->rule.min_ns };

	if ((!is_stall && trigger->rule.kind != OP_ON_WAIT) ||
	    ioctl(source->buffer, OP_IOC_OVERDUE, &query) < 0 || !query.start)
		return;
	query.comm[sizeof(query.comm) - 1] = '\0';
	op_trigger_note(&source->triggers, trigger,
			&(struct op_happening){ .kind = trigger->rule.kind,
						.start = (s64)query.start,
						.ns = (s64)query.ns,
						.cpu = is_stall ? (s64)query.who : -1,
						.tid = is_stall ? -1 : (s64)query.who,
						.text = query.comm,
						.is_under_way = true });
}

static void judge_idleness(struct op_flight *flight)
{
	struct op_business now = { op_now(), (s64)flight->source->status.cpu_ns, 0 },
			   then = flight->business;
	struct timespec own;

	if (now.time - then.time < MIN_JUDGED_NS ||
	    ioctl(flight->source->buffer, OP_IOC_BUSY_TIME, &now.busy_ns) < 0 ||
	    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own) < 0)
		return;
	now.busy_ns -= op_nanoseconds(own);
	flight->business = now;
	flight->recorder->ring.is_idle = then.time &&
		now.busy_ns - then.busy_ns < (now.time - then.time) / IDLE_PART_OF_ONE +
				(now.cpu_ns - then.cpu_ns) / IDLE_PART_OF_EACH;
}

static void pin_window(struct op_flight *flight)
{
	flight->recorder->ring.pinned = MIN(flight->snapshot.time ?: OP_FOR_EVER,
					    flight->source->triggers.wish.time ?: OP_FOR_EVER);
}

struct op_error *op_flight_look_out(struct op_flight *flight)
{
	struct op_buffer_source *source = flight->source;
	s64 ahead_ns;

	if (!flight->recorder)
		return NULL;
	if (ioctl(source->buffer, OP_IOC_LOG_CLOCK, &ahead_ns) < 0)
		return op_error_os(errno, "cannot ask the module for the time");
	/* The session may be a new one, or have been written again. */
	if (!op_dir_has(flight->recorder->writer->folder.dir, OP_CRASH_KEY_FILE))
		op_flight_leave_key(flight);
	if (flight->kernel_log >= 0)
		op_kernel_log_read(flight->kernel_log, ahead_ns, (s64)source->pace.started,
				   &source->triggers);
	for (unsigned int i = 0; i < source->triggers.count; i++)
		ask_for_overdue(source, &source->triggers.armed[i]);
	judge_idleness(flight);
	pin_window(flight);
	if (count_skips(flight) != flight->published_skips)
		publish(flight);
	return NULL;
}

/* Returns a refusal if the incidents have no more space. */
static struct op_error *name_incident(const struct op_flight *flight, char name[NAME_MAX + 1])
{
	const struct op_session_dir *session_dir = flight->recorder->session_dir;

	if (op_incidents_next_name(session_dir->samples, name, NAME_MAX + 1) < flight->space_bytes)
		return NULL;
	return op_error_hint(op_error_new("the incidents in %s have used up their %" PRIu64 " MiB",
					  session_dir->samples_path, flight->space_bytes >> 20),
			     "remove some, or raise --incident-space");
}

struct op_error *op_flight_ask(struct op_flight *flight, const char *name)
{
	struct op_error *refusal;

	if (!flight->recorder)
		return op_error_hint(op_error_new("the daemon is no flight recorder"),
				     "start it with --keep=SECONDS, or use --save=NAME");
	if (flight->snapshot.time)
		return op_error_hint(op_error_new("another snapshot is under way"), "try again");
	refusal = name ? op_session_dir_check_name(flight->recorder->session_dir, name) : NULL;
	if (refusal)
		return refusal;
	snprintf(flight->snapshot_name, sizeof(flight->snapshot_name), "%s", name ?: "");
	op_wish_add(&flight->snapshot, &flight->recorder->recording,
		    (struct op_marker_row){ .time_ns = op_now(),
					    .kind = OP_MARKER_TRIGGER,
					    .rule = OP_SNAPSHOT_RULE,
					    .cpu = -1,
					    .tid = -1 });
	pin_window(flight);
	return NULL;
}

static struct op_wish *next_wish(struct op_flight *flight)
{
	struct op_wish *automatic = &flight->source->triggers.wish;

	return automatic->time &&
			(!flight->snapshot.time || automatic->time < flight->snapshot.time) ?
		automatic :
		&flight->snapshot;
}

s64 op_flight_due_time(const struct op_flight *flight)
{
	/* The end of the job wakes the loop. */
	if (!flight->recorder || flight->recorder->ring.pinned == OP_FOR_EVER ||
	    op_store_job_runs(&flight->recorder->storing.job))
		return OP_FOR_EVER;
	return flight->recorder->ring.pinned + OP_AFTERMATH_NS;
}

static void add_skips(struct op_wish *wish, struct op_triggers *triggers)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, triggers->skipped);
	if (triggers->skipped)
		op_wish_add(wish, triggers->recording,
			    (struct op_marker_row){ .time_ns = wish->time,
						    .kind = OP_MARKER_SKIPPED,
						    .cpu = -1,
						    .tid = -1,
						    .text = text });
	triggers->skipped = 0;
}

/* All of this goes into one segment, which is then the incident's last. */
static struct op_error *complete_window(struct op_flight *flight, struct op_wish *wish)
{
	struct op_buffer_source *source = flight->source;
	struct op_recorder *recorder = flight->recorder;
	struct op_recording *recording = &recorder->recording;
	struct op_error *err = op_module_search_start(&source->kernel.search, OP_MODULES_LOOK_UP);

	recorder->ring.keeps_segment = true;
	err = err ?: op_buffer_source_fetch_calls(source) ?: op_census_take(source);
	err = err ?: op_flight_look_out(flight) ?: op_recorder_flush(recorder);
	err = err ?:
		    op_inspector_await_names(recording->inspector, recording->run.started,
					     PATIENCE_FOR_NAMES);
	/* The segments that had their copies may be gone. */
	op_array_for_each(file, &recording->images.module_files)
		(*file)->changed = true;
	recording->code_keeper.is_urgent = true;
	if (wish != &flight->snapshot)
		add_skips(wish, &source->triggers);
	op_bytes_add(&recording->collector.records[OP_LOG_MARKERS], wish->markers.items,
		     wish->markers.count);
	return err ?: op_recorder_flush(recorder);
}

static struct op_error *save(struct op_flight *flight, struct op_wish *wish,
			     struct op_error **refusal)
{
	bool is_snapshot = wish == &flight->snapshot;
	char spare[NAME_MAX + 1] = "", *name = is_snapshot ? flight->snapshot_name : spare;
	struct op_error *err = NULL, *trouble = name[0] ? NULL : name_incident(flight, name);

	if (!trouble)
		err = complete_window(flight, wish) ?:
			op_recorder_save_window(flight->recorder, name, &trouble);
	flight->without_space += trouble && !is_snapshot;
	if (!err && !trouble)
		op_message("saved %s", name);
	/* Only a snapshot has someone who waits for it. */
	if (trouble && !is_snapshot)
		op_message_error(trouble);
	if (is_snapshot)
		*refusal = trouble;
	else
		op_error_destroy(trouble);
	op_wish_clear(wish);
	pin_window(flight);
	publish(flight);
	return err;
}

struct op_error *op_flight_save(struct op_flight *flight, bool at_once, struct op_error **refusal)
{
	struct op_error *err = NULL;

	if (!at_once)
		return op_flight_due_time(flight) <= op_now() ?
			save(flight, next_wish(flight), refusal) :
			NULL;
	/* Saving one may bring the trigger of another, so this must not go on for ever. */
	for (int i = 0; i < 2 && !err && flight->recorder && next_wish(flight)->time; i++)
		err = save(flight, next_wish(flight), refusal);
	return err;
}
