// SPDX-License-Identifier: GPL-2.0-or-later
/* The names that the binaries give now go into the session, which then stands alone. */
#include "lib/profile/kernel_code.h"
#include "lib/profile/save.h"
#include "libdb/reader.h"
#include "libdb/store.h"

#define TICK_NS 1000

/* The copy gets only the rows that its samples need. Its texts are the profile's. */
struct conversion {
	const struct op_profile *profile;
	struct op_session copy;
	/* For each of the profile's functions, sites, tasks and objects, an index plus one; or 0.
	 */
	u32 *symbols, *locations, *tasks, *objects;
	bool no_memory;
};

#define add_row(conversion, table, row) \
	((conversion)->no_memory |= !op_array_push(&(conversion)->copy.table, row))

/* Adds @row unless *@place has its index already, and gives that index. */
#define add_once(conversion, table, place, row)                        \
	({                                                             \
		u32 *_place = (place);                                 \
		if (!*_place && !add_row(conversion, table, row))      \
			*_place = (u32)(conversion)->copy.table.count; \
		*_place - 1;                                           \
	})

static void copy_runs(struct conversion *conversion)
{
	const struct op_session *session = &conversion->profile->session;

	op_array_for_each(row, &session->runs)
		add_row(conversion, runs, *row);
	op_array_for_each(row, &session->events)
		add_row(conversion, events, *row);
	op_array_for_each(row, &session->losses)
		add_row(conversion, losses, *row);
	op_array_for_each(row, &session->notes)
		add_row(conversion, notes, *row);
	op_array_for_each(row, &session->stalls)
		add_row(conversion, stalls, *row);
	op_array_for_each(row, &session->markers)
		add_row(conversion, markers, *row);
}

/* The copy of a module or vDSO, if the image's session has one. */
static void copy_file(struct conversion *conversion, const struct op_profile_image *image)
{
	const struct op_run *run = &conversion->profile->session.runs.items[image->run];

	if (!run->is_imported)
		conversion->no_memory |=
			!op_db_read_files(run->path, image->row.build_id, &conversion->copy);
}

static void copy_images(struct conversion *conversion)
{
	for (u32 index = 0; index < conversion->profile->images.count; index++) {
		const struct op_profile_image *image = &conversion->profile->images.items[index];
		const struct op_segments *segments =
			image->binary ? &image->binary->segments : &image->segments;

		add_row(conversion, images, image->row);
		for (u32 i = 0; image->row.kind == OP_IMAGE_FILE && i < segments->count; i++)
			add_row(conversion, segments,
				((struct op_segment_row){ index, segments->items[i] }));
		if (image->row.kind != OP_IMAGE_FILE && image->row.build_id[0])
			copy_file(conversion, image);
	}
}

static u32 copy_location(struct conversion *conversion, u32 frame)
{
	const struct op_profile *profile = conversion->profile;
	const struct op_symbol_row *symbol = &op_frame_function(profile, frame)->symbol;
	const struct op_site *site = op_frame_site(profile, frame);
	struct op_location_row row = { symbol->image, OP_NONE, site->address };

	if (symbol->name)
		row.symbol = add_once(conversion, symbols, &conversion->symbols[site->function],
				      *symbol);
	return add_once(conversion, locations,
			&conversion->locations[profile->frames.items[frame].site], row);
}

static void copy_frames(struct conversion *conversion)
{
	for (u32 i = 0; i < conversion->profile->frames.count; i++) {
		struct op_frame_row frame = { op_frame_caller(conversion->profile, i),
					      copy_location(conversion, i) };

		add_row(conversion, frames, frame);
	}
}

static u32 copy_task(struct conversion *conversion, u32 index)
{
	const struct op_profile *profile = conversion->profile;
	struct op_task_row task;

	if (index == OP_NONE)
		return index;
	task = profile->session.tasks.items[index];
	if (task.application != OP_NONE)
		task.application = profile->images.items[task.application].same_as;
	return add_once(conversion, tasks, &conversion->tasks[index], task);
}

static struct op_sample_row convert(struct conversion *conversion, struct op_sample_row row)
{
	const struct op_session *session = &conversion->profile->session;
	struct op_detail_row detail;

	row.task = copy_task(conversion, row.task);
	if (row.detail == OP_NONE)
		return row;
	detail = session->details.items[row.detail];
	detail.cause_task = copy_task(conversion, detail.cause_task);
	if (detail.object != OP_NONE)
		detail.object = add_once(conversion, objects, &conversion->objects[detail.object],
					 session->objects.items[detail.object]);
	row.detail = (u32)conversion->copy.details.count;
	add_row(conversion, details, detail);
	return row;
}

static int compare_times(const void *left, const void *right, void *context _unused_)
{
	const struct op_time_row *a = left, *b = right;

	return COMPARE(a->cpu, b->cpu) ?: COMPARE(a->time_ns, b->time_ns);
}

static void copy_samples(struct conversion *conversion)
{
	const struct op_profile *profile = conversion->profile;
	const struct op_timeline *timeline = &profile->timeline;

	for (u32 i = 0; i < profile->selection.samples.count; i++) {
		struct op_sample_row row = convert(conversion, profile->selection.samples.items[i]);
		const u32 *firsts = &timeline->firsts[row.stored_row];

		add_row(conversion, samples, row);
		for (u32 at = firsts[0]; at < firsts[1]; at++) {
			struct op_time_row time = profile->session.times.items[timeline->order[at]];

			time.sample = i;
			time.time_ns -= time.time_ns % TICK_NS;
			add_row(conversion, times, time);
		}
	}
	op_array_sort(&conversion->copy.times, compare_times, NULL);
	op_array_for_each(arc, &profile->selection.arcs) {
		struct op_sample_row row = convert(conversion, *arc);

		add_row(conversion, arcs, row);
	}
}

static struct op_error *store(const struct op_session *session, const char *path)
{
	_cleanup_(op_session_folder_release) struct op_session_folder folder = { .dir = -1 };
	struct op_owner owner = op_invoking_user();
	_cleanup_close_ int dir = -1;
	struct op_error *err =
		op_dir_open(path, NULL, &dir) ?: op_session_folder_take(&folder, dir, path, &owner);

	return err ?: op_store_session(&folder, session);
}

struct op_error *op_profile_save(const struct op_profile *profile, const char *path)
{
	_cleanup_free_ u32 *symbols = calloc(profile->functions.count + 1, sizeof(u32));
	_cleanup_free_ u32 *locations = calloc(profile->sites.count + 1, sizeof(u32));
	_cleanup_free_ u32 *tasks = calloc(profile->session.tasks.count + 1, sizeof(u32));
	_cleanup_free_ u32 *objects = calloc(profile->session.objects.count + 1, sizeof(u32));
	struct conversion conversion = { profile, {}, symbols, locations, tasks, objects, false };
	struct op_error *err;

	if (!symbols || !locations || !tasks || !objects)
		return op_error_no_memory();
	copy_runs(&conversion);
	copy_images(&conversion);
	conversion.no_memory |= !op_kernel_code_copy(profile, &conversion.copy);
	copy_frames(&conversion);
	copy_samples(&conversion);
	err = conversion.no_memory ? op_error_no_memory() : store(&conversion.copy, path);
	op_session_deinit(&conversion.copy);
	return err;
}
