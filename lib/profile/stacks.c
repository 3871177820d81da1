// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/names.h"
#include "lib/profile/stacks.h"
#include "lib/profile/used.h"
#include "lib/symbols/lock_routines.h"

/* The sites that stand for one address, outermost first. */
struct chain {
	u32 first;
	u32 count;
};

static bool expand_site(struct op_profile *profile, u32 number, struct chain *chain)
{
	struct op_source_position innermost =
		op_site_source(profile, &profile->sites.items[number]);
	struct op_site site = profile->sites.items[number];
	struct op_inline inlines[OP_MAX_INLINES];
	u64 vma;
	struct op_binary *binary = op_function_locate(profile, site.host, site.address, &vma);
	size_t count =
		binary ? op_source_inlines(binary, vma, &profile->session.strings, inlines) : 0;

	if (count)
		*chain = (struct chain){ (u32)profile->sites.count, (u32)count + 1 };
	for (size_t i = 0; count && i <= count; i++) {
		if (i) {
			struct op_symbol_row symbol = {
				.image = profile->functions.items[site.host].symbol.image,
				.name = inlines[i - 1].name
			};

			site.function = op_names_function(profile, &symbol, true);
			if (site.function != OP_NONE)
				profile->functions.items[site.function].source =
					inlines[i - 1].start;
		}
		site.source = i < count ? inlines[i].call : innermost;
		if (site.function == OP_NONE || !op_array_push(&profile->sites, site))
			return false;
	}
	return true;
}

/* The selection moves to new frames. The old ones stay, as the session's samples refer to them. */
static bool add_inlined_frames(struct op_profile *profile, const struct chain *chains)
{
	size_t count = profile->frames.count;
	_cleanup_free_ u32 *moved = calloc(count + 1, sizeof(u32));
	_cleanup_free_ bool *used = op_used_frames(profile);

	if (!moved || !used)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct op_named_frame old = profile->frames.items[i];

		moved[i] = old.caller == OP_NONE ? OP_NONE : moved[old.caller];
		for (u32 level = 0; used[i] && level < chains[old.site].count; level++) {
			struct op_named_frame frame = { moved[i], chains[old.site].first + level };

			moved[i] = (u32)profile->frames.count;
			if (!op_array_push(&profile->frames, frame))
				return false;
		}
	}
	op_array_for_each(sample, &profile->selection.samples)
		sample->frame = moved[sample->frame];
	op_array_for_each(arc, &profile->selection.arcs)
		arc->frame = moved[arc->frame];
	return true;
}

struct op_error *op_stacks_expand_inlines(struct op_profile *profile)
{
	size_t count = profile->sites.count;
	_cleanup_free_ bool *used = op_used_sites(profile);
	_cleanup_free_ struct chain *chains = calloc(count + 1, sizeof(*chains));

	if (!used || !chains)
		return op_error_no_memory();
	for (u32 i = 0; i < count; i++) {
		chains[i] = (struct chain){ i, 1 };
		if (used[i] && !expand_site(profile, i, &chains[i]))
			return op_error_no_memory();
	}
	op_files_warn_of_debug_trouble(profile);
	return add_inlined_frames(profile, chains) ? NULL : op_error_no_memory();
}

struct op_error *op_stacks_fold_locks(struct op_profile *profile)
{
	struct op_error *err = op_stacks_require(profile, "--fold-locks");
	_cleanup_free_ bool *locks = calloc(profile->functions.count + 1, sizeof(bool));

	if (err || !locks)
		return err ?: op_error_no_memory();
	for (size_t i = 0; i < profile->functions.count; i++)
		locks[i] = op_lock_roles(profile->functions.items[i].symbol.name) & OP_ROLE_LOCKING;
	op_array_for_each(sample, &profile->selection.samples) {
		op_for_each_frame(frame, profile, sample) {
			const struct op_site *site = op_frame_site(profile, frame);

			if (op_function_image(profile, op_frame_function(profile, frame))
				    ->row.kind == OP_IMAGE_CUT)
				break;
			sample->frame = frame;
			if (!locks[site->function] && !locks[site->host])
				break;
		}
	}
	return NULL;
}

/*
 * Returns, for each event, whether its recorder has marked each user stack that lacks its root.
 * Returns NULL without memory.
 */
static bool *events_that_mark_cuts(const struct op_session *session)
{
	_cleanup_free_ bool *sees_roots = calloc(session->runs.count + 1, sizeof(bool));
	bool *marks = sees_roots ? calloc(session->events.count + 1, sizeof(bool)) : NULL;

	if (!marks)
		return NULL;
	op_array_for_each(event, &session->events)
		sees_roots[event->run] |= !!(event->sees & OP_SEES_ROOTS);
	for (size_t i = 0; i < session->events.count; i++) {
		const struct op_event_row *event = &session->events.items[i];

		marks[i] = sees_roots[event->run] &&
			(op_event_is_of_waits(event) || session->runs.items[event->run].depth);
	}
	return marks;
}

struct op_error *op_stacks_count_cuts(struct op_profile *profile)
{
	const u8 user = 1U << OP_IMAGE_FILE | 1U << OP_IMAGE_VDSO | 1U << OP_IMAGE_ANONYMOUS;
	const struct op_session *session = &profile->session;
	struct op_selection *selection = &profile->selection;
	_cleanup_free_ bool *judged = events_that_mark_cuts(session);
	/* For each frame, a bit for each kind of image on its stack. */
	_cleanup_free_ u8 *kinds = malloc(profile->frames.count + 1);
	bool any = false;

	_Static_assert(OP_NR_IMAGE_KINDS <= 8, "a byte has a bit for each kind");
	if (!judged || !kinds)
		return op_error_no_memory();
	for (size_t i = 0; i < session->events.count; i++)
		any |= judged[i];
	for (u32 i = 0; any && i < profile->frames.count; i++) {
		u32 caller = op_frame_caller(profile, i);

		kinds[i] =
			1U << op_function_image(profile, op_frame_function(profile, i))->row.kind |
			(caller == OP_NONE ? 0 : kinds[caller]);
	}
	selection->user_stacks = selection->cut_user_stacks = 0;
	op_array_for_each(sample, &selection->samples) {
		bool is_of_time = op_event_is_of_waits(&session->events.items[sample->event]);

		if (!any || !judged[sample->event] || !(kinds[sample->frame] & user) ||
		    (is_of_time && op_query_is_of_samples(profile->query)))
			continue;
		selection->user_stacks += op_sample_weight(sample);
		if (kinds[sample->frame] & 1U << OP_IMAGE_CUT)
			selection->cut_user_stacks += op_sample_weight(sample);
	}
	return NULL;
}

struct op_error *op_stacks_require(const struct op_profile *profile, const char *what)
{
	if (!op_query_is_of_samples(profile->query))
		return NULL;
	op_array_for_each(event, &profile->session.events) {
		if ((event->sees & OP_SEES_STACKS) && profile->session.runs.items[event->run].depth)
			return NULL;
	}
	if (profile->selection.arcs.count)
		return op_error_hint(
			op_error_new("%s needs stacks, and old sessions have only single calls",
				     what),
			"'opreport --callgraph' shows those");
	return op_error_hint(
		op_error_new("%s needs stacks, and this session has none", what),
		"record with 'opcontrol --run', 'opcontrol --callgraph=32' or 'operf -g'");
}
