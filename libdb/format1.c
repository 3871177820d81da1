// SPDX-License-Identifier: GPL-2.0-or-later
/* Format 1 does not store an event's unit or what it sees, so both are inferred from names. */
#include "libdb/format1.h"
#include "libdb/schema.h"

/* clang-format off */
#define IS_TIME "(period AND name IN ('TIMER', 'cpu-clock', 'task-clock'))"

#define UNIT \
	"CASE WHEN " IS_TIME " THEN 'nanoseconds' WHEN name = 'TIMER' THEN 'ticks'" \
	" WHEN upper(name) IN ('CYCLES', 'CPU_CLK_UNHALTED', 'CPU_CYCLES', 'GLOBAL_POWER_EVENTS')" \
	" THEN 'cycles' ELSE 'events' END"

/* The numbers are those of enum op_sight. */
#define SEES \
	"(SELECT CASE sampler WHEN 'legacy' THEN 0 ELSE 1 + 16 + 2 * (sampler <> 'perf') +" \
	" CASE WHEN sampler = 'nmi-timer' THEN 4 WHEN " IS_TIME " THEN 0" \
	" WHEN is_hardware AND machine <> 'x86_64' THEN 8 ELSE 4 END END" \
	" FROM run WHERE run.id = event.run)"

#define NMI_CLOCK "CASE sampler WHEN 'nmi-timer' THEN 'pacer' END"

/* In format 1, a row of the table "recent" has a JSON object that maps frames to counts. */
#define SAMPLES \
	"SELECT NULL, " OP_DB_SAMPLE_COLUMNS " FROM sample UNION ALL" \
	" SELECT NULL, CAST(key AS INT), task, event, cpu, flags, value" \
	" FROM recent, json_each(counts)"

const char op_format1_runs[] = OP_DB_ROWS("run", "id, " OP_DB_RUN_COLUMNS ", " NMI_CLOCK ", NULL, 0, 0, 0, 0, 0");
const char op_format1_events[] =
	OP_DB_ROWS("event", "id, " OP_DB_EVENT_COLUMNS ", " UNIT ", " SEES ", 0, ''");
const char op_format1_tasks[] = OP_DB_ROWS("task", "id, " OP_DB_TASK_COLUMNS ", NULL");
const char op_format1_samples[] =
	"SELECT " OP_DB_TAKE_ROW "(NULL, " OP_DB_SAMPLE_COLUMNS ") FROM (" SAMPLES ")";
/* clang-format on */
