// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/memory.h"
#include "lib/profile/warnings.h"

const char *const op_memory_group_names[OP_NR_MEMORY_GROUPS] = { "kernel", "reclaimable",
								 "page-cache", "user", "unknown" };

_Static_assert(OP_NR_MEMORY_KINDS - OP_MEMORY_RECLAIMABLE == OP_NR_MEMORY_GROUPS - 1,
	       "each of the last kinds is a group");

enum op_memory_kind op_sample_memory_kind(const struct op_profile *profile,
					  const struct op_sample_row *sample)
{
	const struct op_object_row *object = op_sample_object(profile, sample);

	return object ? profile->memory.kinds[object - profile->session.objects.items] :
			OP_MEMORY_UNKNOWN;
}

enum op_memory_group op_sample_memory_group(const struct op_profile *profile,
					    const struct op_sample_row *sample)
{
	return MAX((int)op_sample_memory_kind(profile, sample) - OP_MEMORY_PERCPU, 0);
}

u64 op_sample_observations(const struct op_profile *profile, const struct op_sample_row *sample)
{
	u64 step = MAX(profile->session.events.items[sample->event].period, 1);

	if (!op_sample_measure(profile, sample) || !(sample->flags & OP_MEMORY_SAMPLED))
		return sample->count;
	return MAX(MIN(op_sample_weight(sample) / step, sample->count), 1);
}

void op_bytes_estimate_add(struct op_bytes_estimate *estimate, const struct op_sample_row *sample)
{
	estimate->bytes += op_sample_weight(sample);
	estimate->count += sample->count;
	estimate->sampled += sample->flags & OP_MEMORY_SAMPLED ? op_sample_weight(sample) : 0;
}

/* The count of samples varies at most as Poisson's does, whose square root has a spread of 1/2. */
struct op_bytes_range op_bytes_estimate_range(const struct op_profile *profile,
					      const struct op_bytes_estimate *estimate)
{
	double step = (double)profile->memory.step, samples = (double)estimate->sampled / step;
	u64 exact = estimate->bytes - estimate->sampled;

	if (step <= 1)
		return (struct op_bytes_range){ estimate->bytes, estimate->bytes };
	return (struct op_bytes_range){
		exact + (u64)(step * pow(fmax(sqrt(samples) - 1, 0), 2)),
		exact + (u64)fmin(step * pow(sqrt(samples + 1) + 1, 2), (double)INT64_MAX)
	};
}

/* Returns whether the fact is that a run's live memory is known. */
static bool add_fact(struct op_profile *profile, const struct op_sample_row *row)
{
	const struct op_object_row *fact = op_sample_object(profile, row);
	struct op_memory *memory = &profile->memory;
	int kind = fact ? op_name_index(op_memory_kind_names, OP_NR_MEMORY_KINDS, fact->name) : -1;
	bool is_new = fact && !strcmp(fact->kind, OP_FACT_HIDDEN);

	if (kind >= 0) {
		memory->has_meminfo = true;
		memory->growth[kind] += (double)op_sample_weight(row) *
			(strcmp(fact->kind, OP_FACT_AFTER) != 0 ? -1 : 1);
	}
	op_array_for_each(name, &memory->hidden)
		is_new = is_new && strcmp(*name, fact->name) != 0;
	if (is_new)
		profile->no_memory |= !op_array_push(&memory->hidden, fact->name);
	return fact && !strcmp(fact->kind, OP_FACT_SETTLED);
}

static bool classify_objects(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	struct op_memory *memory = &profile->memory;

	memory->kinds = calloc(session->objects.count + 1, sizeof(*memory->kinds));
	for (size_t i = 0; memory->kinds && i < session->objects.count; i++) {
		int kind = op_name_index(op_memory_kind_names, OP_NR_MEMORY_KINDS,
					 session->objects.items[i].kind);

		memory->kinds[i] = kind < 0 ? OP_MEMORY_UNKNOWN : kind;
	}
	return memory->kinds;
}

struct op_error *op_memory_classify(struct op_profile *profile)
{
	const struct op_query *query = profile->query;
	struct op_memory *memory = &profile->memory;
	size_t runs = 0, settled = 0;

	op_array_for_each(event, &profile->session.events) {
		runs += !!(event->sees & OP_SEES_LIVE);
		if (op_event_is_of_memory(event))
			memory->step = MAX(memory->step, (u64)MAX(event->period, 1));
	}
	if (!memory->step)
		return query->of_memory ?
			op_error_hint(op_error_new("%s has no memory",
						   op_profile_last_run(profile)->path),
				      "record with 'opcontrol --run --memory'") :
			NULL;
	if (!classify_objects(profile))
		return op_error_no_memory();
	op_array_for_each(row, &profile->session.samples) {
		if (op_sample_measure(profile, row) == OP_SEES_MEMORY_FACTS)
			settled += add_fact(profile, row);
		if (op_sample_measure(profile, row) == OP_SEES_LIVE)
			memory->live[op_sample_memory_kind(profile, row)] += op_sample_weight(row);
	}
	memory->knows_live = settled;
	if (!settled && query->of_memory && query->memory_measures == OP_SEES_LIVE)
		return op_error_hint(
			op_error_new(
				"the run has not come to its end, so its live memory is unknown"),
			"--memory=allocated shows what it has allocated");
	if (settled < runs && query->memory_measures)
		op_profile_warn(profile,
				"a run has not come to its end, so its live memory is unknown");
	return NULL;
}

bool op_memory_is_asked_for(const struct op_profile *profile, const struct op_sample_row *sample)
{
	const struct op_query *query = profile->query;
	const struct op_object_row *cache = op_sample_object(profile, sample);

	return cache && (op_sample_measure(profile, sample) & query->memory_measures) &&
		(query->memory_groups & 1U << op_sample_memory_group(profile, sample)) &&
		(!query->caches || op_list_fits(query->caches, cache->name));
}
