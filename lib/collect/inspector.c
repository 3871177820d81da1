// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>
#include <zlib.h>

#include "lib/collect/inspector.h"
#include "lib/sandbox/job_queue.h"

/* After this time, a file that was no ELF file is read again, in case it has become one. */
#define RAW_CODE_TRUST NSEC_PER_SEC
/* opcontrol takes the daemon for hung 120 seconds after its first answer. */
#define MAX_LAST_WAIT (60 * NSEC_PER_SEC)
#define FIRST_EARLY_ASK_INTERVAL (100 * NSEC_PER_MSEC)

/*
 * A file with code and no ELF header, such as a JIT's. It may change with each page that is
 * written, and has no names of its own that could go stale, so all its versions are one image.
 */
struct raw_code {
	struct {
		const char *path;
		u64 inode;
	} key;
	struct op_image *image; /* the version that was read last */
	s64 read_at;
};

struct module_search {
	enum op_module_effort effort;
	size_t count;
	struct op_module_file *files[OP_MAX_WANTED_MODULES];
};

struct op_inspector {
	struct op_images *images;
	struct op_job_queue *queue;
	struct op_table raw_code;
};

static void set_problem(struct op_inspector *inspector, struct op_image *image, const char *problem)
{
	image->problem = op_strings_add(&inspector->images->strings, problem);
	image->changed = true;
}

static const struct raw_code *find_raw_code(const struct op_inspector *inspector, const char *path,
					    u64 inode)
{
	struct raw_code wanted = { .key = { path, inode } };

	return op_table_find(&inspector->raw_code, &wanted.key);
}

struct op_image *op_inspector_find_raw_code(const struct op_inspector *inspector, const char *path,
					    u64 inode, s64 size)
{
	const struct raw_code *known = find_raw_code(inspector, path, inode);

	if (known && known->image->row.size == size && op_now() - known->read_at < RAW_CODE_TRUST)
		return known->image;
	return NULL;
}

static void make_version_of(struct op_image *image, const struct op_image *first)
{
	image->row.identity = first->row.identity;
	image->problem = first->problem;
	image->process = image->mapped_by;
	image->changed = true;
}

static bool is_needed(void *context, const struct op_job *job)
{
	struct op_image *image = job->subject, *known;

	if (job->kind == OP_INSPECT_JIT_MAP)
		image->awaits_sandbox = false;
	if (job->kind != OP_INSPECT_PROGRAM)
		return true;
	known = op_inspector_find_raw_code(context, image->row.path, job->inode, image->row.size);
	if (known)
		make_version_of(image, known);
	image->awaits_inspection = !known;
	return !known;
}

/* The other process has parsed someone's file, so nothing that it says is trusted. */
static bool unpack(const struct op_job *job, struct op_inspection_result *result,
		   struct op_symtab *symtab)
{
	size_t symbols_size;
	const char *at;

	if (job->result_size < sizeof(*result))
		return false;
	memcpy(result, job->result, sizeof(*result));
	at = job->result + sizeof(*result);
	symbols_size = result->nr_symbols * sizeof(struct op_symbol);
	if (job->result_size != sizeof(*result) + symbols_size + result->names_size ||
	    result->segments.count > ARRAY_SIZE(result->segments.items) ||
	    !op_array_extend(&symtab->symbols, result->nr_symbols) ||
	    !op_array_extend(&symtab->names, result->names_size))
		return false;
	memcpy(symtab->symbols.items, at, symbols_size);
	memcpy(symtab->names.items, at + symbols_size, result->names_size);
	result->problem[sizeof(result->problem) - 1] = '\0';
	result->build_id.hex[sizeof(result->build_id.hex) - 1] = '\0';
	result->build_id.hex[strspn(result->build_id.hex, "0123456789abcdef")] = '\0';
	return op_symtab_is_sound(symtab);
}

/* Two programs may share a build ID, and two copies of one may hold different things. */
static bool identify(struct op_images *images, struct op_image *image,
		     const struct op_inspection_result *result)
{
	const char *path = image->row.path;
	char fallback[64];

	snprintf(fallback, sizeof(fallback), "%" PRId64 "-%" PRId64 "-%08x", image->row.size,
		 image->row.mtime_ns, result->checksum);
	if (!op_image_identify(images, image, result->build_id.hex, fallback))
		return false;
	if (image->row.kind == OP_IMAGE_FILE && result->build_id.hex[0])
		image->row.identity = op_strings_format(
			&images->strings, "%s-%" PRId64 "-%08lx", result->build_id.hex,
			image->row.size,
			crc32_z(result->checksum, (const Bytef *)path, strlen(path)));
	return image->row.identity;
}

static bool apply_elf(struct op_inspector *inspector, struct op_image *image,
		      const struct op_inspection_result *result, struct op_symtab *symtab)
{
	return identify(inspector->images, image, result) &&
		op_image_set_segments(image, &result->segments) &&
		op_image_set_symtab(inspector->images, image, symtab);
}

static bool apply_raw_code(struct op_inspector *inspector, struct op_image *image, u64 inode)
{
	struct raw_code new = { { image->row.path, inode }, image, op_now() };
	struct raw_code *entry = op_table_get(&inspector->raw_code, &new.key);
	char identity[64];

	if (!entry)
		return false;
	*entry = new;
	image->process = image->mapped_by;
	snprintf(identity, sizeof(identity), "raw-%" PRIu64 "-%08lx", inode,
		 crc32_z(0, (const Bytef *)image->row.path, strlen(image->row.path)));
	return op_image_identify(inspector->images, image, "", identity);
}

static bool apply_program(struct op_inspector *inspector, const struct op_job *job,
			  const struct op_inspection_result *result, struct op_symtab *symtab)
{
	struct op_image *image = job->subject;
	const struct raw_code *known;

	image->awaits_inspection = false;
	image->problem = NULL;
	if (result->problem[0])
		set_problem(inspector, image, result->problem);
	if (result->is_not_elf)
		return apply_raw_code(inspector, image, job->inode);
	if (result->identified)
		return apply_elf(inspector, image, result, symtab);
	/* A JIT's last version may have gone with its process. */
	known = find_raw_code(inspector, image->row.path, job->inode);
	if (known && !image->row.identity)
		make_version_of(image, known->image);
	return true;
}

/* A map has the addresses of a process, and the locations in a file are offsets. */
static void move_into_file(struct op_symtab *symtab, const struct op_image *image)
{
	size_t kept = 0;

	op_array_for_each(symbol, &symtab->symbols) {
		symbol->address -= image->bias;
		if (symbol->address < (u64)image->row.size)
			symtab->symbols.items[kept++] = *symbol;
	}
	symtab->symbols.count = kept;
}

static bool apply_jit_map(struct op_inspector *inspector, const struct op_job *job,
			  const struct op_inspection_result *result, struct op_symtab *symtab)
{
	struct op_image *image = job->subject;

	image->awaits_sandbox = false;
	if (result->problem[0])
		set_problem(inspector, image, result->problem);
	if (!result->is_contained)
		image->next_early_ask = OP_FOR_EVER;
	if (image->row.kind == OP_IMAGE_FILE)
		move_into_file(symtab, image);
	/* An earlier sandbox may answer after a later one. */
	if (!symtab->symbols.count || (image->symtab && result->size < image->map_size))
		return true;
	if (!image->process_has_ended)
		image->process = job->pid;
	image->map_size = result->size;
	image->problem = NULL;
	op_image_drop_symtab(image);
	return op_image_set_symtab(inspector->images, image, symtab);
}

static bool apply_result(struct op_inspector *inspector, const struct op_job *job)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	struct op_image *image = job->subject;
	struct op_inspection_result result;

	if (!unpack(job, &result, &symtab)) {
		result = (struct op_inspection_result){};
		op_symtab_deinit(&symtab);
		/* Most processes with anonymous code have no map, so nothing is missed then. */
		if (job->kind == OP_INSPECT_PROGRAM)
			snprintf(result.problem, sizeof(result.problem), "%s",
				 job->failure ?: "the process that read it died");
	}
	if (job->kind == OP_INSPECT_PROGRAM)
		return apply_program(inspector, job, &result, &symtab);
	if (job->kind == OP_INSPECT_JIT_MAP)
		return apply_jit_map(inspector, job, &result, &symtab);
	image->awaits_sandbox = false;
	return !result.identified || apply_elf(inspector, image, &result, &symtab);
}

static bool take_finding(const struct op_job *job, size_t *at, struct op_module_finding *ret)
{
	if (job->result_size - *at < sizeof(*ret))
		return false;
	memcpy(ret, job->result + *at, sizeof(*ret));
	*at += sizeof(*ret);
	return ret->size <= job->result_size - *at && ret->outcome <= OP_MODULE_FOUND &&
		(ret->outcome >= OP_MODULE_STRIPPED) == (ret->size > 0);
}

static bool apply_findings(const struct op_job *job)
{
	_cleanup_free_ struct module_search *search = job->subject;
	bool is_whole = true;
	size_t at = 0;

	for (size_t i = 0; i < search->count; i++) {
		struct op_module_finding finding;

		is_whole = is_whole && take_finding(job, &at, &finding);
		if (!is_whole)
			finding = (struct op_module_finding){ .outcome = OP_MODULE_CUT_SHORT };
		if (!op_module_file_update(search->files[i], search->effort, &finding,
					   finding.size ? job->result + at : NULL))
			return false;
		at += finding.size;
	}
	return true;
}

static struct op_error *finish(void *context, const struct op_job *job)
{
	bool ok =
		job->kind == OP_INSPECT_MODULES ? apply_findings(job) : apply_result(context, job);

	return ok ? NULL : op_error_no_memory();
}

struct op_error *op_inspector_create(struct op_images *images, struct op_inspector **ret)
{
	static const struct op_job_handlers handlers = { is_needed, finish, .is_urgent = false };
	struct op_inspector *inspector = malloc(sizeof(*inspector));
	struct op_error *err;

	if (!inspector)
		return op_error_no_memory();
	*inspector =
		(struct op_inspector){ .images = images, .raw_code = OP_TABLE(struct raw_code) };
	err = op_job_queue_create(&handlers, inspector, &inspector->queue);
	if (err)
		free(inspector);
	else
		*ret = inspector;
	return err;
}

void op_inspector_destroy(struct op_inspector *inspector)
{
	if (!inspector)
		return;
	op_job_queue_destroy(inspector->queue);
	op_table_clear(&inspector->raw_code);
	free(inspector);
}

struct op_error *op_inspector_submit(struct op_inspector *inspector, struct op_image *image,
				     u64 inode, int file)
{
	struct op_inspection_request request = { .kind = OP_INSPECT_PROGRAM,
						 .inode = inode,
						 .size = image->row.size,
						 .mtime_ns = image->row.mtime_ns };

	snprintf(request.build_id.hex, sizeof(request.build_id.hex), "%s",
		 image->row.build_id ?: "");
	snprintf(request.path, sizeof(request.path), "%s", image->row.path);
	image->awaits_inspection = true;
	return op_job_queue_add(inspector->queue, image, &request, file, NULL, 0);
}

struct op_error *op_inspector_find_modules(struct op_inspector *inspector,
					   struct op_module_file *const *files, size_t count,
					   const char *folders, enum op_module_effort effort)
{
	struct op_inspection_request request = { .kind = OP_INSPECT_MODULES, .effort = effort };
	struct op_wanted_module wanted[OP_MAX_WANTED_MODULES];
	struct op_error *err = NULL;

	snprintf(request.path, sizeof(request.path), "%s", folders);
	while (!err && count) {
		struct module_search *search = malloc(sizeof(*search));

		if (!search)
			return op_error_no_memory();
		search->effort = effort;
		search->count = MIN(count, OP_MAX_WANTED_MODULES);
		for (size_t i = 0; i < search->count; i++) {
			search->files[i] = files[i];
			files[i]->looked_up = true;
			files[i]->walked_for |= effort == OP_MODULES_WALK;
			wanted[i] = files[i]->wanted;
		}
		files += search->count;
		count -= search->count;
		err = op_job_queue_add(inspector->queue, search, &request, -1, wanted,
				       search->count * sizeof(*wanted));
		if (err)
			free(search);
	}
	return err;
}

static struct op_error *ask_for_vdso32(struct op_inspector *inspector)
{
	struct op_image *image = inspector->images->special[OP_IMAGE_VDSO];
	pid_t process = image && !image->symtab && !image->awaits_sandbox ? image->process : 0;

	if (!process)
		return NULL;
	image->process = 0;
	image->awaits_sandbox = true;
	return op_job_queue_add(
		inspector->queue, image,
		&(struct op_inspection_request){ .kind = OP_INSPECT_VDSO32, .pid = process }, -1,
		NULL, 0);
}

static bool may_have_jit_map(const struct op_image *image)
{
	return image->process && image->row.kind != OP_IMAGE_VDSO;
}

static bool has_ended(pid_t process)
{
	return kill(process, 0) < 0 && errno == ESRCH;
}

static struct op_error *ask_for_jit_map(struct op_inspector *inspector, struct op_image *image,
					pid_t process, s64 started)
{
	struct op_inspection_request request = { .kind = OP_INSPECT_JIT_MAP,
						 .pid = process,
						 .size = image->symtab ? image->map_size : 0,
						 .mtime_ns = started * NSEC_PER_SEC };

	if (image->awaits_sandbox)
		return NULL;
	image->awaits_sandbox = true;
	image->asked_process = process;
	return op_job_queue_add(inspector->queue, image, &request, -1, NULL, 0);
}

struct op_error *op_inspector_ask_for_new_code(struct op_inspector *inspector, s64 started)
{
	struct op_error *err = ask_for_vdso32(inspector);
	s64 now = op_now();

	op_array_for_each(at, &inspector->images->all) {
		struct op_image *image = *at;

		if (err || !may_have_jit_map(image) || now < image->next_early_ask)
			continue;
		image->early_ask_interval =
			2 * image->early_ask_interval ?: FIRST_EARLY_ASK_INTERVAL;
		image->next_early_ask = now + image->early_ask_interval;
		if (!has_ended(image->process))
			err = ask_for_jit_map(inspector, image, image->process, started);
	}
	return err;
}

struct op_error *op_inspector_ask_processes(struct op_inspector *inspector, s64 started)
{
	struct op_error *err = ask_for_vdso32(inspector);

	op_array_for_each(at, &inspector->images->all) {
		struct op_image *image = *at;
		pid_t process = image->process;

		if (err || !may_have_jit_map(image))
			continue;
		/* A JIT may add to its map at any time, so it is read once more after its end. */
		image->process_has_ended = has_ended(process);
		if (!image->symtab || image->process_has_ended)
			image->process = 0;
		err = ask_for_jit_map(inspector, image, process, started);
	}
	return err;
}

int op_inspector_fd(const struct op_inspector *inspector)
{
	return op_job_queue_fd(inspector->queue);
}

struct op_error *op_inspector_collect(struct op_inspector *inspector)
{
	return op_job_queue_collect(inspector->queue);
}

struct op_error *op_inspector_await_names(struct op_inspector *inspector, s64 started, s64 patience)
{
	s64 end = op_now() + patience;
	/* Only its sandbox finds that a file is no ELF file, and so needs a JIT's map. */
	struct op_error *err = op_job_queue_wait(inspector->queue, patience);

	err = err ?: op_inspector_ask_processes(inspector, started);
	return err ?: op_job_queue_wait(inspector->queue, MAX(end - op_now(), patience / 10));
}

void op_inspector_give_up(struct op_inspector *inspector)
{
	/* Without memory for an answer, its file merely stays without names. */
	op_error_destroy(op_job_queue_wait(inspector->queue, MAX_LAST_WAIT));
	op_job_queue_give_up(inspector->queue);
}
