// SPDX-License-Identifier: GPL-2.0-or-later
/* The views that users are promised. docs/session-format.md lists their columns. */
#include "libdb/packed.h"
#include "libdb/schema.h"
#include "libdb/session.h"

/* clang-format off */
/* The value of a column of the packed page "p", in its row number @slot. */
#define UNPACK(column, slot) \
	"(p." column " + CAST(substr(hex(p." column "_digits), 1 + " slot " * " WIDTH(column) "," \
	" " WIDTH(column) ") AS INT))"
#define WIDTH(column) "length(p." column "_digits) * 2 / p.size"
/* The cast makes it compare with text as a column of the type INT does. */
#define UNPACK_ADDRESS(slot) "CAST(" UNPACK("high", slot) " << 32 | " UNPACK("low", slot) " AS INT)"
/* Has a row for each row of the page "p". Its column "key" counts them. */
#define SLOTS "json_each('[0' || replace(hex(zeroblob(p.size - 1)), '00', ',0') || ']')"

/*
 * For a scan of all rows, it pays to spell out each page's digits only once. The digit at the end is
 * there because substr() makes null of an empty blob.
 */
#define SPELL_OUT(column) \
	", " column ", CAST(hex(" column "_digits) || '0' AS BLOB) AS " column "_text," \
	" " WIDTH(column) " AS " column "_width"
#define SPELLED(column) \
	column " + CAST(substr(" column "_text, 1 + key * " column "_width, " column "_width) AS INT)"
#define SAMPLES_OF(pages) \
	"(SELECT first + key AS id, " SPELLED("frame") " AS frame, " SPELLED("task") " AS task," \
	" " SPELLED("event") " AS event, " SPELLED("cpu") " AS cpu, " SPELLED("flags") " AS flags," \
	" " SPELLED("count") " AS count FROM (SELECT first, size" SPELL_OUT("frame") \
	SPELL_OUT("task") SPELL_OUT("event") SPELL_OUT("cpu") SPELL_OUT("flags") SPELL_OUT("count") \
	" FROM packed_sample p WHERE " pages " LIMIT -1 OFFSET 0) p, " SLOTS " LIMIT -1 OFFSET 0)"
#define HAS_DETAILS "EXISTS (SELECT 1 FROM detail WHERE sample BETWEEN first AND first + size)"

/* Joins a frame to its image "i" and its symbol "y". */
#define NAMES_OF(frame) \
	" CROSS JOIN packed_location p ON p.first = (" frame ".location - 1) / 64 * 64 + 1" \
	" CROSS JOIN image i ON i.id = " UNPACK("image", SLOT_OF(frame)) \
	" LEFT JOIN symbol y ON y.id = " UNPACK("symbol", SLOT_OF(frame))
#define SLOT_OF(frame) "(" frame ".location - p.first)"
_Static_assert(OP_PACKED_ROWS == 64, "NAMES_OF() finds a page by its size");
#define FUNCTION "coalesce(y.name, '[unknown]')"

#define STATE \
	"CASE d.state WHEN 0 THEN 'running' WHEN 1 THEN 'runnable' WHEN 2 THEN 'asleep'" \
	" ELSE 'blocked' END"
#define CONTEXT(flags) \
	"CASE " flags " & 3 WHEN 0 THEN 'task' WHEN 1 THEN 'softirq' WHEN 2 THEN 'hardirq'" \
	" ELSE 'idle' END"
#define FUNCTION_OF(frame) "(SELECT " FUNCTION " FROM frame f" NAMES_OF("f") " WHERE f.id = " frame ")"
#define DETAILS \
	" FROM " SAMPLES_OF(HAS_DETAILS) " s CROSS JOIN detail d ON d.sample = s.id JOIN event e ON e.id = s.event" \
	" JOIN task t ON t.id = s.task"

#define WAIT_VIEWS \
	"CREATE VIEW waits AS SELECT d.weight AS ns, s.count, d.longest AS max_ns, " STATE " AS state," \
	" t.command, " FUNCTION_OF("d.waits_in") " AS function, w.command AS waker_command," \
	" CASE WHEN w.id THEN " CONTEXT("d.cause_flags") " END AS waker_context," \
	" " FUNCTION_OF("d.wakes_in") " AS waker_function," \
	" e.sees >> 6 & 1 AS estimated, s.flags >> 12 & 1 AS unfinished, t.tgid AS pid, t.tid," \
	" w.tid AS waker_tid, e.run, s.frame AS stack, d.cause_frame AS waker_stack" DETAILS \
	" LEFT JOIN task w ON w.id = d.cause_task WHERE e.sees & 2081184 = 32;" \
	"CREATE VIEW thread_states AS SELECT d.weight AS ns, " STATE " AS state, t.command," \
	" t.tgid AS pid, t.tid, e.run" DETAILS " WHERE e.sees & 128;"

#define OBJECT_DETAILS DETAILS " JOIN object o ON o.id = d.object"
#define LOCK_VIEWS \
	"CREATE VIEW lock_waiters AS SELECT d.weight AS ns, o.name AS lock, o.kind AS type," \
	" o.instances, CASE WHEN NOT e.sees & 64 THEN s.count END AS count," \
	" CASE WHEN NOT e.sees & 64 THEN d.longest END AS max_ns, t.command," \
	" " FUNCTION_OF("s.frame") " AS function, " CONTEXT("s.flags") " AS context," \
	" e.sees >> 6 & 1 OR s.flags >> 13 & 1 AS estimated, t.tgid AS pid, t.tid, e.run," \
	" s.frame AS stack" OBJECT_DETAILS " WHERE e.sees & 768 = 256;" \
	"CREATE VIEW lock_holders AS SELECT d.weight AS ns, o.name AS lock," \
	" o.kind AS type, h.command, " FUNCTION_OF("d.cause_frame") " AS function," \
	" " CONTEXT("d.cause_flags") " AS context, d.cause_flags >> 15 & 1 AS inferred," \
	" h.tgid AS pid, h.tid, e.run, d.cause_frame AS stack, s.frame AS waiter_stack," \
	" d.cause_flags >> 8 & 1 AS estimated," \
	" CASE WHEN d.cause_flags >> 9 & 1 THEN 0 ELSE s.count END AS observations" \
	OBJECT_DETAILS " JOIN task h ON h.id = d.cause_task WHERE e.sees & 512 AND d.weight;"

/*
 * The samples of each location and event. Naming so few rows costs little, and SQLite sorts fastest
 * by one number, so the key has both.
 */
#define BY_LOCATION \
	"(SELECT place >> 24 AS location, place & 16777215 AS event, samples FROM (SELECT f.location << 24 |" \
	" " SPELLED("event") " AS place, sum(" SPELLED("count") ") AS samples FROM (SELECT size" \
	SPELL_OUT("frame") SPELL_OUT("event") SPELL_OUT("count") " FROM packed_sample p LIMIT -1 OFFSET 0) p, " \
	SLOTS " CROSS JOIN frame f ON f.id = " SPELLED("frame") " GROUP BY 1))"
/* Runs may have different periods, so the percentages weigh each sample by its own. */
#define AMOUNT "sum(1.0 * s.samples * max(e.period, 1))"
#define SHARES_BY(columns, groups) \
	"SELECT sum(s.samples) AS samples, round(100.0 * " AMOUNT " / sum(" AMOUNT ")" \
	" OVER (PARTITION BY e.name), 2) AS percent, " columns ", e.name AS event FROM " BY_LOCATION " s" \
	NAMES_OF("s") " JOIN event e ON e.id = s.event WHERE NOT e.sees & 32" \
	" GROUP BY " groups " ORDER BY 1 DESC;"

#define ADDRESS UNPACK_ADDRESS(SLOT_OF("f"))

const char op_db_create_views[] =
	"CREATE VIEW stacks AS SELECT f.id AS stack, f.caller, i.path AS image,"
	" " FUNCTION " AS function, " ADDRESS " AS address FROM frame f" NAMES_OF("f") ";"
	"CREATE VIEW samples AS SELECT CAST(s.count AS INT) AS samples, e.name AS event,"
	" " FUNCTION " AS function, i.path AS image, " ADDRESS " AS address,"
	" " CONTEXT("s.flags") " AS context, s.flags >> 2 & 1 AS irqs_off, t.command,"
	" t.tgid AS pid, t.tid, nullif(s.cpu, -1) AS cpu, e.run, f.id AS stack"
	" FROM " SAMPLES_OF("1") " s JOIN frame f ON f.id = s.frame" NAMES_OF("f")
	" JOIN task t ON t.id = s.task"
	" JOIN event e ON e.id = s.event WHERE NOT e.sees & 32;"
	"CREATE VIEW functions AS " SHARES_BY(FUNCTION " AS function, i.path AS image", "3, 4, 5")
	"CREATE VIEW images AS " SHARES_BY("i.path AS image", "3, 4")
	"CREATE VIEW callers AS SELECT sum(s.samples) AS samples, s.function, s.image,"
	" " FUNCTION " AS caller, i.path AS caller_image, s.event FROM samples s"
	" JOIN frame f ON f.id = s.stack"
	" JOIN frame c ON c.id = f.caller" NAMES_OF("c")
	" GROUP BY 2, 3, 4, 5, 6 ORDER BY 1 DESC;"
	"CREATE VIEW runs AS SELECT id AS run, datetime(started, 'unixepoch') AS started,"
	" command, host, kernel, sampler, duration_ns / 1e9 AS seconds, taken,"
	" (SELECT coalesce(sum(samples), 0) FROM loss WHERE loss.run = run.id"
	" AND cause NOT GLOB '" OP_WAIT_LOSS_PREFIX "*') AS lost FROM run;"
	WAIT_VIEWS LOCK_VIEWS
	"CREATE VIEW calls AS SELECT o.name, o.kind, t.command, " CONTEXT("s.flags") " AS context,"
	" t.is_target AS in_workload, CASE WHEN s.flags >> 12 & 1 THEN 'unfinished'"
	" WHEN s.flags >> 13 & 1 THEN 'missed' ELSE 'returned' END AS outcome, s.count,"
	" d.weight AS ns, d.longest AS max_ns, e.run" OBJECT_DETAILS " WHERE e.sees & 16384;"
	"CREATE VIEW memory AS SELECT (e.sees >> 19 & 1) * d.weight AS live_bytes,"
	" (e.sees >> 17 & 1) * d.weight AS bytes, (e.sees >> 17 & 1) * s.count AS count,"
	" o.name AS cache, o.kind, " FUNCTION_OF("s.frame") " AS function, t.command,"
	" " CONTEXT("s.flags") " AS context, t.is_target AS in_workload, s.flags >> 13 & 1 AS estimated,"
	" t.tgid AS pid, t.tid, e.run, s.frame AS stack" OBJECT_DETAILS " WHERE e.sees & 655360;"
	"CREATE VIEW fields AS SELECT s.count AS samples, d.weight, e.name AS event,"
	" substr(o.kind, 7) AS field, o.name AS value, " FUNCTION_OF("s.frame") " AS function,"
	" t.command, t.tgid AS pid, t.tid, e.run, s.frame AS stack" DETAILS
	" LEFT JOIN object o ON o.id = d.object WHERE o.kind GLOB '" OP_FIELD_KIND "*' OR e.weight != '';"
	"CREATE VIEW stalls AS SELECT start_ns / 1e9 AS start, ns / 1e9 AS duration,"
	" uncertainty_ns / 1e9 AS uncertainty, cpu, irqs_off, run FROM stall;"
	"CREATE VIEW markers AS SELECT time_ns / 1e9 AS time, kind, rule, ns / 1e9 AS duration,"
	" is_unfinished AS unfinished, nullif(cpu, -1) AS cpu, nullif(tid, -1) AS tid, text, run FROM marker;";
/* clang-format on */
