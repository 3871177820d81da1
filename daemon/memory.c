// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Only the record of an allocation has a stack. So we keep each site for as long as it has live
 * memory, and give its stack to its frees and its survivors too. Only the module's table says what
 * has survived, so a lost record leaves memory of unknown kind, but makes no leak.
 */
#include <sys/ioctl.h>

#include "daemon/meminfo.h"
#include "daemon/memory.h"
#include "daemon/samples.h"
#include "lib/collect/memory.h"

#define MIN_SITES_TO_PRUNE 4096
#define MAX_PIECES (OP_MAX_DEPTH / OP_PIECE_FRAMES + 1)

struct site {
	u64 key;
	s64 live_bytes;
	struct op_allocation_site common; /* without a kind, its memory is not recorded */
	char comm[OP_COMM_SIZE];
	struct op_frame *frames;
	u32 nr_frames;
	u32 segment; /* the collector's, in which @pieces are the numbers of @frames */
	u32 pieces[MAX_PIECES];
};

/* The pages of one large block survive one by one. */
struct survivor {
	struct {
		u64 site;
		u64 time;
		u64 size;
	} key;
	u64 weight;
};

static void hold_images(const struct site *site, int change)
{
	for (u32 i = 0; i < site->nr_frames; i++)
		site->frames[i].image->holders += change;
}

static bool keep_frames(struct site *site, const struct op_frame *frames, u32 count)
{
	site->frames = malloc(count * sizeof(*frames) + 1);
	if (!site->frames)
		return false;
	memcpy(site->frames, frames, count * sizeof(*frames));
	site->nr_frames = count;
	hold_images(site, 1);
	return true;
}

static struct op_error *describe_site(struct op_buffer_source *source, struct site *site,
				      const struct op_allocation_record *record,
				      const struct op_sample_record *sample)
{
	struct op_recording *recording = source->recording;
	struct op_frame frames[OP_MAX_DEPTH + 1 + OP_PIECE_FRAMES];
	struct op_actor *actor = &site->common.actor;
	u32 pieces[OP_MAX_DEPTH + 1], count = 0;
	struct op_error *err = op_describe_actor(source, sample, false, pieces, actor);
	struct op_memory_class class;

	if (err)
		return err;
	for (u32 i = 0; i < actor->nr_pieces; i++)
		count += op_collector_frames(&recording->collector, pieces[i], frames + count);
	class = op_allocators_classify(&source->memory.allocators, &recording->images.strings,
				       record, frames, count);
	actor->flags &= OP_CONTEXT_MASK | OP_SAMPLE_TARGET | OP_SAMPLE_CUT;
	memcpy(site->comm, sample->comm, OP_COMM_SIZE);
	site->common.cpu = MIN(sample->cpu, OP_MAX_SAMPLE_CPU);
	site->common.cache = class.cache;
	site->segment = recording->collector.segment - 1;
	if (class.kind == OP_NR_MEMORY_KINDS)
		return NULL;
	site->common.kind =
		op_strings_add(&recording->images.strings, op_memory_kind_names[class.kind]);
	if (!class.cache || !site->common.kind ||
	    !keep_frames(site, frames + class.own_frames, count - class.own_frames))
		return op_error_no_memory();
	return NULL;
}

static struct op_error *record_at(struct op_buffer_source *source, struct site *site,
				  enum op_memory_step step, const struct op_allocation *allocation)
{
	struct op_collector *collector = &source->recording->collector;
	struct op_actor *actor = &site->common.actor;

	site->live_bytes +=
		step == OP_WAS_ALLOCATED ? allocation->weight : -(s64)allocation->weight;
	if (!site->common.kind)
		return NULL;
	if (site->segment != collector->segment) {
		site->segment = collector->segment;
		actor->nr_pieces =
			op_collector_pieces(collector, site->frames, site->nr_frames, site->pieces);
	}
	actor->pieces = site->pieces;
	actor->comm = site->comm;
	if ((site->nr_frames && !actor->nr_pieces) ||
	    !op_recording_add_allocation(source->recording, step, &site->common, allocation))
		return op_error_no_memory();
	return NULL;
}

struct op_error *op_take_allocation_record(void *context, const struct op_allocation_record *record,
					   const struct op_sample_record *sample)
{
	struct op_buffer_source *source = context;
	struct op_table *sites = &source->memory.sites;
	u32 known = sites->count;
	struct op_error *err;
	struct site *site;

	if (!op_recording_keeps_memory(source->recording))
		return NULL;
	if (!sites->key_size)
		*sites = OP_TABLE(struct site);
	site = op_table_get(sites, &record->allocation.site);
	if (!site)
		return op_error_no_memory();
	err = sites->count > known ? describe_site(source, site, record, sample) : NULL;
	return err ?: record_at(source, site, OP_WAS_ALLOCATED, &record->allocation);
}

static struct site *find_site(const struct op_buffer_source *source, u64 key)
{
	return op_table_look_up(&source->memory.sites, &(struct site){ .key = key });
}

struct op_error *op_take_free_record(void *context, const struct op_free_record *record)
{
	struct op_buffer_source *source = context;
	struct site *site = find_site(source, record->allocation.site);

	if (site)
		return record_at(source, site, OP_WAS_FREED, &record->allocation);
	return op_array_push(&source->memory.early_frees, record->allocation) ?
		NULL :
		op_error_no_memory();
}

static bool has_live_memory(void *entry, void *drops_all)
{
	struct site *site = entry;

	if (site->live_bytes && !drops_all)
		return true;
	hold_images(site, -1);
	free(site->frames);
	return false;
}

static void prune_sites(struct op_memory_watch *watch, bool drops_all)
{
	op_table_retain(&watch->sites, has_live_memory, drops_all ? watch : NULL);
	watch->sites_after_pruning = watch->sites.count;
}

/* A free whose site has not come with the next read either is of a record that was lost. */
struct op_error *op_memory_catch_up(struct op_buffer_source *source)
{
	struct op_memory_watch *watch = &source->memory;
	struct op_error *err = NULL;
	size_t kept = 0;

	for (size_t i = 0; !err && i < watch->early_frees.count; i++) {
		const struct op_allocation *freed = &watch->early_frees.items[i];
		struct site *site = find_site(source, freed->site);

		if (site)
			err = record_at(source, site, OP_WAS_FREED, freed);
		else if (i >= watch->stale_frees)
			watch->early_frees.items[kept++] = *freed;
	}
	watch->early_frees.count = watch->stale_frees = kept;
	if (watch->sites.count > 2 * watch->sites_after_pruning + MIN_SITES_TO_PRUNE)
		prune_sites(watch, false);
	return err;
}

void op_memory_prepare(struct op_buffer_source *source)
{
	if (op_recording_keeps_memory(source->recording))
		source->memory.has_meminfo = op_meminfo_read(source->memory.meminfo);
}

static struct op_error *fetch_survivors(int buffer, struct op_table *survivors, u64 *hidden)
{
	struct op_survivors_query query = {};

	do {
		if (ioctl(buffer, OP_IOC_SURVIVORS, &query) < 0)
			return op_error_os(errno, "cannot ask the module which memory is live");
		for (u64 i = 0; i < MIN(query.count, ARRAY_SIZE(query.survivors)); i++) {
			const struct op_allocation *part = &query.survivors[i];
			struct survivor *survivor = op_table_get(
				survivors, (u64[]){ part->site, part->time, part->size });

			if (!survivor)
				return op_error_no_memory();
			survivor->weight += part->weight;
		}
	} while (query.count);
	*hidden = query.hidden;
	return NULL;
}

static struct op_error *record_survivor(struct op_buffer_source *source,
					const struct survivor *survivor)
{
	struct op_strings *strings = &source->recording->images.strings;
	const char *kind = op_strings_add(strings, op_memory_kind_names[OP_MEMORY_UNKNOWN]);
	const char *unknown = op_strings_add(strings, "[unknown]");
	struct site lost = { .common = { { .tid = OP_NONE, .tgid = OP_NONE }, 0, kind, unknown },
			     .comm = "[unknown]" };
	struct op_allocation allocation = { survivor->key.site, survivor->key.time,
					    (u32)survivor->key.size,
					    (u32)MIN(survivor->weight, UINT32_MAX) };

	return kind && unknown ? record_at(source, find_site(source, allocation.site) ?: &lost,
					   OP_HAS_SURVIVED, &allocation) :
				 op_error_no_memory();
}

static bool record_facts(struct op_buffer_source *source, u64 hidden)
{
	static const char *const hidden_names[OP_NR_HIDDEN] = {
		[OP_HIDES_CONTIGUOUS] = "alloc_contig_range() (CMA, gigantic pages)",
		[OP_HIDES_LOCKLESS] = "kmalloc_nolock() (BPF)",
	};
	struct op_recording *recording = source->recording;
	const u64 *before = source->memory.meminfo;
	u64 after[OP_NR_MEMORY_KINDS];
	bool has_meminfo = source->memory.has_meminfo && op_meminfo_read(after);
	bool whole = op_recording_add_memory_fact(recording, OP_FACT_SETTLED, "", 0);

	for (int kind = 0; whole && has_meminfo && kind < OP_MEMORY_UNKNOWN; kind++)
		whole = op_recording_add_memory_fact(recording, OP_FACT_BEFORE,
						     op_memory_kind_names[kind], before[kind]) &&
			op_recording_add_memory_fact(recording, OP_FACT_AFTER,
						     op_memory_kind_names[kind], after[kind]);
	for (int i = 0; whole && i < OP_NR_HIDDEN; i++)
		whole = !(hidden & 1 << i) ||
			op_recording_add_memory_fact(recording, OP_FACT_HIDDEN, hidden_names[i], 0);
	return whole;
}

struct op_error *op_memory_conclude(struct op_buffer_source *source)
{
	_cleanup_table_ struct op_table survivors = OP_TABLE(struct survivor);
	struct op_memory_watch *watch = &source->memory;
	struct op_error *err;
	u64 hidden = 0;

	if (!op_recording_keeps_memory(source->recording) || source->status.enabled ||
	    source->status.enabled_ns == watch->concluded_ns)
		return NULL;
	watch->concluded_ns = source->status.enabled_ns;
	err = fetch_survivors(source->buffer, &survivors, &hidden);
	if (!err && !record_facts(source, hidden))
		err = op_error_no_memory();
	for (u32 i = 0; !err && i < survivors.count; i++)
		err = record_survivor(source, op_table_at(&survivors, i));
	watch->has_meminfo = false;
	prune_sites(watch, true);
	return err;
}

void op_memory_deinit(struct op_buffer_source *source)
{
	prune_sites(&source->memory, true);
	op_table_clear(&source->memory.sites);
	op_allocators_deinit(&source->memory.allocators);
	free(source->memory.early_frees.items);
}
