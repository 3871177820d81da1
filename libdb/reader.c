// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>

#include "lib/base/text.h"
#include "libdb/reader.h"
#include "libdb/schema.h"

/* No sum of counts can overflow, and each is exact in a double. */
#define MAX_TOTAL (1LL << 53)

enum table {
	RUNS,
	EVENTS,
	LOSSES,
	NOTES,
	IMAGES,
	SEGMENTS,
	SYMBOLS,
	LOCATIONS,
	FRAMES,
	TASKS,
	SAMPLES,
	ARCS,
	NR_TABLES
};

struct reader {
	struct op_session *session;
	const char *path;
	sqlite3_stmt *row;
	int column;
	size_t first[NR_TABLES]; /* the index of this file's first row */
	size_t rows[NR_TABLES]; /* read so far */
	s64 total;
	OP_ARRAY(u8) depths; /* of this file's frames */
	const char *damage;
	bool no_memory;
};

static s64 number(struct reader *reader)
{
	return sqlite3_column_int64(reader->row, reader->column++);
}

static s64 amount(struct reader *reader)
{
	s64 value = number(reader);

	if (value >= 0)
		return value;
	reader->damage = "a number is negative";
	return 0;
}

static s64 count(struct reader *reader)
{
	s64 value = amount(reader);

	if (value > MAX_TOTAL - reader->total)
		reader->damage = "a count is too large";
	else
		reader->total += value;
	return value;
}

static bool skip_null(struct reader *reader)
{
	bool is_null = sqlite3_column_type(reader->row, reader->column) == SQLITE_NULL;

	reader->column += is_null;
	return is_null;
}

static const char *text(struct reader *reader)
{
	const char *value = (const char *)sqlite3_column_text(reader->row, reader->column++);

	value = op_strings_add(&reader->session->strings, value ?: "");
	reader->no_memory |= !value;
	return value ?: "";
}

/* Only rows that have been read can be referred to, so no stack can loop. */
static u32 reference(struct reader *reader, enum table table)
{
	u64 id = number(reader);

	if (id < 1 || id > reader->rows[table])
		reader->damage = "a row refers to one that is not there";
	return (u32)(reader->first[table] + id - 1);
}

static u32 optional_reference(struct reader *reader, enum table table)
{
	return skip_null(reader) ? OP_NONE : reference(reader, table);
}

static bool read_run(struct reader *reader)
{
	struct op_run *row = op_array_add(&reader->session->runs);

	if (!row)
		return false;
	row->path = reader->path;
	row->command = text(reader);
	row->host = text(reader);
	row->kernel = text(reader);
	row->machine = text(reader);
	row->cpu_model = text(reader);
	row->sampler = text(reader);
	row->cpus = text(reader);
	row->cpu_khz = amount(reader);
	row->started = amount(reader);
	row->updated = amount(reader);
	row->frequency = amount(reader);
	row->depth = amount(reader);
	row->separate = amount(reader);
	row->only_pid = amount(reader);
	row->duration_ns = amount(reader);
	row->cpu_ns = amount(reader);
	row->taken = count(reader);
	row->absorbed_nmis = count(reader);
	row->finished = amount(reader);
	return true;
}

static bool read_event(struct reader *reader)
{
	struct op_event_row *row = op_array_add(&reader->session->events);

	if (!row)
		return false;
	row->run = reference(reader, RUNS);
	row->name = text(reader);
	row->count = amount(reader);
	row->unit_mask = amount(reader);
	row->period = amount(reader);
	row->interrupts = count(reader);
	row->throttled_ns = amount(reader);
	row->starved_ns = amount(reader);
	row->unsupported_cpus = count(reader);
	row->is_hardware = amount(reader);
	return true;
}

static bool read_loss(struct reader *reader)
{
	struct op_loss_row *row = op_array_add(&reader->session->losses);

	if (!row)
		return false;
	row->run = reference(reader, RUNS);
	row->cause = text(reader);
	row->samples = count(reader);
	return true;
}

static bool read_note(struct reader *reader)
{
	return op_array_push(&reader->session->notes, text(reader));
}

static bool read_image(struct reader *reader)
{
	struct op_image_row *row = op_array_add(&reader->session->images);
	int kind = op_name_index(op_image_kind_names, OP_NR_IMAGE_KINDS, text(reader));

	if (!row)
		return false;
	if (kind < 0)
		reader->damage = "an image is of no known kind";
	row->kind = MAX(kind, 0);
	row->path = text(reader);
	row->identity = text(reader);
	row->build_id = text(reader);
	if (row->build_id[strspn(row->build_id, "0123456789abcdef")])
		reader->damage = "a build ID is not hexadecimal";
	row->size = number(reader);
	row->mtime_ns = number(reader);
	return true;
}

static bool read_segment(struct reader *reader)
{
	struct op_segment_row *row = op_array_add(&reader->session->segments);

	if (!row)
		return false;
	row->image = reference(reader, IMAGES);
	row->segment.offset = number(reader);
	row->segment.size = number(reader);
	row->segment.address = number(reader);
	return true;
}

static bool read_symbol(struct reader *reader)
{
	struct op_symbol_row *row = op_array_add(&reader->session->symbols);

	if (!row)
		return false;
	row->image = reference(reader, IMAGES);
	row->address = number(reader);
	row->size = (u32)amount(reader);
	row->name = text(reader);
	return true;
}

static bool read_location(struct reader *reader)
{
	struct op_location_row *row = op_array_add(&reader->session->locations);

	if (!row)
		return false;
	row->image = reference(reader, IMAGES);
	row->address = number(reader);
	row->symbol = optional_reference(reader, SYMBOLS);
	if (!reader->damage && row->symbol != OP_NONE &&
	    reader->session->symbols.items[row->symbol].image != row->image)
		reader->damage = "an address has the name of another image";
	return true;
}

static bool read_frame(struct reader *reader)
{
	struct op_frame_row *row = op_array_add(&reader->session->frames);
	u8 depth = 1;

	if (!row)
		return false;
	row->caller = optional_reference(reader, FRAMES);
	row->location = reference(reader, LOCATIONS);
	if (!reader->damage && row->caller != OP_NONE)
		depth += reader->depths.items[row->caller - reader->first[FRAMES]];
	/* The sampled frame, its callers, and the mark of a cut. */
	if (depth > OP_MAX_DEPTH + 2)
		reader->damage = "a stack is too deep";
	return op_array_push(&reader->depths, depth);
}

static bool read_task(struct reader *reader)
{
	struct op_task_row *row = op_array_add(&reader->session->tasks);

	if (!row)
		return false;
	row->command = text(reader);
	row->application = optional_reference(reader, IMAGES);
	row->tgid = skip_null(reader) ? OP_NONE : (u32)number(reader);
	row->tid = skip_null(reader) ? OP_NONE : (u32)number(reader);
	row->is_target = number(reader);
	return true;
}

static bool read_count(struct reader *reader, op_sample_rows *rows)
{
	struct op_sample_row *row = op_array_add(rows);

	if (!row)
		return false;
	row->frame = reference(reader, FRAMES);
	row->task = reference(reader, TASKS);
	row->event = reference(reader, EVENTS);
	row->cpu = (u32)number(reader);
	row->flags = (u32)number(reader) & OP_STORED_FLAGS;
	row->count = count(reader);
	return true;
}

static bool read_sample(struct reader *reader)
{
	return read_count(reader, &reader->session->samples);
}

static bool read_arc(struct reader *reader)
{
	return read_count(reader, &reader->session->arcs);
}

static const struct {
	const char *query;
	bool numbered; /* the first column is the ID */
	bool (*read)(struct reader *reader);
} tables[NR_TABLES] = {
	[RUNS] = { "SELECT * FROM run ORDER BY id", true, read_run },
	[EVENTS] = { "SELECT * FROM event ORDER BY id", true, read_event },
	[LOSSES] = { "SELECT * FROM loss", false, read_loss },
	[NOTES] = { "SELECT * FROM note", false, read_note },
	[IMAGES] = { "SELECT * FROM image ORDER BY id", true, read_image },
	[SEGMENTS] = { "SELECT * FROM segment", false, read_segment },
	[SYMBOLS] = { "SELECT * FROM symbol ORDER BY id", true, read_symbol },
	[LOCATIONS] = { "SELECT * FROM location ORDER BY id", true, read_location },
	[FRAMES] = { "SELECT * FROM frame ORDER BY id", true, read_frame },
	[TASKS] = { "SELECT * FROM task ORDER BY id", true, read_task },
	[SAMPLES] = { "SELECT * FROM sample UNION ALL " OP_DB_RECENT_SAMPLES, false, read_sample },
	[ARCS] = { "SELECT * FROM arc", false, read_arc },
};

static struct op_error *read_table(struct reader *reader, sqlite3 *db, enum table table)
{
	_cleanup_statement_ sqlite3_stmt *statement = NULL;
	int result;

	if (sqlite3_prepare_v2(db, tables[table].query, -1, &statement, NULL) != SQLITE_OK)
		return op_db_error(db, reader->path);
	reader->row = statement;
	while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
		reader->column = 0;
		if (tables[table].numbered && (u64)number(reader) != reader->rows[table] + 1)
			reader->damage = "rows are missing";
		if (!tables[table].read(reader) || reader->no_memory)
			return op_error_no_memory();
		if (reader->damage)
			return op_db_damaged(reader->path, reader->damage);
		reader->rows[table]++;
	}
	return result == SQLITE_DONE ? NULL : op_db_error(db, reader->path);
}

static struct op_error *read_tables(sqlite3 *db, const char *path, struct op_session *session)
{
	struct reader reader = {
		.session = session,
		.path = op_strings_add(&session->strings, path),
		.first = {
			[RUNS] = session->runs.count,
			[EVENTS] = session->events.count,
			[IMAGES] = session->images.count,
			[SYMBOLS] = session->symbols.count,
			[LOCATIONS] = session->locations.count,
			[FRAMES] = session->frames.count,
			[TASKS] = session->tasks.count,
		},
	};
	struct op_error *err;

	if (!reader.path)
		return op_error_no_memory();
	if (sqlite3_exec(db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK)
		return op_db_error(db, path);
	err = op_db_check_format(db, path, NULL);
	for (int table = 0; !err && table < NR_TABLES; table++)
		err = read_table(&reader, db, table);
	free(reader.depths.items);
	return err;
}

/* A recorder holds a lock on the session's folder. */
static bool is_being_recorded(char *real_path)
{
	_cleanup_close_ int dir = open(dirname(real_path), O_RDONLY | O_CLOEXEC);

	return dir >= 0 && flock(dir, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

struct op_error *op_db_read(const char *path, struct op_session *session)
{
	_cleanup_free_ char *real_path = realpath(path, NULL);
	size_t runs_before = session->runs.count;
	struct op_error *err;
	sqlite3 *db;

	if (!real_path || access(real_path, R_OK) < 0) {
		err = op_error_os(errno, "cannot read %s", path);
		if (err->errnum == EACCES)
			return op_error_hint(err, "a session is for root and for whoever ran sudo");
		return err;
	}
	err = op_db_connect(real_path, path, SQLITE_OPEN_READONLY, &db);
	if (err)
		return err;
	err = read_tables(db, path, session);
	sqlite3_close(db);
	if (!err && session->runs.count > runs_before) {
		struct op_run *last = &session->runs.items[session->runs.count - 1];

		last->in_progress = !last->finished && is_being_recorded(real_path);
	}
	return err;
}
