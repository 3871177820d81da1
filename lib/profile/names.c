// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/profile/names.h"

#define SHOWN_ID_LENGTH 8

struct use {
	struct {
		const char *name;
		u64 scope;
	} key;
	u32 first; /* plus one */
	u32 count;
};

struct function_entry {
	struct {
		const char *name;
		u64 address;
		u32 image;
		u32 inlined;
	} key;
};

static struct use *use_of(struct op_table *uses, const char *name, u64 scope)
{
	struct use wanted = { .key = { name, scope } };

	return op_table_get(uses, &wanted.key);
}

/* Release 2.0.0 knew a file by its build ID alone, and so do we if it could not be read. */
static bool has_only_build_id(const struct op_image_row *row)
{
	return row->build_id[0] && (!row->identity[0] || !strcmp(row->identity, row->build_id));
}

/* Notes, for each path and build ID, the first image of which more is known. */
static bool note_known_files(const struct op_session *session, struct op_table *files)
{
	for (u32 i = 0; i < session->images.count; i++) {
		const struct op_image_row *row = &session->images.items[i];
		struct use *use = use_of(files, row->path, (uintptr_t)row->build_id);

		if (!use)
			return false;
		use->first = use->first ?: has_only_build_id(row) ? 0 : i + 1;
	}
	return true;
}

static const char *identity_of(const struct op_session *session, struct op_table *files,
			       const struct op_image_row *row)
{
	u32 first = use_of(files, row->path, (uintptr_t)row->build_id)->first;

	if (!has_only_build_id(row))
		return row->identity;
	return first ? session->images.items[first - 1].identity : row->build_id;
}

static bool merge_images(struct op_profile *profile)
{
	_cleanup_table_ struct op_table uses = OP_TABLE(struct use), files = OP_TABLE(struct use);
	struct op_session *session = &profile->session;

	if (!note_known_files(session, &files))
		return false;
	op_array_for_each(row, &session->images) {
		const char *identity = identity_of(session, &files, row);
		struct use *use = use_of(&uses, identity[0] ? identity : row->path, !identity[0]);
		struct op_profile_image *image = op_array_add(&profile->images);

		if (!use || !image)
			return false;
		use->first = use->first ?: (u32)profile->images.count;
		*image = (struct op_profile_image){ .row = *row,
						    .same_as = use->first - 1,
						    .run = OP_NONE };
	}
	op_array_for_each(row, &session->segments) {
		struct op_segments *segments =
			&profile->images.items[profile->images.items[row->image].same_as].segments;
		u64 address;

		if (segments->count < ARRAY_SIZE(segments->items) &&
		    !op_segments_to_address(segments, row->segment.offset, &address))
			segments->items[segments->count++] = row->segment;
	}
	return true;
}

/* Two files under one path get the start of their build IDs or, if those are the same, a number. */
static bool name_images(struct op_profile *profile)
{
	_cleanup_table_ struct op_table uses = OP_TABLE(struct use), builds = OP_TABLE(struct use);
	struct op_strings *strings = &profile->session.strings;

	for (int pass = 0; pass < 2; pass++) {
		op_array_for_each(image, &profile->images) {
			struct use *use = use_of(&uses, image->row.path, 0),
				   *same_id = use_of(&builds, image->row.path,
						     (uintptr_t)image->row.build_id);

			if (!use || !same_id)
				return false;
			if (image != &profile->images.items[image->same_as])
				continue;
			use->count += !pass;
			same_id->count += !pass;
			image->long_name = image->row.path;
			if (pass && use->count > 1 && image->row.build_id[0] && same_id->count == 1)
				image->long_name =
					op_strings_format(strings, "%s#%.*s", image->row.path,
							  SHOWN_ID_LENGTH, image->row.build_id);
			else if (pass && use->count > 1)
				image->long_name = op_strings_format(strings, "%s#%u",
								     image->row.path, ++use->first);
			if (!image->long_name)
				return false;
			image->name = op_base_name(image->long_name);
		}
	}
	return true;
}

u32 op_names_function(struct op_profile *profile, const struct op_symbol_row *symbol, bool inlined)
{
	/* Code that is made at run time has no fixed place. */
	enum op_image_kind kind = profile->images.items[symbol->image].row.kind;
	bool moves = kind == OP_IMAGE_ANONYMOUS || kind == OP_IMAGE_KERNEL_DYNAMIC;
	struct function_entry *entry,
		wanted = { { symbol->name, moves ? 0 : symbol->address, symbol->image, inlined } };
	struct op_function function = { .symbol = *symbol,
					.name = symbol->name ?: OP_UNKNOWN_NAME,
					.inlined = inlined,
					.is_stand_in = !moves && op_is_stand_in(symbol->name) };

	entry = op_table_get(&profile->function_index, &wanted.key);
	if (!entry ||
	    (profile->function_index.count > profile->functions.count &&
	     !op_array_push(&profile->functions, function)))
		return OP_NONE;
	return op_table_number(&profile->function_index, entry);
}

/* An image is looked for under the kernel and in the session of a run that sampled it. */
static void note_runs(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;

	for (size_t i = 0; session->runs.count > 1 && i < session->samples.count; i++) {
		const struct op_sample_row *sample = &session->samples.items[i];

		op_function_image(profile, op_frame_function(profile, sample->frame))->run =
			op_sample_run(session, sample);
	}
	op_array_for_each(image, &profile->images)
		image->run = image->run == OP_NONE ? 0 : image->run;
}

bool op_names_merge(struct op_profile *profile)
{
	profile->function_index = OP_TABLE(struct function_entry);
	if (!merge_images(profile) || !name_images(profile))
		return false;
	op_array_for_each(location, &profile->session.locations) {
		struct op_symbol_row symbol = {};
		struct op_site site = { .address = location->address };

		if (location->symbol != OP_NONE)
			symbol = profile->session.symbols.items[location->symbol];
		if (op_query_has(profile->query, OP_REPORT_NO_STAND_INS) &&
		    profile->images.items[location->image].row.kind != OP_IMAGE_ANONYMOUS &&
		    op_is_stand_in(symbol.name))
			symbol = (struct op_symbol_row){};
		symbol.image = profile->images.items[location->image].same_as;
		site.function = op_names_function(profile, &symbol, false);
		site.host = site.function;
		if (site.function == OP_NONE || !op_array_push(&profile->sites, site))
			return false;
	}
	op_array_for_each(frame, &profile->session.frames) {
		struct op_named_frame named = { frame->caller, frame->location };

		if (!op_array_push(&profile->frames, named))
			return false;
	}
	note_runs(profile);
	return true;
}

bool op_names_finish(struct op_profile *profile)
{
	_cleanup_table_ struct op_table uses = OP_TABLE(struct use);
	struct op_strings *strings = &profile->session.strings;

	op_array_for_each(function, &profile->functions) {
		const char *stored = function->symbol.name ?: OP_UNKNOWN_NAME;
		_cleanup_free_ char *plain = op_demangle(stored, profile->query->demangling);
		struct use *use;

		function->name = plain ? op_strings_add(strings, plain) : stored;
		if (function->name && function->inlined)
			function->name = op_strings_format(strings, "%s [inlined]", function->name);
		use = function->name ? use_of(&uses, function->name, function->symbol.image) : NULL;
		if (!use)
			return false;
		use->count++;
	}
	op_array_for_each(function, &profile->functions) {
		if (use_of(&uses, function->name, function->symbol.image)->count > 1)
			function->name = op_strings_format(strings, "%s@%" PRIx64, function->name,
							   function->symbol.address);
		if (!function->name)
			return false;
	}
	return true;
}

bool op_function_is_called(const struct op_function *function, const char *name)
{
	const char *symbol = function->symbol.name;
	size_t length = strlen(name);

	if (!strcmp(function->name, name))
		return true;
	if (!symbol)
		return false;
	/* A C++ function may go without its parameters. */
	if (!strncmp(function->name, name, length) && function->name[length] == '(')
		return true;
	return !strcmp(symbol, name) ||
		(!strncmp(symbol, name, length) && op_name_stem_length(symbol) == length) ||
		(strchr(name, '*') && fnmatch(name, function->name, 0) == 0);
}

struct op_error *op_functions_find(const struct op_profile *profile, const char *name, bool **ret)
{
	struct op_suggestions suggestions = { .wanted = name };
	bool *flags = calloc(profile->functions.count + 1, sizeof(*flags)), any = false;

	if (!flags)
		return op_error_no_memory();
	for (size_t i = 0; i < profile->functions.count; i++) {
		flags[i] = op_function_is_called(&profile->functions.items[i], name);
		any |= flags[i];
	}
	if (any || op_query_has(profile->query, OP_REPORT_MAY_BE_EMPTY)) {
		*ret = flags;
		return NULL;
	}
	free(flags);
	op_array_for_each(function, &profile->functions)
		op_suggestions_offer(&suggestions, function->name);
	return op_error_hint(
		op_suggestions_hint(&suggestions,
				    op_error_new("no sample has '%s' on its stack", name)),
		"if it is inlined, add --inline; 'opreport --children' lists all functions");
}

const char *op_function_label(struct op_profile *profile, const struct op_function *function)
{
	const char *image = op_function_image(profile, function)->name;

	if (function->symbol.name)
		return function->name;
	if (image[0] == '[')
		return image;
	return op_strings_format(&profile->session.strings, "[%s]", image) ?: image;
}

u32 op_stack_number(struct op_profile *profile, struct op_table *numbers, u32 frame)
{
	const void *entry;
	u32 key[2];

	if (frame == OP_NONE)
		return frame;
	key[0] = op_frame_site(profile, frame)->function;
	key[1] = op_stack_number(profile, numbers, op_frame_caller(profile, frame));
	entry = op_table_get(numbers, key);
	profile->no_memory |= !entry;
	return entry ? op_table_number(numbers, entry) : OP_NONE;
}
