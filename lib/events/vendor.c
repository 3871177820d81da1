// SPDX-License-Identifier: GPL-2.0-or-later
/* The events in the CPU vendor's manual, through libpfm4. */
#include <perfmon/pfmlib_perf_event.h>

#include "lib/base/text.h"
#include "lib/events/sources.h"

#define MAX_MASKS 256
#define FORCED_MODEL "LIBPFM_FORCE_PMU"

struct vendor_event {
	pfm_event_info_t info;
	struct op_event_mask masks[MAX_MASKS];
	size_t nr_masks;
};

/* Steps *@pmu on to the next table that describes this machine's cores. Start at PFM_PMU_NONE. */
static bool next_core_pmu(int *pmu, pfm_pmu_info_t *info)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	while (++*pmu < PFM_PMU_MAX) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (pfm_get_pmu_info(*pmu, info) == PFM_SUCCESS && info->is_present &&
		    info->type == PFM_PMU_TYPE_CORE)
			return true;
	}
	return false;
}

const char *op_vendor_model(void)
{
	const char *model = NULL;
	int pmu = PFM_PMU_NONE;
	pfm_pmu_info_t info;

	while (next_core_pmu(&pmu, &info)) {
		if (!model || info.is_dfl)
			model = info.desc;
	}
	return model;
}

bool op_vendor_model_is_forced(void)
{
	return getenv(FORCED_MODEL) && op_vendor_model();
}

struct op_error *op_vendor_force_model(const char *name)
{
	static const char *const models[][2] = {
		{ "x86-64/hammer", "amd64_k8_revg" },
		{ "x86-64/family10", "amd64_fam10h_barcelona" },
		{ "x86-64/family11h", "amd64_fam11h_turion" },
		{ "x86-64/family12h", "amd64_fam12h_llano" },
		{ "x86-64/family14h", "amd64_fam14h_bobcat" },
		{ "x86-64/family15h", "amd64_fam15h_interlagos" },
		{ "x86-64/generic", "amd64_fam16h_jaguar" },
		{ "i386/arch_perfmon", "ix86arch" },
		{ "i386/core_2", "core" },
		{ "i386/core_i7", "nhm" },
		{ "i386/atom", "atom" },
		{ "i386/nehalem", "nhm" },
		{ "i386/westmere", "wsm" },
		{ "i386/sandybridge", "snb" },
		{ "i386/ivybridge", "ivb" },
		{ "i386/haswell", "hsw" },
		{ "i386/broadwell", "bdw" },
		{ "i386/skylake", "skl" },
		{ "timer", "perf" },
	};
	const char *model = name;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		model = strcmp(name, models[i][0]) != 0 ? model : models[i][1];
	setenv(FORCED_MODEL, model, true);
	if (!strcmp(name, "timer") || op_vendor_model())
		return NULL;
	return op_error_hint(
		op_error_new("there is no event table for the CPU type '%s'", name),
		"give one such as i386/nehalem or x86-64/family10, or the name of a libpfm4 PMU");
}

static bool describe(int index, struct vendor_event *ret)
{
	ret->info = (pfm_event_info_t){ .size = sizeof(ret->info) };
	ret->nr_masks = 0;
	if (pfm_get_event_info(index, PFM_OS_NONE, &ret->info) != PFM_SUCCESS)
		return false;
	for (int i = 0; i < ret->info.nattrs && ret->nr_masks < MAX_MASKS; i++) {
		pfm_event_attr_info_t attribute = { .size = sizeof(attribute) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attribute) == PFM_SUCCESS &&
		    attribute.type == PFM_ATTR_UMASK)
			ret->masks[ret->nr_masks++] =
				(struct op_event_mask){ attribute.name, attribute.desc,
							attribute.code, attribute.is_dfl };
	}
	return true;
}

static bool look_up(const char *name, struct vendor_event *ret, const char **pmu_name)
{
	int pmu = PFM_PMU_NONE;
	pfm_pmu_info_t info;

	while (next_core_pmu(&pmu, &info)) {
		for (int index = info.first_event; index != -1; index = pfm_get_event_next(index)) {
			if (describe(index, ret) && !strcasecmp(ret->info.name, name)) {
				*pmu_name = info.name;
				return true;
			}
		}
	}
	return false;
}

static const struct op_event_mask *default_mask(const struct vendor_event *event)
{
	for (size_t i = 0; i < event->nr_masks; i++) {
		if (event->masks[i].is_default)
			return &event->masks[i];
	}
	return event->nr_masks ? event->masks : NULL;
}

/* Gives what libpfm4 expects after the event's name: "", ":NAME" or ":0xBITS". */
static bool choose_mask(const struct vendor_event *found, const char *mask, struct op_event *event,
			char *suffix, size_t size)
{
	const struct op_event_mask *chosen = NULL;
	u64 value = 0, known_bits = 0;
	bool by_name = mask && !op_parse_number(mask, &value);

	for (const struct op_event_mask *at = found->masks;
	     mask && at < found->masks + found->nr_masks; at++) {
		known_bits |= at->value & 0xff;
		if (!chosen && (by_name ? !strcasecmp(at->name, mask) : at->value == value))
			chosen = at;
	}
	/* Old settings say 0 for events that had no masks at the time. */
	if (!chosen && !by_name && !value)
		chosen = default_mask(found);
	if (!chosen && (by_name || (value & ~known_bits)))
		return false;
	event->unit_mask = chosen ? chosen->value : value;
	if (by_name)
		snprintf(event->mask_name, sizeof(event->mask_name), "%s", chosen->name);
	if (chosen)
		snprintf(suffix, size, ":%s", chosen->name);
	else if (value)
		snprintf(suffix, size, ":%#" PRIx64, value);
	return true;
}

static struct op_error *bad_mask(const struct vendor_event *found, const char *mask)
{
	struct op_error *err = op_error_verbatim("Invalid unit mask %s for event %s", mask ?: "0",
						 found->info.name);

	for (size_t i = 0; i < found->nr_masks; i++)
		err = op_error_hint(err, "it has 0x%02" PRIx64 " (%s)", found->masks[i].value,
				    found->masks[i].name);
	return found->nr_masks ? err : op_error_hint(err, "it has no unit masks; write 0");
}

bool op_vendor_event_find(struct op_event *event, const char *name, const char *mask,
			  struct op_error **err)
{
	char suffix[OP_EVENT_NAME_SIZE + 1] = "", text[OP_EVENT_SPEC_SIZE];
	struct perf_event_attr attr = {};
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	struct vendor_event found;
	const char *pmu;
	bool valid;

	if (!look_up(name, &found, &pmu))
		return false;
	valid = choose_mask(&found, mask, event, suffix, sizeof(suffix));
	snprintf(text, sizeof(text), "%s::%s%s", pmu, found.info.name, suffix);
	if (!valid ||
	    pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) !=
		    PFM_SUCCESS) {
		*err = bad_mask(&found, mask);
		return true;
	}
	snprintf(event->name, sizeof(event->name), "%s", found.info.name);
	event->type = attr.type;
	event->config[0] = attr.config;
	event->config[1] = attr.config1;
	event->config[2] = attr.config2;
	event->code = found.info.code;
	return true;
}

void op_vendor_events_visit(op_event_visitor *visit, void *context)
{
	struct vendor_event event;
	int pmu = PFM_PMU_NONE;
	pfm_pmu_info_t info;

	while (next_core_pmu(&pmu, &info)) {
		for (int index = info.first_event; index != -1; index = pfm_get_event_next(index)) {
			if (describe(index, &event))
				visit(context,
				      &(struct op_event_info){ event.info.name, event.info.desc,
							       PERF_TYPE_RAW, event.info.code,
							       event.masks, event.nr_masks });
		}
	}
}
