// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/perf/processes.h"

#define DELETED " (deleted)"
/* Ended threads are swept away after this many exits, but at most once a second. */
#define EXITS_PER_SWEEP 1024

struct thread {
	u64 key;
	u32 pid;
	bool has_exited;
	bool is_unused; /* since the last sweep */
	char comm[OP_COMM_SIZE];
	const char *cgroup;
};

void op_processes_init(struct op_processes *all, struct op_images *images,
		       struct op_machine *machine)
{
	*all = (struct op_processes){ .images = images,
				      .machine = machine,
				      .processes = OP_TABLE(struct op_process),
				      .threads = OP_TABLE(struct thread) };
}

void op_processes_deinit(struct op_processes *all)
{
	for (u32 i = 0; i < all->processes.count; i++)
		op_mapping_set_put(
			((struct op_process *)op_table_at(&all->processes, i))->mappings);
	op_array_for_each(jit, &all->jits)
		op_jit_code_destroy(*jit);
	free(all->jits.items);
	op_table_clear(&all->processes);
	op_table_clear(&all->threads);
}

static struct op_process *process_of(struct op_processes *all, u64 pid)
{
	return op_table_get(&all->processes, &pid);
}

void op_processes_name(struct op_processes *all, u32 pid, u32 tid, const char *comm, bool is_exec)
{
	struct thread *thread = op_table_get(&all->threads, &(u64){ tid });
	struct op_process *process = is_exec ? process_of(all, pid) : NULL;

	all->changes++;
	if (thread) {
		thread->pid = pid;
		thread->has_exited = false;
		memcpy(memset(thread->comm, 0, OP_COMM_SIZE), comm,
		       strnlen(comm, OP_COMM_SIZE - 1));
	}
	if (process) {
		op_mapping_set_put(process->mappings);
		process->mappings = NULL;
		process->jit = NULL;
		process->version = 0;
		process->program = (struct op_mapping){};
	}
}

const char *op_processes_comm(struct op_processes *all, u32 tid)
{
	static const char idle[OP_COMM_SIZE] = "swapper", unknown[OP_COMM_SIZE];
	struct thread *thread = op_table_look_up(&all->threads, &(struct thread){ .key = tid });

	if (thread)
		thread->is_unused = false;
	return !tid ? idle : thread ? thread->comm : unknown;
}

u32 op_processes_pid_of(struct op_processes *all, u32 tid)
{
	const struct thread *thread = op_table_find(&all->threads, &(u64){ tid });

	return thread ? thread->pid : tid;
}

void op_processes_set_cgroup(struct op_processes *all, u32 tid, const char *path)
{
	struct thread *thread = op_table_look_up(&all->threads, &(struct thread){ .key = tid });

	if (thread)
		thread->cgroup = path;
}

const char *op_processes_cgroup(struct op_processes *all, u32 tid)
{
	const struct thread *thread =
		op_table_look_up(&all->threads, &(struct thread){ .key = tid });

	return thread ? thread->cgroup : NULL;
}

void op_processes_fork(struct op_processes *all, u32 pid, u32 tid, u32 parent_pid, u32 parent_tid)
{
	const struct op_process *parent;
	char comm[OP_COMM_SIZE];
	struct op_process *child;

	memcpy(comm, op_processes_comm(all, parent_tid), sizeof(comm));
	op_processes_name(all, pid, tid, comm, pid != parent_pid);
	child = pid != parent_pid ? process_of(all, pid) : NULL;
	parent = op_table_find(&all->processes, &(u64){ parent_pid });
	if (child)
		child->is_target = parent && parent->is_target;
	if (!child || !parent)
		return;
	/* The parent's version also stands for its generated code, which is not the child's. */
	child->version = parent->jit ? all->changes : parent->version;
	child->program = parent->program;
	child->mappings = op_mapping_set_share(parent->mappings);
}

static bool keeps_thread(void *entry, void *all)
{
	struct thread *thread = entry;
	struct op_process *process;

	if (thread->has_exited && thread->is_unused)
		return false;
	thread->is_unused = true;
	process = op_processes_find(all, thread->pid);
	if (process)
		process->may_have_ended = false;
	return true;
}

static bool keeps_process(void *entry, void *unused _unused_)
{
	struct op_process *process = entry;

	if (process->may_have_ended)
		op_mapping_set_put(process->mappings);
	return !process->may_have_ended;
}

static void sweep(struct op_processes *all)
{
	for (u32 i = 0; i < all->threads.count; i++) {
		const struct thread *thread = op_table_at(&all->threads, i);
		struct op_process *process =
			thread->has_exited ? op_processes_find(all, thread->pid) : NULL;

		if (process)
			process->may_have_ended = true;
	}
	op_table_retain(&all->threads, keeps_thread, all);
	op_table_retain(&all->processes, keeps_process, NULL);
}

void op_processes_exit(struct op_processes *all, u32 tid, u64 time)
{
	struct thread *thread = op_table_find(&all->threads, &(u64){ tid });

	all->changes++;
	if (thread) {
		thread->has_exited = true;
		thread->is_unused = false;
	}
	if (++all->nr_exits < EXITS_PER_SWEEP || time < all->last_sweep + NSEC_PER_SEC)
		return;
	sweep(all);
	all->nr_exits = 0;
	all->last_sweep = time;
}

static const char *path_without_mark(struct op_strings *strings, const char *path)
{
	if (!op_ends_with(path, DELETED))
		return op_strings_add(strings, path);
	return op_strings_format(strings, "%.*s", (int)(strlen(path) - strlen(DELETED)), path);
}

/* A JIT maps its dump only so that profilers learn of it. */
static void note_jit_dump(struct op_processes *all, struct op_process *process,
			  const struct op_mapping *mapping)
{
	const char *path = all->machine->jit_dump_path ?
		all->machine->jit_dump_path(all->machine, mapping) :
		NULL;
	struct op_jit_code *jit =
		path ? op_jit_code_create(all->images, all->machine, mapping->pid, path) : NULL;

	if (jit && op_array_push(&all->jits, jit))
		process->jit = jit;
	else
		op_jit_code_destroy(jit);
}

void op_processes_name_late_code(struct op_processes *all)
{
	op_array_for_each(jit, &all->jits)
		op_jit_code_finish(*jit);
}

void op_processes_map(struct op_processes *all, u32 pid, struct op_mapping mapping)
{
	struct op_strings *strings = &all->images->strings;
	struct op_process *process = process_of(all, pid);

	mapping.pid = pid;
	mapping.is_deleted = op_ends_with(mapping.path, DELETED);
	mapping.path = path_without_mark(strings, mapping.path);
	mapping.build_id = op_strings_add(strings, mapping.build_id);
	all->changes++;
	if (!process || !mapping.path || !mapping.build_id)
		return;
	process->version = all->changes;
	op_mapping_set_add(&process->mappings, mapping);
	if (!process->jit && op_is_jit_dump(mapping.path))
		note_jit_dump(all, process, &mapping);
	/* The program is the first thing that an exec maps. */
	if (mapping.is_program || (!process->program.path && mapping.path[0] == '/'))
		process->program = mapping;
}

/* No loader shares its mappings. JITs do, and name their code by address, unless perf gave it
 * files. */
static bool has_file(const struct op_mapping *mapping)
{
	return mapping->path[0] == '/' && mapping->path[1] != '/' &&
		(!mapping->is_shared || mapping->build_id[0] ||
		 op_is_injected_code(mapping->path)) &&
		strcmp(mapping->path, "/dev/zero") != 0 &&
		strcmp(mapping->path, "/anon_hugepage") != 0;
}

struct op_process *op_processes_find(struct op_processes *all, u32 pid)
{
	struct op_process wanted;

	wanted.key = pid;
	return op_table_look_up(&all->processes, &wanted);
}

static struct op_image *file_image(struct op_processes *all, struct op_mapping *mapping, u32 pid)
{
	struct op_mapping seen = *mapping;

	seen.tid = mapping->pid == pid ? mapping->tid : 0;
	mapping->image = mapping->image ?: all->machine->file_image(all->machine, &seen, pid);
	return mapping->image;
}

struct op_image *op_processes_application(struct op_processes *all, struct op_process *process)
{
	if (process && process->program.image)
		return process->program.image;
	if (!process || !process->program.path || !has_file(&process->program))
		return NULL;
	return file_image(all, &process->program, (u32)process->key);
}

struct op_frame op_processes_resolve(struct op_processes *all, struct op_process *process,
				     u64 address)
{
	struct op_mapping *mapping =
		process ? op_mapping_set_find(process->mappings, address) : NULL;
	u32 pid = process ? (u32)process->key : 0;
	struct op_frame frame;

	if (!mapping)
		return (struct op_frame){};
	if (mapping->image || has_file(mapping))
		return (struct op_frame){ mapping->image ?: file_image(all, mapping, pid),
					  address - mapping->start + mapping->offset };
	if (!strcmp(mapping->path, "[vdso]"))
		return (struct op_frame){ all->machine->vdso_image(all->machine, mapping, pid),
					  address - mapping->start };
	if (process->jit && op_jit_code_find(process->jit, address, &frame))
		return frame;
	return (struct op_frame){ op_image_anonymous(all->images, pid), address };
}
