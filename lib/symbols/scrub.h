/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Takes the addresses out of a copy of the running kernel's code, as they would reveal its
 * randomised layout. Each becomes zero. Jumps within the function stay as they are.
 */
#ifndef OP_SYMBOLS_SCRUB_H
#define OP_SYMBOLS_SCRUB_H

#include "lib/base/array.h"

/* An address that has been taken out. */
struct op_scrubbed {
	u32 offset; /* within its instruction */
	bool is_jump; /* one that does not come back */
	bool may_be_stub; /* it is where an arm64 branch goes; see op_arm64_stub_target() */
	bool may_be_constant; /* its instruction would be the same for a plain number */
	u64 address; /* or 0 if it is not known */
};

struct op_scrub {
	u8 *bytes; /* of one function */
	size_t size;
	u64 start; /* where it was read */
	OP_ARRAY(struct op_scrubbed) removed; /* by offset; the caller frees its items */
};

/*
 * These two return false without memory, or if they cannot tell all instructions apart. The bytes
 * may then still have addresses. The first exists only on x86-64.
 */
bool op_scrub_x86(struct op_scrub *scrub);
bool op_scrub_arm64(struct op_scrub *scrub);

/*
 * A module on arm64 calls what is too far for a branch through a stub of three instructions.
 * Returns where @words, which lie at @address, lead, or @address itself if they are no such stub.
 */
u64 op_arm64_stub_target(u64 address, const u32 words[3]);

static inline bool op_scrub_is_inside(const struct op_scrub *scrub, u64 address)
{
	return address - scrub->start < scrub->size;
}

/* Whether a constant may be an address in the kernel. Masks and small negative numbers are not. */
static inline bool op_may_be_kernel_address(u64 value)
{
	u64 lowest_bits = value & 0x1111111111111111ULL;

	return value >> 56 == 0xff && -value > 1 << 24 && __builtin_popcountll(-value) > 1 &&
		value != lowest_bits * 15;
}

#endif
