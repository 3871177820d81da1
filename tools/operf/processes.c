// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/open.h"
#include "tools/operf/processes.h"

#define DELETED " (deleted)"

struct thread {
	u64 key;
	char comm[OP_COMM_SIZE];
};

struct file {
	struct {
		const char *name; /* the build ID, or else the path */
		u64 inode;
		s64 mtime_ns;
	} key;
	struct op_image *image;
};

void op_processes_init(struct op_processes *all, struct op_recording *recording)
{
	*all = (struct op_processes){ .recording = recording,
				      .processes = OP_TABLE(struct op_process),
				      .threads = OP_TABLE(struct thread),
				      .files = OP_TABLE(struct file) };
}

void op_processes_deinit(struct op_processes *all)
{
	for (u32 i = 0; i < all->processes.count; i++)
		free(((struct op_process *)op_table_at(&all->processes, i))->mappings.items);
	op_table_clear(&all->processes);
	op_table_clear(&all->threads);
	op_table_clear(&all->files);
	op_error_destroy(all->error);
}

static struct op_process *process_of(struct op_processes *all, u64 pid)
{
	return op_table_get(&all->processes, &pid);
}

void op_processes_name(struct op_processes *all, u32 pid, u32 tid, const char *comm, bool is_exec)
{
	struct thread *thread = op_table_get(&all->threads, &(u64){ tid });
	struct op_process *process = is_exec ? process_of(all, pid) : NULL;

	if (thread)
		memcpy(memset(thread->comm, 0, OP_COMM_SIZE), comm,
		       strnlen(comm, OP_COMM_SIZE - 1));
	if (process) {
		process->mappings.count = 0;
		process->program = (struct op_mapping){};
	}
}

const char *op_processes_comm(struct op_processes *all, u32 tid)
{
	static const char idle[OP_COMM_SIZE] = "swapper", unknown[OP_COMM_SIZE];
	const struct thread *thread = op_table_find(&all->threads, &(u64){ tid });

	return !tid ? idle : thread ? thread->comm : unknown;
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
	if (!child || !parent)
		return;
	child->program = parent->program;
	op_array_for_each(mapping, &parent->mappings)
		op_array_push(&child->mappings, *mapping);
}

void op_processes_map(struct op_processes *all, u32 pid, struct op_mapping mapping)
{
	struct op_strings *strings = &all->recording->images.strings;
	struct op_process *process = process_of(all, pid);
	size_t kept = 0,
	       length = strlen(mapping.path) -
		(op_ends_with(mapping.path, DELETED) ? strlen(DELETED) : 0);

	mapping.path = op_strings_format(strings, "%.*s", (int)length, mapping.path);
	mapping.build_id = op_strings_add(strings, mapping.build_id);
	if (!process || !mapping.path || !mapping.build_id)
		return;
	op_array_for_each(old, &process->mappings) {
		if (old->start < mapping.start || old->end > mapping.end)
			process->mappings.items[kept++] = *old;
	}
	process->mappings.count = kept;
	op_array_push(&process->mappings, mapping);
	/* The program is the first thing that an exec maps. */
	if (!process->program.path && mapping.path[0] == '/')
		process->program = mapping;
}

static void read_threads(struct op_processes *all, pid_t pid)
{
	char path[64], comm[2 * OP_COMM_SIZE];
	op_ids threads = {};

	op_error_destroy(op_list_threads(pid, &threads));
	op_array_for_each(tid, &threads) {
		snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, *tid);
		op_read_line(path, comm, sizeof(comm));
		op_processes_name(all, pid, *tid, comm, false);
	}
	free(threads.items);
}

/* Lines are "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
void op_processes_read(struct op_processes *all, pid_t pid)
{
	_cleanup_fclose_ FILE *maps = NULL;
	char line[PATH_MAX + 128];

	read_threads(all, pid);
	snprintf(line, sizeof(line), "/proc/%d/maps", pid);
	maps = fopen(line, "re");
	while (maps && fgets(line, sizeof(line), maps)) {
		struct op_mapping mapping = { .build_id = "" };
		char *at;

		line[strcspn(line, "\n")] = '\0';
		mapping.start = strtoull(line, &at, 16);
		mapping.end = strtoull(at + 1, &at, 16);
		if (strlen(at) < strlen(" rwxp ") || at[3] != 'x')
			continue;
		mapping.offset = strtoull(at + strlen(" rwxp"), &at, 16);
		mapping.inode = strtoull(strchrnul(at + 1, ' '), &at, 10);
		mapping.path = at + strspn(at, " ");
		op_processes_map(all, pid, mapping);
	}
}

/* The process's own view comes first: it may be in a container, or the file may be gone. */
static int open_mapped_file(const struct op_mapping *mapping, u32 pid, struct stat *status)
{
	char paths[3][PATH_MAX + 64];

	snprintf(paths[0], sizeof(paths[0]), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
		 mapping->start, mapping->end);
	snprintf(paths[1], sizeof(paths[1]), "/proc/%u/root%s", pid, mapping->path);
	snprintf(paths[2], sizeof(paths[2]), "%s", mapping->path);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		_cleanup_close_ int fd = open(paths[i], O_PATH | O_CLOEXEC);

		if (fd >= 0 && fstat(fd, status) == 0 &&
		    (mapping->build_id[0] || status->st_ino == mapping->inode))
			return op_take_fd(&fd);
	}
	*status = (struct stat){};
	return -1;
}

static struct op_image *file_image(struct op_processes *all, const struct op_mapping *mapping,
				   u32 pid)
{
	struct file *file, wanted = { .key.name = mapping->build_id };
	_cleanup_close_ int fd = -1;
	struct stat status;

	file = mapping->build_id[0] ? op_table_find(&all->files, &wanted.key) : NULL;
	if (file)
		return file->image;
	fd = open_mapped_file(mapping, pid, &status);
	if (!mapping->build_id[0])
		wanted = (struct file){ .key = { mapping->path, mapping->inode,
						 op_nanoseconds(status.st_mtim) } };
	file = op_table_get(&all->files, &wanted.key);
	if (!file || file->image)
		return file ? file->image : NULL;
	file->image = op_image_create(&all->recording->images, OP_IMAGE_FILE, mapping->path);
	if (!file->image)
		return NULL;
	file->image->row.size = status.st_size;
	file->image->row.mtime_ns = op_nanoseconds(status.st_mtim);
	file->image->row.build_id = mapping->build_id;
	file->image->row.identity = mapping->build_id[0] ? mapping->build_id : NULL;
	all->error = op_error_first(all->error,
				    op_inspector_submit(all->recording->inspector, file->image,
							mapping->inode, op_take_fd(&fd)));
	return file->image;
}

static bool has_file(const struct op_mapping *mapping)
{
	return mapping->path[0] == '/' && mapping->path[1] != '/';
}

struct op_process *op_processes_find(struct op_processes *all, u32 pid)
{
	return op_table_find(&all->processes, &(u64){ pid });
}

struct op_image *op_processes_application(struct op_processes *all, struct op_process *process)
{

	if (!process || !process->program.path || !has_file(&process->program))
		return NULL;
	process->program.image =
		process->program.image ?: file_image(all, &process->program, (u32)process->key);
	return process->program.image;
}

struct op_frame op_processes_frame(struct op_processes *all, struct op_mapping *mapping, u32 pid,
				   u64 address)
{
	struct op_images *images = &all->recording->images;

	if (has_file(mapping)) {
		mapping->image = mapping->image ?: file_image(all, mapping, pid);
		return (struct op_frame){ mapping->image,
					  address - mapping->start + mapping->offset };
	}
	if (strcmp(mapping->path, "[vdso]") != 0)
		return (struct op_frame){ op_image_anonymous(images, pid), address };
	if (mapping->end <= UINT32_MAX)
		return (struct op_frame){ op_image_vdso32(images, pid), address - mapping->start };
	all->vdso = all->vdso ?: op_image_vdso(images);
	return (struct op_frame){ all->vdso, address - mapping->start };
}
