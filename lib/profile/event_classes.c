// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/event_classes.h"

struct first_event {
	struct {
		const char *name;
		s64 count;
		s64 unit_mask;
	} key;
	u32 number; /* plus one */
	bool has_variants; /* another event has this name, with another count or unit mask */
};

/* Finds the first event with this key. That is the event @number itself if the key is new. */
static struct first_event *first_with(struct op_table *firsts, const char *name, s64 count,
				      s64 unit_mask, u32 number)
{
	struct first_event *first, wanted = { .key = { name, count, unit_mask } };

	first = op_table_get(firsts, &wanted.key);
	if (first && !first->number)
		first->number = number + 1;
	return first;
}

static bool add_up_classes(struct op_profile *profile)
{
	_cleanup_table_ struct op_table firsts = OP_TABLE(struct first_event);
	bool any_mask = profile->query->merge & OP_MERGE_UNIT_MASK;

	for (u32 i = 0; i < profile->session.events.count; i++) {
		const struct op_event_row *event = &profile->session.events.items[i];
		const struct first_event *first = first_with(&firsts, event->name, event->count,
							     any_mask ? 0 : event->unit_mask, i);
		struct op_event_total *total;

		if (!first || !op_array_push(&profile->event_classes, first->number - 1) ||
		    !op_array_add(&profile->event_totals))
			return false;
		total = &profile->event_totals.items[first->number - 1];
		total->interrupts += (double)event->interrupts;
		total->cpu_ns += (double)profile->session.runs.items[event->run].cpu_ns;
		total->throttled_ns += (double)event->throttled_ns;
		total->starved_ns += (double)event->starved_ns;
	}
	return true;
}

static bool label_classes(struct op_profile *profile)
{
	_cleanup_table_ struct op_table by_name = OP_TABLE(struct first_event);
	const struct op_event_row *events = profile->session.events.items;

	for (u32 i = 0; i < profile->session.events.count; i++) {
		struct first_event *first = first_with(&by_name, events[i].name, 0, 0, i);

		if (!first)
			return false;
		first->has_variants |= events[first->number - 1].count != events[i].count ||
			events[first->number - 1].unit_mask != events[i].unit_mask;
	}
	for (u32 i = 0; i < profile->session.events.count; i++) {
		const char *label = events[i].name;

		if (first_with(&by_name, label, 0, 0, i)->has_variants)
			label = op_strings_format(&profile->session.strings,
						  "%s:%" PRId64 ":%" PRId64, label, events[i].count,
						  events[i].unit_mask);
		if (!label)
			return false;
		profile->event_totals.items[i].label = label;
	}
	return true;
}

bool op_events_classify(struct op_profile *profile)
{
	return add_up_classes(profile) && label_classes(profile);
}
