// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "lib/base/text.h"
#include "libdb/schema.h"
#include "libdb/writer.h"

#define COMPACT_FILE OP_DB_FILE ".new"
#define STRINGIFY_(value) #value
#define STRINGIFY(value) STRINGIFY_(value)
#define LEAVE_WAL_TIMEOUT (2 * NSEC_PER_SEC)

enum statement {
	PUT_RUN,
	PUT_EVENT,
	PUT_IMAGE,
	FIND_IMAGE,
	ADD_SEGMENT,
	ADD_LOSS,
	ADD_NOTE,
	ADD_SAMPLE,
	ADD_ARC,
	ADD_FILE,
	FIND_SYMBOL,
	ADD_SYMBOL,
	FIND_LOCATION,
	ADD_LOCATION,
	NAME_LOCATION,
	IMAGE_LOCATIONS,
	FIND_FRAME,
	ADD_FRAME,
	FIND_TASK,
	ADD_TASK,
	COMPACT,
	NR_STATEMENTS
};

static const char *const sql[NR_STATEMENTS] = {
	[PUT_RUN] = "REPLACE INTO run VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
	[PUT_EVENT] = "REPLACE INTO event VALUES(?,?,?,?,?,?,?,?,?,?,?)",
	[PUT_IMAGE] = "REPLACE INTO image VALUES(?,?,?,?,?,?,?)",
	[FIND_IMAGE] = "SELECT id FROM image WHERE identity = ?",
	[ADD_SEGMENT] = "REPLACE INTO segment VALUES(?,?,?,?)",
	[ADD_LOSS] = "INSERT INTO loss VALUES(?,?,?)"
		     " ON CONFLICT DO UPDATE SET samples = samples + excluded.samples",
	[ADD_NOTE] = "REPLACE INTO note VALUES(?)",
	[ADD_SAMPLE] = "INSERT INTO sample VALUES(?,?,?,?,?,?)"
		       " ON CONFLICT DO UPDATE SET count = count + excluded.count",
	[ADD_ARC] = "INSERT INTO arc VALUES(?,?,?,?,?,?)"
		    " ON CONFLICT DO UPDATE SET count = count + excluded.count",
	[ADD_FILE] = "REPLACE INTO file VALUES(?,?)",
	[FIND_SYMBOL] = "SELECT id FROM symbol WHERE image = ? AND address = ? AND size = ?"
			" AND name = ?",
	[ADD_SYMBOL] = "INSERT INTO symbol VALUES(NULL,?,?,?,?)",
	[FIND_LOCATION] = "SELECT id FROM location WHERE image = ? AND address = ? AND symbol IS ?",
	[ADD_LOCATION] = "INSERT INTO location VALUES(NULL,?,?,?)",
	[NAME_LOCATION] = "UPDATE location SET symbol = ? WHERE id = ?",
	[IMAGE_LOCATIONS] = "SELECT id, address FROM location WHERE image = ?",
	[FIND_FRAME] = "SELECT id FROM frame WHERE caller IS ? AND location = ?",
	[ADD_FRAME] = "INSERT INTO frame VALUES(NULL,?,?)",
	[FIND_TASK] = "SELECT id FROM task WHERE command = ? AND application IS ? AND tgid IS ?"
		      " AND tid IS ? AND is_target = ?",
	[ADD_TASK] = "INSERT INTO task VALUES(NULL,?,?,?,?,?)",
	[COMPACT] = "VACUUM INTO ?",
};

struct op_db_writer {
	sqlite3 *db;
	sqlite3_stmt *statements[NR_STATEMENTS];
	struct op_error *error;
	struct op_owner owner;
	bool is_first;
	bool stacks_indexed;
	int dir;
	char *shown_dir;
	char *shown;
};

struct value {
	enum {
		VALUE_NULL,
		VALUE_NUMBER,
		VALUE_TEXT,
		VALUE_BLOB
	} type;
	s64 number;
	const char *text;
};

static struct value number(s64 value)
{
	return (struct value){ .type = VALUE_NUMBER, .number = value };
}

static struct value text(const char *value)
{
	return (struct value){ .type = VALUE_TEXT, .text = value ?: "" };
}

static struct value unless(u32 value, u32 absent)
{
	return value == absent ? (struct value){ .type = VALUE_NULL } : number(value);
}

#define VALUES(array) array, ARRAY_SIZE(array)

static void fail(struct op_db_writer *writer)
{
	if (!writer->error)
		writer->error = op_db_error(writer->db, writer->shown);
}

static void execute(struct op_db_writer *writer, const char *statements)
{
	if (!writer->error && sqlite3_exec(writer->db, statements, NULL, NULL, NULL) != SQLITE_OK)
		fail(writer);
}

static sqlite3_stmt *bind(struct op_db_writer *writer, enum statement which,
			  const struct value *values, int count)
{
	sqlite3_stmt **statement = &writer->statements[which];

	if (writer->error)
		return NULL;
	if (!*statement && sqlite3_prepare_v2(writer->db, sql[which], -1, statement, NULL)) {
		fail(writer);
		return NULL;
	}
	for (int i = 0; i < count; i++) {
		if (values[i].type == VALUE_NUMBER)
			sqlite3_bind_int64(*statement, i + 1, values[i].number);
		else if (values[i].type == VALUE_TEXT)
			sqlite3_bind_text(*statement, i + 1, values[i].text, -1, SQLITE_STATIC);
		else if (values[i].type == VALUE_BLOB)
			sqlite3_bind_blob64(*statement, i + 1, values[i].text, values[i].number,
					    SQLITE_STATIC);
		else
			sqlite3_bind_null(*statement, i + 1);
	}
	return *statement;
}

/* Returns the ID that the statement selects, or 0. */
static u32 run(struct op_db_writer *writer, enum statement which, const struct value *values,
	       int count)
{
	sqlite3_stmt *statement = bind(writer, which, values, count);
	int result = statement ? sqlite3_step(statement) : SQLITE_DONE;
	u32 id = result == SQLITE_ROW ? (u32)sqlite3_column_int64(statement, 0) : 0;

	if (result != SQLITE_ROW && result != SQLITE_DONE)
		fail(writer);
	sqlite3_reset(statement);
	return id;
}

static u32 insert(struct op_db_writer *writer, enum statement which, const struct value *values,
		  int count)
{
	run(writer, which, values, count);
	return writer->error ? 0 : (u32)sqlite3_last_insert_rowid(writer->db);
}

bool op_db_writer_is_first(const struct op_db_writer *writer)
{
	return writer->is_first;
}

void op_db_begin(struct op_db_writer *writer)
{
	execute(writer, "BEGIN IMMEDIATE");
}

struct op_error *op_db_commit(struct op_db_writer *writer)
{
	struct op_error *err;

	execute(writer, "COMMIT");
	err = writer->error;
	if (err)
		writer->error = op_error_new("an earlier write to %s failed", writer->shown);
	return err;
}

struct op_error *op_db_end_last_run(struct op_db_writer *writer)
{
	op_db_begin(writer);
	execute(writer, "UPDATE run SET finished = 1 WHERE id = (SELECT max(id) FROM run)");
	return op_db_commit(writer);
}

u32 op_db_put_run(struct op_db_writer *writer, u32 id, const struct op_run *row)
{
	const struct value values[] = {
		unless(id, 0),
		text(row->command),
		text(row->host),
		text(row->kernel),
		text(row->machine),
		text(row->cpu_model),
		text(row->sampler),
		text(row->cpus),
		number(row->cpu_khz),
		number(row->started),
		number(row->updated),
		number(row->frequency),
		number(row->depth),
		number(row->separate),
		number(row->only_pid),
		number(row->duration_ns),
		number(row->cpu_ns),
		number(row->taken),
		number(row->absorbed_nmis),
		number(row->finished),
	};

	return insert(writer, PUT_RUN, VALUES(values));
}

u32 op_db_put_event(struct op_db_writer *writer, u32 id, const struct op_event_row *row)
{
	const struct value values[] = {
		unless(id, 0),
		number(row->run),
		text(row->name),
		number(row->count),
		number(row->unit_mask),
		number(row->period),
		number(row->interrupts),
		number(row->throttled_ns),
		number(row->starved_ns),
		number(row->unsupported_cpus),
		number(row->is_hardware),
	};

	return insert(writer, PUT_EVENT, VALUES(values));
}

u32 op_db_put_image(struct op_db_writer *writer, u32 id, const struct op_image_row *row)
{
	const struct value values[] = {
		unless(id, 0),	       text(op_image_kind_names[row->kind]),
		text(row->path),       text(row->identity),
		text(row->build_id),   number(row->size),
		number(row->mtime_ns),
	};

	return insert(writer, PUT_IMAGE, VALUES(values));
}

u32 op_db_find_image(struct op_db_writer *writer, const char *identity)
{
	const struct value values[] = { text(identity) };

	return run(writer, FIND_IMAGE, VALUES(values));
}

void op_db_add_segment(struct op_db_writer *writer, u32 image, const struct op_segment *segment)
{
	const struct value values[] = { number(image), number((s64)segment->offset),
					number((s64)segment->size), number((s64)segment->address) };

	run(writer, ADD_SEGMENT, VALUES(values));
}

void op_db_add_loss(struct op_db_writer *writer, const struct op_loss_row *row)
{
	const struct value values[] = { number(row->run), text(row->cause), number(row->samples) };

	run(writer, ADD_LOSS, VALUES(values));
}

void op_db_add_note(struct op_db_writer *writer, const char *note)
{
	const struct value values[] = { text(note) };

	run(writer, ADD_NOTE, VALUES(values));
}

void op_db_add_file(struct op_db_writer *writer, const char *build_id, const void *bytes,
		    size_t size)
{
	const struct value values[] = { text(build_id), { VALUE_BLOB, (s64)size, bytes } };

	run(writer, ADD_FILE, VALUES(values));
}

static void add_count(struct op_db_writer *writer, enum statement which,
		      const struct op_sample_row *row)
{
	const struct value values[] = {
		number(row->frame), number(row->task),
		number(row->event), number(row->cpu == OP_NONE ? -1 : (s64)row->cpu),
		number(row->flags), number((s64)row->count),
	};

	run(writer, which, VALUES(values));
}

void op_db_add_sample(struct op_db_writer *writer, const struct op_sample_row *row)
{
	add_count(writer, ADD_SAMPLE, row);
}

void op_db_add_arc(struct op_db_writer *writer, const struct op_sample_row *row)
{
	add_count(writer, ADD_ARC, row);
}

u32 op_db_symbol(struct op_db_writer *writer, const struct op_symbol_row *row)
{
	const struct value values[] = { number(row->image), number((s64)row->address),
					number(row->size), text(row->name) };
	u32 id = run(writer, FIND_SYMBOL, VALUES(values));

	return id ?: insert(writer, ADD_SYMBOL, VALUES(values));
}

/* These indexes double the cost of a new row, and most recordings never look one up. */
static u32 find_in_stacks(struct op_db_writer *writer, enum statement which,
			  const struct value *values, int count)
{
	if (!writer->stacks_indexed)
		execute(writer, op_db_create_stack_indexes);
	writer->stacks_indexed = true;
	return run(writer, which, values, count);
}

u32 op_db_location(struct op_db_writer *writer, const struct op_location_row *row, bool is_new)
{
	const struct value values[] = { number(row->image), number((s64)row->address),
					unless(row->symbol, 0) };

	return (is_new ? 0 : find_in_stacks(writer, FIND_LOCATION, VALUES(values))) ?:
		insert(writer, ADD_LOCATION, VALUES(values));
}

u32 op_db_task(struct op_db_writer *writer, const struct op_task_row *row)
{
	const struct value values[] = { text(row->command), unless(row->application, 0),
					unless(row->tgid, OP_NONE), unless(row->tid, OP_NONE),
					number(row->is_target) };

	return run(writer, FIND_TASK, VALUES(values)) ?: insert(writer, ADD_TASK, VALUES(values));
}

u32 op_db_frame(struct op_db_writer *writer, const struct op_frame_row *row, bool *is_new)
{
	const struct value values[] = { unless(row->caller, 0), number(row->location) };
	u32 id = *is_new ? 0 : find_in_stacks(writer, FIND_FRAME, VALUES(values));

	*is_new = !id;
	return id ?: insert(writer, ADD_FRAME, VALUES(values));
}

void op_db_name_locations(struct op_db_writer *writer, u32 image,
			  u32 (*find)(void *context, u64 address), void *context)
{
	const struct value key[] = { number(image) };
	sqlite3_stmt *locations = bind(writer, IMAGE_LOCATIONS, VALUES(key));
	int result = SQLITE_DONE;

	while (locations && (result = sqlite3_step(locations)) == SQLITE_ROW) {
		u32 symbol = find(context, sqlite3_column_int64(locations, 1));
		const struct value values[] = { number(symbol),
						number(sqlite3_column_int64(locations, 0)) };

		if (symbol)
			run(writer, NAME_LOCATION, VALUES(values));
	}
	if (result != SQLITE_DONE)
		fail(writer);
	sqlite3_reset(locations);
}

/* SQLite would make the file with the umask's mode, and for root. */
static struct op_error *claim_file(struct op_db_writer *writer, const char *name, char *path,
				   size_t size)
{
	_cleanup_close_ int fd = -1;

	snprintf(path, size, "/proc/self/fd/%d/%s", writer->dir, name);
	return op_dir_open_file(writer->dir, writer->shown_dir, name, O_RDONLY, &writer->owner,
				&fd);
}

/*
 * WAL lets reports read during a run, but needs shared memory that 9p may not give. This must come
 * before SQLite opens the file, as closing a descriptor drops its locks.
 */
static bool can_share_memory(int dir)
{
	_cleanup_close_ int fd =
		openat(dir, OP_DB_FILE, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return page != MAP_FAILED && munmap(page, 1) == 0;
}

static struct op_error *prepare_file(struct op_db_writer *writer)
{
	struct op_error *err;
	char path[64];
	bool use_wal;

	/* Also tells readers that the last run is still going on. */
	if (flock(writer->dir, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		/* A reader's test of the lock takes a moment. */
		usleep(100000);
		if (flock(writer->dir, LOCK_EX | LOCK_NB) < 0)
			return op_error_hint(
				op_error_new("another recorder is writing to %s", writer->shown),
				"end it, or choose another --session-dir");
	}
	err = claim_file(writer, OP_DB_FILE, path, sizeof(path));
	use_wal = !err && can_share_memory(writer->dir);
	err = err ?: op_db_connect(path, writer->shown, SQLITE_OPEN_READWRITE, &writer->db);
	err = err ?: op_db_check_format(writer->db, writer->shown, &writer->is_first);
	if (err)
		return err;
	if (use_wal)
		execute(writer, "PRAGMA journal_mode = WAL");
	execute(writer, "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY");
	op_db_begin(writer);
	if (writer->is_first) {
		execute(writer,
			"PRAGMA application_id = " STRINGIFY(
				OP_DB_APPLICATION_ID) ";"
						      "PRAGMA user_version = " STRINGIFY(
							      OP_DB_VERSION));
		execute(writer, op_db_tables);
		execute(writer, op_db_views);
	}
	execute(writer, op_db_create_indexes);
	return op_db_commit(writer);
}

struct op_error *op_db_writer_create(int dir, const char *shown, const struct op_owner *owner,
				     struct op_db_writer **ret)
{
	struct op_db_writer *writer = calloc(1, sizeof(*writer));
	struct op_error *err;

	if (!writer)
		return op_error_no_memory();
	writer->owner = *owner;
	writer->dir = openat(dir, ".", O_RDONLY | O_CLOEXEC);
	if (writer->dir < 0) {
		err = op_error_os(errno, "cannot open %s", shown);
	} else {
		writer->shown_dir = strdup(shown);
		writer->shown = op_format("%s/" OP_DB_FILE, shown);
		err = writer->shown_dir && writer->shown ? prepare_file(writer) :
							   op_error_no_memory();
	}
	if (err)
		op_db_writer_destroy(writer);
	else
		*ret = writer;
	return err;
}

/* This fails without waiting while a reader has the file open. */
static bool leave_wal(struct op_db_writer *writer)
{
	s64 deadline = op_now() + LEAVE_WAL_TIMEOUT;
	int result;

	while ((result = sqlite3_exec(writer->db, "PRAGMA journal_mode = DELETE", NULL, NULL,
				      NULL)) == SQLITE_BUSY &&
	       op_now() < deadline)
		sqlite3_sleep(10);
	return result == SQLITE_OK;
}

static struct op_error *compact(struct op_db_writer *writer)
{
	_cleanup_close_ int fd = -1;
	char path[64];
	const struct value values[] = { text(path) };
	struct op_error *err = claim_file(writer, COMPACT_FILE, path, sizeof(path));

	if (err)
		return err;
	op_db_begin(writer);
	execute(writer, op_db_drop_indexes);
	err = op_db_commit(writer);
	if (err)
		return err;
	run(writer, COMPACT, VALUES(values));
	if (writer->error)
		return op_db_commit(writer);
	fd = openat(writer->dir, COMPACT_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fsync(fd) < 0 ||
	    renameat(writer->dir, COMPACT_FILE, writer->dir, OP_DB_FILE) < 0)
		return op_error_os(errno, "cannot replace %s", writer->shown);
	return NULL;
}

struct op_error *op_db_writer_finish(struct op_db_writer *writer)
{
	struct op_error *err;

	/* A new file beside the old one's log would be read as damaged. */
	if (!leave_wal(writer))
		return op_error_new("%s is whole but not compacted: %s", writer->shown,
				    sqlite3_errmsg(writer->db));
	unlinkat(writer->dir, COMPACT_FILE, 0);
	err = compact(writer);
	if (err)
		unlinkat(writer->dir, COMPACT_FILE, 0);
	return err;
}

void op_db_writer_destroy(struct op_db_writer *writer)
{
	if (!writer)
		return;
	for (int i = 0; i < NR_STATEMENTS; i++)
		sqlite3_finalize(writer->statements[i]);
	sqlite3_close(writer->db);
	op_close_at(&writer->dir);
	op_error_destroy(writer->error);
	free(writer->shown_dir);
	free(writer->shown);
	free(writer);
}
