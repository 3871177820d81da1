// SPDX-License-Identifier: GPL-2.0-or-later
/* oprecover: adds the last samples of a flight recorder, from a crash dump, to its session. */
#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "libdb/incidents.h"
#include "libdb/reader.h"
#include "libdb/session_dir.h"
#include "tools/oprecover/rings.h"

#define PROGRAM "oprecover"

enum {
	OPTION_SESSION_DIR = OP_FIRST_LONG_OPTION
};

static const struct op_option options[] = {
	{ OPTION_SESSION_DIR, "session-dir", "DIR",
	  "where the flight recorder wrote (default: " OP_SYSTEM_SESSION_DIR ")" },
	{}
};

static const struct op_program program = {
	.name = PROGRAM,
	.usage =
		"[OPTION]... DUMP\nTake the samples that a flight recorder had not written yet from a crash dump, and add\n"
		"them to its session. That becomes an incident, whose name is printed.",
	.examples = "  sudo oprecover /var/crash/202701011200/dump.202701011200",
	.options = options,
};

struct request {
	const char *session_dir;
	const char *dump;
};

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;

	if (argument->key == OPTION_SESSION_DIR)
		request->session_dir = argument->value;
	else if (!request->dump)
		request->dump = argument->value;
	else
		return op_argument_unexpected(&program, argument);
	return NULL;
}

/* Returns a copy of the index that the session @name has the key of, or NULL. */
static struct op_crash_index *index_for(const struct op_dump *dump, int samples, const char *name)
{
	_cleanup_free_ char *path = op_format("%s/" OP_CRASH_KEY_FILE, name);
	_cleanup_close_ int fd =
		path ? openat(samples, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
	struct op_crash_index head;
	struct op_crash_key key;

	if (fd < 0 || read(fd, &key, sizeof(key)) != sizeof(key) ||
	    !op_dump_read(dump, key.address, &head, sizeof(head)) || !key.key ||
	    head.key != key.key)
		return NULL;
	return op_dump_copy(dump, key.address, sizeof(head) + head.nr_rings * sizeof(*head.rings));
}

static struct op_error *find_session(const struct op_dump *dump, struct op_session_dir *session_dir,
				     char name[NAME_MAX + 1], struct op_crash_index **ret)
{
	_cleanup_closedir_ DIR *folder = opendir(session_dir->samples_path);
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		*ret = index_for(dump, session_dir->samples, entry->d_name);
		snprintf(name, NAME_MAX + 1, "%s", entry->d_name);
		if (*ret)
			return NULL;
	}
	return op_error_hint(
		op_error_new("no session in %s waits for the samples in %s",
			     session_dir->samples_path, dump->path),
		"run this once, as root, with the --session-dir of the 'opcontrol --keep' that ran at the crash");
}

/* The last run then counts as finished. */
static struct op_error *store(const struct op_log_writer *writer)
{
	struct op_store store = { .moment = OP_STORE_SNAPSHOT };
	struct op_error *err = op_store_log(&writer->folder, &store);

	op_error_destroy(store.trouble);
	return err;
}

static struct op_error *append(struct op_log_writer *writer, const struct op_session *session,
			       const struct op_dump *dump, const struct op_crash_index *index)
{
	_cleanup_(op_recording_deinit) struct op_recording recording = {};
	struct op_error *err;

	if (!op_collector_init(&recording.collector, &recording.images, OP_SEPARATE_ALL))
		return op_error_no_memory();
	recording.collector.keeps_times = true;
	recording.collector.tick_ns = OP_FINEST_TICK_NS;
	err = op_rings_recover(&recording, session, dump, index) ?: store(writer);
	if (err)
		return err;
	op_recording_encode(&recording, recording.events, OP_MAX_COUNTERS);
	err = op_log_writer_append(writer, recording.collector.records, &recording.run) ?:
		store(writer);
	if (!err)
		fprintf(stderr,
			PROGRAM ": %" PRId64 " samples of the last %.2f s were in the dump\n",
			recording.events[0].interrupts,
			(double)recording.run.duration_ns / NSEC_PER_SEC);
	return err;
}

static struct op_error *extend(struct op_session_dir *session_dir, const char *name,
			       const struct op_dump *dump, const struct op_crash_index *index)
{
	_cleanup_free_ char *path = op_format("%s/%s/" OP_DB_FILE, session_dir->samples_path, name);
	_cleanup_(op_session_deinit) struct op_session session = { .with_times = true };
	struct op_log_writer *writer = NULL;
	struct op_error *err =
		path ? op_session_dir_open(session_dir, name, &writer) : op_error_no_memory();

	err = err ?: op_db_read(path, &session);
	if (!err && (!session.runs.count || !session.runs.items[session.runs.count - 1].keep_ns))
		err = op_error_new("%s does not end with a flight recorder's run", path);
	err = err ?: append(writer, &session, dump, index);
	if (!err && writer)
		unlinkat(writer->folder.dir, OP_CRASH_KEY_FILE, 0);
	op_log_writer_destroy(writer);
	return err;
}

static struct op_error *recover(const struct request *request)
{
	_cleanup_(op_session_dir_deinit) struct op_session_dir session_dir = { .top = -1,
									       .samples = -1 };
	_cleanup_free_ struct op_crash_index *index = NULL;
	_cleanup_(op_dump_close) struct op_dump dump;
	struct op_error *err = op_dump_open(&dump, request->dump);
	char name[NAME_MAX + 1];

	if (!err && access(request->session_dir, F_OK) < 0)
		return op_error_os(errno, "cannot read %s", request->session_dir);
	err = err ?: op_session_dir_init(&session_dir, request->session_dir, false);
	err = err ?: find_session(&dump, &session_dir, name, &index);
	err = err ?: extend(&session_dir, name, &dump, index);
	if (!err && !strcmp(name, OP_CURRENT)) {
		op_incidents_next_name(session_dir.samples, name, sizeof(name));
		err = op_session_dir_save(&session_dir, name);
	}
	if (!err) {
		op_print_text(stdout, name);
		putchar('\n');
	}
	return err;
}

int main(int argc, char **argv)
{
	struct request request = { .session_dir = OP_SYSTEM_SESSION_DIR };
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);

	if (!err && !parsed.done)
		err = request.dump ? recover(&request) :
				     op_error_hint(op_error_new("no crash dump is given"),
						   "write: " PROGRAM " /var/crash/DATE/dump.DATE");
	return op_error_exit_status(op_output_finish_stdout(err), PROGRAM);
}
