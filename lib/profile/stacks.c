// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/names.h"
#include "lib/profile/stacks.h"

/* The sites that stand for one address, outermost first. */
struct chain {
	u32 first;
	u32 count;
};

bool *op_stacks_used_sites(const struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	_cleanup_free_ bool *frames = calloc(session->frames.count + 1, sizeof(bool));
	bool *sites = frames ? calloc(profile->sites.count + 1, sizeof(bool)) : NULL;

	if (!sites)
		return NULL;
	op_array_for_each(sample, &session->samples)
		frames[sample->frame] = true;
	op_array_for_each(arc, &session->arcs)
		frames[arc->frame] = true;
	for (size_t i = session->frames.count; i--;) {
		const struct op_frame_row *frame = &session->frames.items[i];

		sites[frame->location] |= frames[i];
		if (frames[i] && frame->caller != OP_NONE)
			frames[frame->caller] = true;
	}
	return sites;
}

static bool expand_site(struct op_profile *profile, u32 number, struct chain *chain)
{
	struct op_source innermost = op_site_source(profile, &profile->sites.items[number]);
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
		}
		site.source = i < count ? inlines[i].call : innermost;
		if (site.function == OP_NONE || !op_array_push(&profile->sites, site))
			return false;
	}
	return true;
}

static bool rebuild_frames(struct op_session *session, const struct chain *chains)
{
	_cleanup_free_ struct op_frame_row *old = session->frames.items;
	size_t count = session->frames.count;
	_cleanup_free_ u32 *moved = calloc(count + 1, sizeof(u32));

	memset(&session->frames, 0, sizeof(session->frames));
	for (size_t i = 0; moved && i < count; i++) {
		const struct chain *chain = &chains[old[i].location];

		moved[i] = old[i].caller == OP_NONE ? OP_NONE : moved[old[i].caller];
		for (u32 level = 0; level < chain->count; level++) {
			struct op_frame_row frame = { moved[i], chain->first + level };

			moved[i] = (u32)session->frames.count;
			if (!op_array_push(&session->frames, frame))
				return false;
		}
	}
	if (!moved)
		return false;
	op_array_for_each(sample, &session->samples)
		sample->frame = moved[sample->frame];
	op_array_for_each(arc, &session->arcs)
		arc->frame = moved[arc->frame];
	return true;
}

struct op_error *op_stacks_expand_inlines(struct op_profile *profile)
{
	size_t count = profile->sites.count;
	_cleanup_free_ bool *used = op_stacks_used_sites(profile);
	_cleanup_free_ struct chain *chains = calloc(count + 1, sizeof(*chains));

	if (!used || !chains)
		return op_error_no_memory();
	for (u32 i = 0; i < count; i++) {
		chains[i] = (struct chain){ i, 1 };
		if (used[i] && !expand_site(profile, i, &chains[i]))
			return op_error_no_memory();
	}
	return rebuild_frames(&profile->session, chains) ? NULL : op_error_no_memory();
}

bool op_is_lock_routine(const char *name)
{
	static const char *const patterns[] = {
		"raw_spin_*",
		"raw_read_*",
		"raw_write_*",
		"do_raw_*",
		"spin_*lock*",
		"*queued_spin_*lock*",
		"queued_read_lock*",
		"queued_write_lock*",
		"pv_wait*",
		"kvm_wait",
		"osq_*",
		"mutex_*lock*",
		"mutex_spin_on_owner",
		"mutex_optimistic_spin",
		"ww_mutex_*lock*",
		"rt_mutex_*lock*",
		"rt_spin_*lock",
		"down_read*",
		"down_write*",
		"up_read",
		"up_write",
		"rwsem_*",
		"percpu_down_*",
		"percpu_up_*",
		"lock_acquire*",
		"lock_release",
		"lock_contended",
		"trace_contention_*",
		"pthread_mutex_*lock*",
		"pthread_spin_*lock",
		"pthread_rwlock_*lock*",
		"lll_lock_*",
	};

	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	}
	return false;
}

struct op_error *op_stacks_fold_locks(struct op_profile *profile)
{
	struct op_error *err = op_stacks_require(profile, "--fold-locks");
	_cleanup_free_ bool *locks = calloc(profile->functions.count + 1, sizeof(bool));

	if (err || !locks)
		return err ?: op_error_no_memory();
	for (size_t i = 0; i < profile->functions.count; i++)
		locks[i] = op_is_lock_routine(profile->functions.items[i].symbol.name ?: "");
	op_array_for_each(sample, &profile->session.samples) {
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

struct op_error *op_stacks_require(const struct op_profile *profile, const char *what)
{
	op_array_for_each(run, &profile->session.runs) {
		if (run->depth && strcmp(run->sampler, OP_LEGACY_SAMPLER) != 0)
			return NULL;
	}
	if (profile->session.arcs.count)
		return op_error_hint(
			op_error_new("%s needs stacks, and old sessions have only single calls",
				     what),
			"'opreport --callgraph' shows those");
	return op_error_hint(
		op_error_new("%s needs stacks, and this session has none", what),
		"record with 'opcontrol --run', 'opcontrol --callgraph=32' or 'operf -g'");
}
