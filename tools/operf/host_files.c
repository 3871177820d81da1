// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/base/text.h"
#include "tools/operf/host_files.h"

#define MAX_TABLE_MIB 256
#define ANY_SIZE (-1)

/* One version of a file. Under ANY_SIZE is the latest one with that path and build ID. */
struct file {
	struct {
		const char *path;
		const char *build_id;
		u64 inode;
		s64 size;
		s64 mtime_ns;
	} key;
	struct op_image *image;
};

/* Before Linux 6.8, an overlay shows other inode numbers in mappings than it gives to stat(). */
static bool may_have_other_inode(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* With @is_still_there, the process is known to have the file of this path mapped. */
static int open_if_mapped(const char *path, const struct op_mapping *mapping, bool is_still_there,
			  struct stat *status)
{
	_cleanup_close_ int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd >= 0 && fstat(fd, status) == 0 &&
	    (mapping->build_id[0] || status->st_ino == mapping->inode ||
	     (is_still_there && may_have_other_inode(fd))))
		return op_take_fd(&fd);
	*status = (struct stat){};
	return -1;
}

/* The process may be in a container, or its file may be gone. Only root may follow its links. */
static int open_through_process(const struct op_mapping *mapping, u32 pid, struct stat *status)
{
	char path[PATH_MAX + 64], target[PATH_MAX] = "";
	bool is_there;
	int fd = -1;

	pid = mapping->tid ?: pid;
	/* Most of a build's processes have ended by now. This finds out without a path lookup. */
	if (getsid((pid_t)pid) < 0 && errno == ESRCH)
		return -1;
	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	is_there = readlink(path, target, sizeof(target) - 1) > 0 &&
		op_starts_with(target, mapping->path);
	if (is_there || !mapping->build_id[0])
		fd = open_if_mapped(path, mapping, is_there, status);
	if (fd >= 0)
		return fd;
	snprintf(path, sizeof(path), "/proc/%u/root%s", pid, mapping->path);
	/* The link of a deleted file says so. Its path may lead to another file by now. */
	if (is_there && strcmp(target, mapping->path) != 0)
		return -1;
	return open_if_mapped(path, mapping, is_there, status);
}

static struct op_error *have_read(struct op_host_files *host, struct op_image *image, u64 inode,
				  int fd)
{
	struct op_error *err = NULL;

	image->awaits_unwind_table = host->unwind_jobs && fd >= 0;
	if (image->awaits_unwind_table)
		err = op_unwind_job_add(host->unwind_jobs, image, &image->row, fd);
	return op_error_first(err,
			      op_inspector_submit(host->recording->inspector, image, inode, fd));
}

/* Takes over @fd, which is -1 if the file has not been found. */
static struct op_image *image_of_version(struct op_host_files *host,
					 const struct op_mapping *mapping, u32 pid, int fd,
					 const struct stat *status)
{
	struct file wanted = { .key = { mapping->path, mapping->build_id, mapping->inode,
					status->st_size, op_nanoseconds(status->st_mtim) } };
	struct file *file = op_table_get(&host->files, &wanted.key);
	_cleanup_close_ int unused = fd;
	struct op_image *image;

	if (!file || file->image)
		return file ? file->image : NULL;
	image = file->image =
		op_image_create(&host->recording->images, OP_IMAGE_FILE, mapping->path);
	if (!image)
		return NULL;
	image->row.size = wanted.key.size;
	image->row.mtime_ns = wanted.key.mtime_ns;
	image->row.build_id = mapping->build_id;
	image->mapped_by = (pid_t)pid;
	image->bias = mapping->start - mapping->offset;
	host->error = op_error_first(host->error,
				     have_read(host, image, mapping->inode, op_take_fd(&unused)));
	return image;
}

static struct op_image *file_image(struct op_machine *machine, const struct op_mapping *mapping,
				   u32 pid)
{
	struct op_host_files *host = (struct op_host_files *)machine;
	struct file *latest,
		any = { .key = { mapping->path, mapping->build_id, .size = ANY_SIZE } };
	struct stat status = {};
	int fd = open_through_process(mapping, pid, &status);
	struct op_image *image;

	/* Once the process has gone, the file at its path may be another build. */
	latest = fd < 0 && mapping->build_id[0] ? op_table_find(&host->files, &any.key) : NULL;
	if (latest)
		return latest->image;
	if (fd < 0)
		fd = open_if_mapped(mapping->path, mapping, false, &status);
	image = image_of_version(host, mapping, pid, fd, &status);
	latest = image && mapping->build_id[0] ? op_table_get(&host->files, &any.key) : NULL;
	if (latest)
		latest->image = image;
	return image;
}

static struct op_image *vdso_image(struct op_machine *machine, const struct op_mapping *mapping,
				   u32 pid)
{
	struct op_host_files *host = (struct op_host_files *)machine;

	if (mapping->end <= UINT32_MAX)
		return op_image_vdso32(&host->recording->images, pid);
	if (host->vdso)
		return host->vdso;
	host->vdso = op_image_vdso(&host->recording->images);
	if (host->vdso && host->unwind_jobs)
		host->vdso->unwind_table = op_unwind_table_of_vdso();
	return host->vdso;
}

static bool is_needed(void *context _unused_, const struct op_job *job _unused_)
{
	return true;
}

static struct op_error *take_table(void *context, const struct op_job *job)
{
	struct op_unwind_table *table = op_unwind_job_table(job);
	size_t size = table ? op_unwind_table_size(table) : 0;
	struct op_host_files *host = context;
	struct op_image *image = job->subject;

	image->awaits_unwind_table = false;
	if (host->table_bytes + size <= (size_t)MAX_TABLE_MIB << 20) {
		host->table_bytes += size;
		image->unwind_table = table;
		return NULL;
	}
	free(table);
	op_recording_note(
		host->recording,
		"some stacks may be cut, as the unwind tables of all files were too large for operf");
	return NULL;
}

/* Other users' files are read only in the sandbox, where the dump's times are not used. */
static const char *jit_dump_path(struct op_machine *machine, const struct op_mapping *mapping)
{
	return ((struct op_host_files *)machine)->are_of_workload && !mapping->is_deleted ?
		mapping->path :
		NULL;
}

struct op_error *op_host_files_init(struct op_host_files *host, struct op_recording *recording,
				    bool with_unwind_tables)
{
	static const struct op_job_handlers handlers = { is_needed, take_table, .is_urgent = true };

	*host = (struct op_host_files){ .machine = { file_image, vdso_image, jit_dump_path,
						     .has_monotonic_times = true,
						     .is_this_one = true },
					.recording = recording,
					.files = OP_TABLE(struct file) };
	return with_unwind_tables ? op_job_queue_create(&handlers, host, &host->unwind_jobs) : NULL;
}

void op_host_files_deinit(struct op_host_files *host)
{
	op_job_queue_destroy(host->unwind_jobs);
	op_table_clear(&host->files);
	op_error_destroy(host->error);
}
