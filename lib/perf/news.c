// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/perf/news.h"

static void on_mmap(struct op_perf_translator *translator, const struct perf_event_header *record,
		    u64 time)
{
	struct op_processes *processes = &translator->code.processes;
	struct op_build_id build_id;
	struct op_mapping mapping;
	u32 pid = op_perf_parse_mapping(record, &build_id, &mapping);

	/* All processes outside our PID namespace have the ID 0, and cannot be told apart. */
	if (!pid || (record->misc & PERF_RECORD_MISC_MMAP_DATA) ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK & ~PERF_RECORD_MISC_USER))
		return;
	mapping.time = time;
	mapping.is_program = translator->misses_execs &&
		!strncmp(op_base_name(mapping.path), op_processes_comm(processes, pid),
			 OP_COMM_SIZE - 1);
	op_processes_map(processes, pid, mapping);
}

static void on_fork(struct op_perf_translator *translator, const struct op_perf_fork_record *record)
{
	struct op_processes *processes = &translator->code.processes;

	op_processes_fork(processes, record->pid, record->tid, record->parent_pid,
			  record->parent_tid);
	/* perf makes this record up for a process that is running, and its own mappings follow. */
	if ((record->header.misc & PERF_RECORD_MISC_FORK_EXEC) && record->pid == record->tid)
		op_processes_name(processes, record->pid, record->tid, "", true);
}

static void follow_thread(struct op_perf_translator *translator,
			  const struct perf_event_header *record)
{
	const struct op_perf_fork_record *fork = (const void *)record;
	struct op_switches *switches = &translator->switches;
	struct op_perf_sample raw;
	struct op_sighting seen;

	if (!op_perf_parse_trailer(record, translator->switch_sample_type, &raw))
		return;
	seen = op_perf_sighting_of(&raw);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		seen.pid = fork->pid;
		seen.tid = fork->tid;
		if (record->type == PERF_RECORD_EXIT)
			op_switches_exit(switches, &seen);
		else
			op_switches_fork(switches, fork->parent_tid, &seen);
	} else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		op_switches_out(switches, &seen,
				record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	} else {
		op_switches_in(switches, &seen);
	}
}

void op_perf_news_apply(struct op_perf_translator *translator,
			const struct perf_event_header *record, u64 time)
{
	const struct op_perf_comm_record *comm = (const void *)record;
	const struct op_perf_cgroup_record *cgroup = (const void *)record;
	const struct op_perf_fork_record *fork = (const void *)record;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		on_mmap(translator, record, time);
		break;
	case PERF_RECORD_CGROUP:
		op_cgroups_add(
			&translator->cgroups, cgroup->id,
			op_strings_add(&translator->recording->images.strings, cgroup->path));
		translator->last_task.round = 0;
		break;
	case PERF_RECORD_COMM:
		op_processes_name(&translator->code.processes, comm->pid, comm->tid, comm->comm,
				  record->misc & PERF_RECORD_MISC_COMM_EXEC);
		if (comm->tid == translator->launched &&
		    (record->misc & PERF_RECORD_MISC_COMM_EXEC))
			op_switches_begin(&translator->switches,
					  &(struct op_sighting){ .pid = comm->pid,
								 .tid = comm->tid,
								 .time = time },
					  OP_STATE_RUNNING);
		break;
	case PERF_RECORD_FORK:
		on_fork(translator, fork);
		follow_thread(translator, record);
		break;
	case PERF_RECORD_EXIT:
		follow_thread(translator, record);
		op_processes_exit(&translator->code.processes, fork->tid, time);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		follow_thread(translator, record);
		break;
	case PERF_RECORD_KSYMBOL:
		op_perf_apply_ksymbol(&translator->code.kernel.dynamic, record, time);
		translator->code.kernel_version++;
		break;
	}
}
