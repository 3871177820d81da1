// SPDX-License-Identifier: GPL-2.0-or-later
/* One page that works offline: the files in page/, and the samples as JSON. See page/model.js. */
#include "lib/profile/lock_time.h"
#include "lib/profile/memory.h"
#include "lib/profile/names.h"
#include "lib/profile/tally.h"
#include "lib/profile/wall_sample.h"
#include "lib/base/text.h"
#include "lib/render/comparison.h"
#include "lib/render/header.h"
#include "lib/render/html_calls.h"
#include "lib/render/html_times.h"
#include "lib/render/json.h"
#include "lib/render/numbers.h"

#define EMBED(name, files...)                                           \
	extern const char name[] __attribute__((visibility("hidden"))); \
	asm(".pushsection .rodata\n" #name ":\n.irp file," #files       \
	    "\n.incbin \"lib/render/page/\\file\"\n.endr\n.byte 0\n.popsection")

EMBED(op_page_style, page.css);
EMBED(op_page_body, page.html);
EMBED(op_page_script, model.js, times.js, boxes.js, statistics.js, changes.js, address.js,
      elements.js, flame.js, strips.js, calls.js, functions.js, code.js, details.js, stalls.js,
      controls.js, main.js);

struct page {
	const struct op_comparison *comparison; /* or NULL */
	struct op_table frames; /* the call tree, by function and not by address */
	struct op_table labels;
	json_t *names; /* of the labels */
	json_t *functions;
	struct op_numbers samples, wakers, waiters, offsets, runs;
	bool has_listings;
	bool failed;
	size_t nr_rows;
};

static u32 number_in(struct page *page, struct op_table *table, const void *key)
{
	const void *entry = op_table_get(table, key);

	page->failed |= !entry;
	return entry ? op_table_number(table, entry) : 0;
}

static u32 label_number(struct page *page, const char *text)
{
	u32 number = number_in(page, &page->labels, &text);

	if (number == json_array_size(page->names))
		page->failed |= json_array_append_new(page->names, op_json_text(text)) != 0;
	return number;
}

static void add_label(struct page *page, struct op_profile *profile, const struct op_key *key,
		      enum op_axis axis)
{
	bool has_none = axis == OP_BY_CPU && key->cpu == OP_NONE;

	op_numbers_add(
		&page->samples,
		label_number(page, has_none ? "unknown" : op_key_text(profile, key, axis, false)));
}

static void set_function(struct page *page, size_t number, const char *name, const char *image,
			 enum op_image_kind kind)
{
	const char *colour = kind == OP_IMAGE_KERNEL ? "kernel" :
		op_image_kind_is_kernel(kind)	     ? "module" :
		kind == OP_IMAGE_CUT		     ? "label" :
						       "user";

	if (number == json_array_size(page->functions))
		page->failed |= json_array_append_new(
					page->functions,
					json_pack("{so so ss}", "name", op_json_text(name), "image",
						  op_json_text(image), "kind", colour)) != 0;
}

static void add_functions(struct page *page, struct op_profile *profile, int side)
{
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct op_function *function = &profile->functions.items[i];
		const struct op_profile_image *image = op_function_image(profile, function);
		size_t number = page->comparison ? page->comparison->rows_by_function[side][i] : i;
		const struct op_compared *row =
			page->comparison ? op_table_at(&page->comparison->table, number) : NULL;

		set_function(page, number,
			     row ? row->key[OP_BY_SYMBOL] : op_function_label(profile, function),
			     row ? row->key[OP_BY_IMAGE] : image->name, image->row.kind);
		if (!row && function->inlined)
			json_object_set_new(json_array_get(page->functions, i), "inlined",
					    json_true());
	}
}

/* Only frames that a sample needs get a number. @known has those plus one. */
static s64 frame_number(struct page *page, const struct op_profile *profile, int side, u32 frame,
			u32 *known)
{
	u32 function, key[2];

	if (frame == OP_NONE)
		return -1;
	if (!known[frame]) {
		function = op_frame_site(profile, frame)->function;
		key[0] = (u32)frame_number(page, profile, side, op_frame_caller(profile, frame),
					   known);
		key[1] = page->comparison ? page->comparison->rows_by_function[side][function] :
					    function;
		known[frame] = number_in(page, &page->frames, key) + 1;
	}
	return known[frame] - 1;
}

/* Call this before the sample's own row is added. */
static void add_waker(struct page *page, struct op_profile *profile, int side,
		      const struct op_sample_row *sample, u32 *known)
{
	const struct op_detail_row *detail = op_sample_detail(profile, sample);

	if (!detail || detail->state < OP_STATE_ASLEEP || op_sample_lock(profile, sample))
		return;
	op_numbers_add(&page->wakers, (s64)page->nr_rows);
	op_numbers_add(&page->wakers, label_number(page, op_waker_text(profile, sample)));
	op_numbers_add(&page->wakers,
		       frame_number(page, profile, side, detail->cause_frame, known));
}

/* The same for the waiter whom a lock's holder has kept waiting. */
static void add_waiter(struct page *page, struct op_profile *profile,
		       const struct op_sample_row *sample, u32 *known)
{
	const struct op_sample_row *stored = &profile->session.samples.items[sample->stored_row];

	if (page->comparison || !profile->session.with_times ||
	    !op_sample_is_of_holder(profile, sample))
		return;
	op_numbers_add(&page->waiters, (s64)page->nr_rows);
	op_numbers_add(&page->waiters,
		       label_number(page, profile->session.tasks.items[stored->task].command));
	op_numbers_add(&page->waiters, frame_number(page, profile, 0, stored->frame, known));
}

/* Listings are found by the start of their function, as names may repeat. */
static void add_offset(struct page *page, const struct op_profile *profile, u32 frame)
{
	const struct op_site *site = op_frame_site(profile, frame);
	const struct op_symbol_row *host = &profile->functions.items[site->host].symbol;
	json_t *function = json_array_get(page->functions, site->host);

	op_numbers_add(&page->offsets, host->name ? (u32)(site->address - host->address) : 0);
	if (!json_object_get(function, "start"))
		json_object_set_new(function, "start", json_sprintf("%" PRIx64, host->address));
}

static void add_amount(struct page *page, const struct op_sample_row *sample, int side,
		       bool is_time)
{
	s64 weight = (s64)op_sample_weight(sample);

	if (page->comparison)
		op_numbers_add_real(
			&page->samples,
			(double)weight *
				op_comparison_scale(page->comparison, side, sample->event));
	else if (is_time)
		op_numbers_add_millionths(&page->samples, weight);
	else
		op_numbers_add(&page->samples, weight);
}

/* Each group of memory is an event of its own, so that the page never adds them up. */
static void add_memory_labels(struct page *page, struct op_profile *profile,
			      const struct op_sample_row *sample)
{
	const char *event =
		op_strings_format(&profile->session.strings, "%s: %s",
				  profile->session.events.items[sample->event].name,
				  op_memory_group_names[op_sample_memory_group(profile, sample)]);

	page->failed |= !event;
	op_numbers_add(&page->samples, label_number(page, event ?: ""));
	op_numbers_add(&page->samples, label_number(page, op_sample_object(profile, sample)->name));
}

static void add_row(struct page *page, struct op_profile *profile, int side,
		    const struct op_sample_row *sample, u32 *known)
{
	const struct op_task_row *task = &profile->session.tasks.items[sample->task];
	const struct op_lock *lock = op_sample_lock(profile, sample);
	struct op_key key = { .command = task->command,
			      .cpu = sample->cpu,
			      .context = sample->flags,
			      .event = profile->event_classes.items[sample->event],
			      .state = op_sample_state(profile, sample),
			      .lock = lock ? lock->label : NULL };
	bool is_memory = op_sample_measure(profile, sample);
	bool is_time =
		op_event_is_of_waits(&profile->session.events.items[sample->event]) && !is_memory;

	add_waker(page, profile, side, sample, known);
	add_waiter(page, profile, sample, known);
	if (page->has_listings)
		add_offset(page, profile, sample->frame);
	if (page->comparison)
		op_numbers_add(&page->runs, sample->event);
	op_numbers_add(&page->samples, frame_number(page, profile, side, sample->frame, known));
	if (is_memory) {
		add_memory_labels(page, profile, sample);
	} else {
		add_label(page, profile, &key, OP_BY_EVENT);
		add_label(page, profile, &key,
			  lock		  ? OP_BY_LOCK :
				  is_time ? OP_BY_STATE :
					    OP_BY_CONTEXT);
	}
	add_label(page, profile, &key, OP_BY_COMMAND);
	add_label(page, profile, &key, OP_BY_CPU);
	op_numbers_add(&page->samples, side);
	add_amount(page, sample, side, is_time);
	op_numbers_add(&page->samples, (s64)op_sample_observations(profile, sample));
	op_numbers_add(&page->samples, task->tid == OP_NONE ? -1 : (s64)task->tid);
	page->nr_rows++;
}

static void add_side(struct page *page, struct op_profile *profile, int side)
{
	_cleanup_free_ u32 *known = calloc(profile->frames.count + 1, sizeof(*known));

	page->failed |= !known;
	add_functions(page, profile, side);
	for (size_t i = 0; known && !page->failed && i < profile->selection.samples.count; i++)
		add_row(page, profile, side, &profile->selection.samples.items[i], known);
}

/* In JSON, "<" occurs only in strings. Without it, no text can end the script element. */
static int write_json(const char *bytes, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<')
			fputs_unlocked("\\u003c", out);
		else
			fputc_unlocked(bytes[i], out);
	}
	return 0;
}

static void write_lists(struct page *page, FILE *out)
{
	struct op_numbers frames = {};

	for (u32 i = 0; i < page->frames.count; i++) {
		const u32 *key = op_table_at(&page->frames, i);

		op_numbers_add(&frames, key[0] == OP_NONE ? -1 : (s64)key[0]);
		op_numbers_add(&frames, key[1]);
	}
	page->failed |= !op_numbers_write(&frames, "frames", out);
	page->failed |= !op_numbers_write(&page->samples, "samples", out);
	page->failed |= !op_numbers_write(&page->wakers, "wakers", out);
	page->failed |= !op_numbers_write(&page->waiters, "waiters", out);
	page->failed |= !op_numbers_write(&page->offsets, "offsets", out);
	page->failed |= !op_numbers_write(&page->runs, "runs", out);
}

/* Takes @data, which holds what is particular to the kind of page. */
static struct op_error *render(json_t *data, struct op_profile *profiles,
			       const struct op_comparison *comparison, FILE *out)
{
	const struct op_table keys = { .key_size = sizeof(u64), .entry_size = sizeof(u64) };
	struct page page = { .comparison = comparison,
			     .frames = keys,
			     .labels = keys,
			     .names = json_array(),
			     .functions = json_array(),
			     .has_listings = json_array_size(json_object_get(data, "listings")),
			     .failed = !data };

	for (int side = 0; side <= !!comparison; side++)
		add_side(&page, &profiles[side], side);
	page.failed |= json_object_set_new(data, "labels", page.names) != 0;
	page.failed |= json_object_set_new(data, "functions", page.functions) != 0;
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<style>\n%s</style>\n%s<script id=\"data\" type=\"application/json\">{",
		op_page_style, op_page_body);
	write_lists(&page, out);
	if (json_is_object(json_object_get(data, "timeline")))
		page.failed |= !op_page_write_times(profiles, out);
	json_dump_callback(data, write_json, out,
			   JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(8));
	fprintf(out, "}</script>\n<script>\n\"use strict\";\n%s</script>\n</html>\n",
		op_page_script);
	json_decref(data);
	op_table_clear(&page.frames);
	op_table_clear(&page.labels);
	return page.failed ? op_error_no_memory() : NULL;
}

struct op_error *op_render_html(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_free_ char *header = op_header_text(profile);

	return render(json_pack("{ss so so so so ss so}", "header", header, "calls",
				op_page_calls(profile), "filters",
				op_json_text(view->filters ?: ""), "timeline",
				op_page_timeline(profile), "command",
				op_json_text(op_profile_last_run(profile)->command), "unit",
				profile->overview.has_periods ? "events" : "samples", "listings",
				json_incref(view->listings) ?: json_array()),
		      profile, NULL, view->out);
}

/* For each run of a side, its number in the rows and what one sample adds to that side's mean. */
static json_t *list_runs(const struct op_comparison *comparison, int side)
{
	const struct op_profile *profile = &comparison->profiles[side];
	json_t *runs = json_array();

	for (u32 i = 0; i < profile->session.events.count; i++) {
		if (profile->event_classes.items[i] == comparison->event_classes[side])
			comparison->profiles->no_memory |=
				json_array_append_new(
					runs,
					json_pack("[If]", (json_int_t)i,
						  op_comparison_scale(comparison, side, i))) != 0;
	}
	return runs;
}

struct op_error *op_render_comparison_html(const struct op_comparison *comparison,
					   const struct op_view *view)
{
	_cleanup_free_ char *header = NULL;
	struct op_text text;

	if (op_text_open(&text))
		op_comparison_print_header(comparison, text.out);
	header = op_text_close(&text);
	if (!header)
		return op_error_no_memory();
	return render(
		json_pack("{ss s[] so sn so so s[] s[oo]}", "header", header, "calls", "filters",
			  op_json_text(view->filters ?: ""), "timeline", "command",
			  op_json_text(op_profile_last_run(&comparison->profiles[1])->command),
			  "unit", op_json_text(comparison->unit), "listings", "sides",
			  list_runs(comparison, 0), list_runs(comparison, 1)),
		comparison->profiles, comparison, view->out);
}
