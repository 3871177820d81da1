// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * User stacks, by unwind tables or by frame pointers alone. All of this runs in NMI context. Frames
 * are sent as unwind.c describes.
 */
#include <linux/compat.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>
#include <oprofile/unwind_step.h>

#include "kmod/base/settings.h"
#include "kmod/images/cookie.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/stream/stream.h"
#include "kmod/unwind/unwind_user.h"

#ifdef CONFIG_X86
/*
 * While the CPU switches address spaces, the page tables may not be those of the current task.
 * copy_from_user_nmi() is the only call open to a module that checks for this.
 */
static bool user_stack_is_reachable(unsigned long frame)
{
	char byte;

	return !copy_from_user_nmi(&byte, (const void __user *)frame, 1);
}

#define user_frame_pointer(regs) ((regs)->bp)
#define user_regs_are_32bit(regs) (!user_64bit_mode(regs))
/* enum op_unwind_register says why these two are followed. */
#define user_spare_register(regs) ((regs)->bx)
#define user_link_register(regs) ((regs)->di)
#define USER_CODE_MASK (~0UL)

static unsigned long user_register(struct pt_regs *regs, unsigned int dwarf_number)
{
	const unsigned long values[] = { regs->ax,  regs->dx,  regs->cx,  regs->bx,
					 regs->si,  regs->di,  regs->bp,  regs->sp,
					 regs->r8,  regs->r9,  regs->r10, regs->r11,
					 regs->r12, regs->r13, regs->r14, regs->r15 };

	return values[dwarf_number % ARRAY_SIZE(values)];
}

#else /* CONFIG_ARM64 */

static bool user_stack_is_reachable(unsigned long frame)
{
	return true;
}

/* 32-bit ARM code has no one frame layout, so only its PC is taken. */
#define user_frame_pointer(regs) (compat_user_mode(regs) ? 0 : (regs)->regs[29])
#define user_regs_are_32bit(regs) compat_user_mode(regs)
#define user_spare_register(regs) 0
#define user_register(regs, dwarf_number) pt_regs_read_reg(regs, dwarf_number)
#define user_link_register(regs) ((regs)->regs[30])
/* Pointer authentication signs the bits above the address. */
#define USER_CODE_MASK (TASK_SIZE_64 - 1)
#endif

/* The user frames of a record, as far as they are written. */
struct user_frames {
	u64 *group; /* the first word of the last group */
	u64 *next;
	u64 *full; /* where @next will be when the record has all the frames that it may have */
};

/* The group counts its first frame from the start, and end_group() adds the others. */
static __always_inline void begin_group(struct op_sample_record *record, struct user_frames *out,
					const struct op_mapping *mapping)
{
	record->nr_groups++;
	out->full++;
	out->group = out->next++;
	*out->group = OP_GROUP_WORD(mapping->cookie, 1);
}

static __always_inline void add_frame(struct user_frames *out, const struct op_mapping *mapping,
				      unsigned long address)
{
	*out->next++ = address + mapping->bias;
}

/* Returns the end of the frames. */
static __always_inline u64 *end_group(const struct user_frames *out)
{
	*out->group += out->next - out->group - 2;
	return out->next;
}

/* Where a walk of frame pointers has got to. */
struct user_walk {
	unsigned long frame;
	unsigned long lowest; /* the next frame must be here or further up the stack */
	unsigned long return_address; /* the last one that was read */
};

enum walk_end {
	WALK_ENDED,
	WALK_FAULTED,
	WALK_STOPPED, /* its last return address is in another mapping, or has no room */
};

/*
 * Adds callers to the last group for as long as they are in @mapping. In code without frame
 * pointers, the register may hold anything, so the stack simply ends at a frame that is not further
 * up.
 *
 * Page faults are off. Not copy_from_user_nofault(): with hardened usercopy, that takes a lock.
 * Opening user memory is slow, so it is done once for the whole group.
 */
static __always_inline enum walk_end walk_in_mapping(struct user_walk *walk,
						     struct user_frames *out,
						     const struct op_mapping *mapping,
						     bool is_32bit)
{
	const unsigned long word = is_32bit ? sizeof(u32) : sizeof(u64);
	const unsigned long limit = TASK_SIZE_MAX - 2 * word;
	unsigned long frame = walk->frame, caller_frame, return_address;
	enum walk_end end = WALK_ENDED;
	u64 *next = out->next;

	if (frame < walk->lowest || !IS_ALIGNED(frame, word))
		return end;
	if (frame >= limit ||
	    !user_read_access_begin((const void __user *)frame, TASK_SIZE_MAX - frame))
		return WALK_FAULTED;
	for (;; frame = caller_frame) {
		/* The user chose this pointer, and must not steer a speculative read with it. */
		const void __user *at = (const void __user *)array_index_nospec(frame, limit);

		if (is_32bit) {
			unsafe_get_user(caller_frame, (const u32 __user *)at, fault);
			unsafe_get_user(return_address, (const u32 __user *)at + 1, fault);
		} else {
			unsafe_get_user(caller_frame, (const u64 __user *)at, fault);
			unsafe_get_user(return_address, (const u64 __user *)at + 1, fault);
		}
		return_address &= USER_CODE_MASK;
		if (unlikely(return_address - 1 - mapping->start >= mapping->size ||
			     next == out->full)) {
			*walk = (struct user_walk){ caller_frame, frame + 1, return_address };
			end = WALK_STOPPED;
			break;
		}
		*next++ = return_address + mapping->bias;
		if (unlikely(caller_frame <= frame || !IS_ALIGNED(caller_frame, word)))
			break;
		if (unlikely(caller_frame >= limit))
			goto fault;
	}
	user_read_access_end();
	out->next = next;
	return end;

fault:
	user_read_access_end();
	out->next = next;
	return WALK_FAULTED;
}

/* The stack also ends at a frame that does not return to executable memory. Returns its end. */
static __always_inline u64 *follow_frame_pointers(struct op_sample_record *record,
						  struct pt_regs *regs,
						  struct op_mappings *mappings,
						  const struct op_mapping *mapping,
						  struct user_frames out, bool is_32bit)
{
	struct user_walk walk = { user_frame_pointer(regs), user_stack_pointer(regs) };
	enum walk_end end;

	while ((end = walk_in_mapping(&walk, &out, mapping, is_32bit)) == WALK_STOPPED) {
		mapping = op_mappings_search(mappings, walk.return_address - 1, false);
		if (!mapping) {
			op_stat_count(OP_STAT_TRACE_NO_MAPPING);
			break;
		}
		if (out.next == out.full) {
			op_record_cut(record);
			break;
		}
		end_group(&out);
		begin_group(record, &out, mapping);
		add_frame(&out, mapping, walk.return_address);
	}
	if (end == WALK_FAULTED)
		op_stat_count(OP_STAT_TRACE_ABORTED);
	return end_group(&out);
}

/* Returns the frames of a record whose last group so far has only the user's PC. */
static __always_inline struct user_frames frames_after_pc(struct op_sample_record *record,
							  unsigned int max_frames)
{
	u64 *group = &record->frames[record->nr_kernel];

	return (struct user_frames){ group, group + 2, &record->frames[max_frames + 1] };
}

static noinline u64 *add_callers_by_frame_pointers(struct op_sample_record *record,
						   struct pt_regs *regs,
						   struct op_mappings *mappings,
						   const struct op_mapping *mapping,
						   unsigned int max_frames)
{
	struct user_frames out = frames_after_pc(record, max_frames);
	u64 *end;

	if (user_frame_pointer(regs) < user_stack_pointer(regs))
		return end_group(&out);
	/* A sample of user code cannot have come in a switch of address spaces. */
	if (record->nr_kernel && !user_stack_is_reachable(user_frame_pointer(regs))) {
		op_stat_count(OP_STAT_TRACE_ABORTED);
		return end_group(&out);
	}
	pagefault_disable();
	if (user_regs_are_32bit(regs))
		end = follow_frame_pointers(record, regs, mappings, mapping, out, true);
	else
		end = follow_frame_pointers(record, regs, mappings, mapping, out, false);
	pagefault_enable();
	return end;
}

struct table_walk {
	struct op_unwind_state state;
	struct pt_regs *regs;
	bool has_faulted;
};

/*
 * An op_stack_reader for a struct table_walk. Page faults are off. A fault is slow, and a table
 * could ask for three in each step, so nothing is read after the first.
 */
static bool read_stack(void *context, u64 address, u64 *ret)
{
	struct table_walk *walk = context;
	const unsigned long limit = TASK_SIZE_MAX - sizeof(u64);
	const void __user *at;
	u64 word;

	if (address >= limit || walk->has_faulted)
		return false;
	/* The user chose this address, and must not steer a speculative read with it. */
	at = (const void __user *)array_index_nospec((unsigned long)address, limit);
	if (!user_read_access_begin(at, walk->state.word_size))
		return false;
	if (walk->state.word_size == sizeof(u32))
		unsafe_get_user(word, (const u32 __user *)at, fault);
	else
		unsafe_get_user(word, (const u64 __user *)at, fault);
	user_read_access_end();
	*ret = word;
	return true;

fault:
	user_read_access_end();
	walk->has_faulted = true;
	return false;
}

/*
 * Until a file has its table, frame pointers could skip callers, so the stack ends there. No 32-bit
 * file has one.
 */
static __always_inline enum op_unwind_outcome step(struct table_walk *walk,
						   const struct op_mapping *mapping,
						   const struct op_unwind_table *table,
						   const struct op_unwind_rule *rule)
{
	if (unlikely(!table) && mapping->slot && walk->state.word_size == sizeof(u64))
		return OP_UNWIND_LOST;
	if (unlikely(rule && rule->base == OP_UNWIND_FROM_OTHER))
		walk->state.other = user_register(walk->regs, rule->other);
	return op_unwind_step(&walk->state, rule, read_stack, walk);
}

/* Without a table, nothing says that a stack is whole. */
static const struct op_unwind_table *table_at(struct op_sample_record *record,
					      const struct op_mapping *mapping)
{
	const struct op_unwind_table *table = op_cookie_unwind_table(mapping->slot);

	if (mapping->slot && !table)
		op_record_cut(record);
	return table;
}

/*
 * Adds the callers of the PC, which is in @mapping, for as long as they have room. Page faults are
 * off.
 */
static enum op_unwind_outcome walk_by_tables(struct op_sample_record *record,
					     struct table_walk *walk, struct op_mappings *mappings,
					     const struct op_mapping *mapping,
					     struct user_frames *out)
{
	struct op_unwind_state *state = &walk->state;
	const struct op_unwind_table *table = table_at(record, mapping);
	const struct op_unwind_rule *rule =
		op_unwind_table_find(table, state->registers[OP_UNWIND_PC] + mapping->bias);
	enum op_unwind_outcome outcome;

	while ((outcome = step(walk, mapping, table, rule)) == OP_UNWIND_STEPPED) {
		unsigned long address = op_unwind_address(state);

		if (out->next == out->full)
			return OP_UNWIND_LOST;
		if (address - mapping->start >= mapping->size) {
			mapping = op_mappings_search(mappings, address, false);
			if (!mapping) {
				op_stat_count(OP_STAT_TRACE_NO_MAPPING);
				return OP_UNWIND_LOST;
			}
			end_group(out);
			begin_group(record, out, mapping);
			table = table_at(record, mapping);
		}
		rule = op_unwind_table_find(table, address + mapping->bias);
		add_frame(out, mapping, address + 1 + op_unwind_shift(state, rule));
	}
	if (outcome == OP_UNWIND_LOST)
		op_stat_count(OP_STAT_TRACE_ABORTED);
	return outcome;
}

static noinline u64 *add_callers_by_tables(struct op_sample_record *record, struct pt_regs *regs,
					   struct op_mappings *mappings,
					   const struct op_mapping *mapping,
					   unsigned int max_frames)
{
	struct user_frames out = frames_after_pc(record, max_frames);
	struct table_walk walk = {
		.state.registers = { [OP_UNWIND_PC] = instruction_pointer(regs),
				     [OP_UNWIND_FP] = user_frame_pointer(regs),
				     [OP_UNWIND_SPARE] = user_spare_register(regs),
				     [OP_UNWIND_LINK] = user_link_register(regs) },
		.regs = regs,
		.state.sp = user_stack_pointer(regs),
		.state.code_mask = USER_CODE_MASK,
		.state.word_size = user_regs_are_32bit(regs) ? sizeof(u32) : sizeof(u64),
		.state.frame_records_float = IS_ENABLED(CONFIG_ARM64),
	};
	enum op_unwind_outcome outcome = OP_UNWIND_LOST;

	/*
	 * Only a sample of kernel code can have come in a switch of address spaces. Any address
	 * that can be read rules that out. We try two, as the stack may just be growing.
	 */
	if (!record->nr_kernel || user_stack_is_reachable(walk.state.sp) ||
	    user_stack_is_reachable(mappings->mm->start_stack)) {
		pagefault_disable();
		outcome = walk_by_tables(record, &walk, mappings, mapping, &out);
		pagefault_enable();
	}
	if (outcome != OP_UNWIND_AT_ROOT)
		op_record_cut(record);
	return end_group(&out);
}

/* Appends the user PC and its callers. Returns the end of the record's frames. */
static __always_inline u64 *add_user_frames(struct op_sample_record *record, struct pt_regs *regs,
					    struct op_mappings *mappings, unsigned int max_frames)
{
	u64 *group = &record->frames[record->nr_kernel];
	unsigned long pc = instruction_pointer(regs);
	const struct op_mapping *mapping;

	if (!user_mode(regs))
		return group;
	if (record->nr_kernel == max_frames) {
		op_record_cut(record);
		return group;
	}
	mapping = op_mappings_search(mappings, pc, true);
	if (unlikely(!mapping)) {
		op_stat_count(OP_STAT_NO_MAPPING);
		mapping = op_mappings_unknown(mappings, pc);
	}
	record->nr_groups = 1;
	group[0] = OP_GROUP_WORD(mapping->cookie, 1);
	group[1] = pc + (record->nr_kernel > 0) + mapping->bias;
	if (unlikely(mapping->cookie == OP_COOKIE_NONE))
		op_stream_hurry_reader();
	if (max_frames == 1)
		return group + 2;
	if (op_settings_want_tables(&op_session_settings))
		return add_callers_by_tables(record, regs, mappings, mapping, max_frames);
	return add_callers_by_frame_pointers(record, regs, mappings, mapping, max_frames);
}

/*
 * During exec, the registers and the address space belong to different programs. The workers of
 * io_uring and vhost never run user code, and only have a copy of their creator's registers.
 */
static bool current_has_user_stack(void)
{
	return !current->in_execve && !(current->flags & (PF_IO_WORKER | PF_USER_WORKER));
}

unsigned int op_unwind_user(struct op_sample_record *record, struct pt_regs *regs,
			    struct op_mappings *mappings, unsigned int max_frames)
{
	unsigned int words = record->nr_kernel;

	record->nr_groups = 0;
	record->executable = OP_COOKIE_NONE;
	if (!op_mappings_begin(mappings))
		return words;
	record->executable = mappings->executable;
	if (regs && current_has_user_stack())
		words = add_user_frames(record, regs, mappings, max_frames) - record->frames;
	op_mappings_end(mappings);
	return words;
}
