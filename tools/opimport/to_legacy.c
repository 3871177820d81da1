// SPDX-License-Identifier: GPL-2.0-or-later
/* The tree of sample files. It has no place for names, contexts, commands or whole stacks. */
#include "lib/base/dir.h"
#include "lib/base/text.h"
#include "lib/profile/tally.h"
#include "tools/opimport/convert.h"

struct sample_file {
	struct {
		u32 owner, image, callee, event, tgid, tid, cpu, unused;
	} key;
	struct op_legacy_file file;
};

static bool add_count(const struct op_profile *profile, struct op_table *files,
		      const struct op_sample_row *sample, u32 frame, u32 callee)
{
	const struct op_task_row *task = &profile->session.tasks.items[sample->task];
	bool threads = profile->separate & OP_SEPARATE_THREAD;
	u32 image = op_frame_function(profile, frame)->symbol.image;
	struct op_legacy_entry entry = { op_frame_site(profile, frame)->address,
					 op_sample_weight(sample) };
	struct sample_file *file,
		wanted = { .key = {
				   op_profile_owner(profile, sample, image),
				   image,
				   OP_NONE,
				   profile->event_classes.items[sample->event],
				   threads ? task->tgid : OP_NONE,
				   threads ? task->tid : OP_NONE,
				   profile->separate & OP_SEPARATE_CPU ? sample->cpu : OP_NONE,
				   0,
			   } };

	if (profile->images.items[image].row.kind == OP_IMAGE_CUT)
		return true;
	if (callee != OP_NONE) {
		wanted.key.callee = op_frame_function(profile, callee)->symbol.image;
		entry.key = (entry.key + 1) << 32 | (u32)op_frame_site(profile, callee)->address;
	}
	file = op_table_get(files, &wanted.key);
	return file && op_array_push(&file->file.entries, entry);
}

static bool add_rows(const struct op_profile *profile, struct op_table *files,
		     const op_sample_rows *rows)
{
	bool whole = true;

	op_array_for_each(sample, rows) {
		if (rows == &profile->selection.samples)
			whole = whole && add_count(profile, files, sample, sample->frame, OP_NONE);
		op_for_each_frame(frame, profile, sample) {
			if (op_frame_caller(profile, frame) != OP_NONE)
				whole = whole &&
					add_count(profile, files, sample,
						  op_frame_caller(profile, frame), frame);
		}
	}
	return whole;
}

static void print_anonymous(const char *path, FILE *out)
{
	const char *tgid = strstr(path, " (tgid:"), *range = strstr(path, " range:");
	u64 start = 0, end = UINT64_MAX;
	char *dash;

	if (range) {
		start = strtoull(range + strlen(" range:"), &dash, 16);
		end = strtoull(dash + !!*dash, NULL, 16);
	}
	fprintf(out, "{anon:%.*s}/%lu.0x%" PRIx64 ".0x%" PRIx64,
		(int)MIN(strcspn(path, "/"), tgid ? (size_t)(tgid - path) : SIZE_MAX), path,
		tgid ? strtoul(tgid + strlen(" (tgid:"), NULL, 10) : 0, start, end);
}

static void print_image(const struct op_profile *profile, u32 number, bool is_application,
			FILE *out)
{
	const struct op_profile_image *image = &profile->images.items[number];
	const char *path = image->row.kind == OP_IMAGE_FILE ? image->long_name : image->row.path;

	if (op_image_kind_is_kernel(image->row.kind) && !(path[0] == '/' && strchr(path + 1, '/')))
		fprintf(out, "{kern}/%s",
			image->row.kind == OP_IMAGE_KERNEL ? "no-vmlinux" :
							     op_base_name(image->long_name));
	else if (path[0] == '/' || is_application)
		fprintf(out, "{root}/%s", path + (path[0] == '/'));
	else
		print_anonymous(path, out);
}

static void print_field(u32 number, FILE *out)
{
	if (number == OP_NONE)
		fputs(".all", out);
	else
		fprintf(out, ".%u", number);
}

static char *file_name(const struct op_profile *profile, const struct sample_file *file)
{
	const struct op_event_row *event = &profile->session.events.items[file->key.event];
	struct op_text name;
	FILE *out = op_text_open(&name);

	if (!out)
		return NULL;
	print_image(profile, file->key.owner, true, out);
	fputs("/{dep}/", out);
	print_image(profile, file->key.image, false, out);
	if (file->key.callee != OP_NONE) {
		fputs("/{cg}/", out);
		print_image(profile, file->key.callee, false, out);
	}
	fputc('/', out);
	for (const char *letter = event->name; *letter; letter++)
		fputc(strchr("/.", *letter) ? '_' : *letter, out);
	fprintf(out, ".%u.%u", file->file.count, file->file.unit_mask);
	print_field(file->key.tgid, out);
	print_field(file->key.tid, out);
	print_field(file->key.cpu, out);
	return op_text_close(&name);
}

/* If no old CPU type fits, a hardware event gets the architectural type, and any other "timer". */
static void fill_header(const struct op_profile *profile, struct sample_file *file, u32 version)
{
	const struct op_event_row *event = &profile->session.events.items[file->key.event];
	const struct op_run *run = &profile->session.runs.items[event->run];
	const struct op_image_row *image = &profile->images.items[file->key.image].row;
	const struct op_legacy_cpu *cpu = op_legacy_cpu_by_name(run->machine);
	bool is_timer = op_event_is_timer(event);

	if (!cpu || cpu->numbers[version >= OP_LEGACY_VERSION_1] < 0)
		cpu = op_legacy_cpu_by_name(event->is_hardware ? "i386/arch_perfmon" : "timer");
	file->file.version = version;
	file->file.cpu_type = cpu->numbers[version >= OP_LEGACY_VERSION_1];
	file->file.count = is_timer ? 0 : (u32)MIN(event->count ?: event->period, UINT32_MAX - 1);
	file->file.unit_mask = (u32)event->unit_mask;
	file->file.mhz = (double)run->cpu_khz / 1000;
	file->file.mtime = image->mtime_ns / NSEC_PER_SEC;
	file->file.is_kernel = op_image_kind_is_kernel(image->kind);
	file->file.callee_is_kernel = file->key.callee != OP_NONE &&
		op_image_kind_is_kernel(profile->images.items[file->key.callee].row.kind);
}

/* Two images may get the same file name, so this adds to a file that is there. */
static struct op_error *write_file(const struct op_profile *profile, struct sample_file *file,
				   const char *dir)
{
	_cleanup_free_ char *name = file_name(profile, file);
	_cleanup_free_ char *path = name ? op_path_below(dir, name) : NULL;

	return path ? op_dir_make_parents(path) ?: op_legacy_file_add_to(&file->file, path) :
		      op_error_no_memory();
}

struct op_error *op_write_legacy_session(struct op_profile *profile, const char *dir, u32 version)
{
	_cleanup_table_ struct op_table files = OP_TABLE(struct sample_file);
	struct op_error *err = NULL;

	if (!add_rows(profile, &files, &profile->selection.samples) ||
	    !add_rows(profile, &files, &profile->selection.arcs))
		err = op_error_no_memory();
	for (u32 i = 0; i < files.count; i++) {
		struct sample_file *file = op_table_at(&files, i);

		fill_header(profile, file, version);
		err = err ?: write_file(profile, file, dir);
		op_legacy_file_deinit(&file->file);
	}
	return err;
}
