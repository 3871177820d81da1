// SPDX-License-Identifier: GPL-2.0-or-later
/* Without memory, such code merely stays unknown. */
#include "lib/collect/dynamic_code.h"

void op_dynamic_code_deinit(struct op_dynamic_code *code)
{
	free(code->ranges.items);
}

static bool overlaps(const struct op_dynamic_range *range, u64 start, u64 size)
{
	return start < range->start + range->size && range->start < start + size;
}

static void add(struct op_dynamic_code *code, struct op_dynamic_range range)
{
	range.name = op_strings_add(&code->images->strings, range.name);
	if (range.name)
		op_array_push(&code->ranges, range);
}

void op_dynamic_code_change(struct op_dynamic_code *code, struct op_dynamic_range range,
			    bool has_gone, u64 time)
{
	bool was_known = false;

	op_array_for_each(known, &code->ranges) {
		if (known->until == OP_FOR_EVER && overlaps(known, range.start, range.size)) {
			known->until = time;
			was_known = true;
		}
	}
	range.since = has_gone ? code->watched_since : time;
	range.until = has_gone ? time : OP_FOR_EVER;
	if (!has_gone || !was_known)
		add(code, range);
}

void op_dynamic_code_missed_changes(struct op_dynamic_code *code, u64 from, u64 to)
{
	op_array_for_each(range, &code->ranges)
		range->until = MIN(range->until, from);
	code->watched_since = to;
}

void op_dynamic_code_adopt(struct op_dynamic_code *code, u64 start, u64 size, const char *name,
			   bool is_bpf)
{
	op_array_for_each(range, &code->ranges) {
		if (range->until > code->watched_since && overlaps(range, start, size))
			return;
	}
	add(code,
	    (struct op_dynamic_range){ start, size, code->watched_since, OP_FOR_EVER, name, is_bpf,
				       NULL });
}

static bool name_whole_image(struct op_image *image, u64 address _unused_,
			     struct op_symbol_row *ret)
{
	ret->address = 0;
	ret->size = (u32)image->namer_base;
	ret->name = image->namer_context;
	return true;
}

/* Each piece is an image of one function. They share an identity, so reports show one image. */
bool op_dynamic_code_find(struct op_dynamic_code *code, u64 address, u64 time, struct op_frame *ret)
{
	op_array_for_each(range, &code->ranges) {
		if (!overlaps(range, address, 1) || time < range->since || time >= range->until)
			continue;
		if (!range->image)
			range->image = op_image_create(code->images, OP_IMAGE_KERNEL_DYNAMIC,
						       range->is_bpf ? "[bpf]" : "[trampoline]");
		if (!range->image)
			return false;
		range->image->row.identity = range->image->row.path;
		range->image->namer = name_whole_image;
		range->image->namer_context = (void *)range->name;
		range->image->namer_base = range->size;
		*ret = (struct op_frame){ range->image, address - range->start };
		return true;
	}
	return false;
}

void op_dynamic_code_forget(struct op_dynamic_code *code, u64 time)
{
	size_t kept = 0;

	op_array_for_each(range, &code->ranges) {
		if (range->until >= time)
			code->ranges.items[kept++] = *range;
	}
	code->ranges.count = kept;
}
