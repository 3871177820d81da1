/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A retpoline calls itself, and puts its target in place of that return address. The ORC unwinder
 * first gives up there, and then takes the target for the caller.
 */
#ifndef OP_KMOD_RETPOLINE_H
#define OP_KMOD_RETPOLINE_H

#include <asm/nospec-branch.h>
#include <asm/text-patching.h>

#if defined(CONFIG_UNWINDER_ORC) && \
	(defined(CONFIG_RETPOLINE) || defined(CONFIG_MITIGATION_RETPOLINE))
/* There is one thunk for each of the 16 registers, and that of %rax comes first. */
static inline bool op_in_retpoline(unsigned long ip)
{
	return ip - (unsigned long)__x86_indirect_thunk_rax < 16 * RETPOLINE_THUNK_SIZE;
}
#else
static inline bool op_in_retpoline(unsigned long ip)
{
	return false;
}
#endif

/* Returns the stack pointer with which the thunk at @ip was entered. Any context. */
static inline unsigned long op_retpoline_entry_sp(unsigned long ip, unsigned long sp)
{
	const u8 *thunk = (const u8 *)round_down(ip, RETPOLINE_THUNK_SIZE);

	/* A kernel that does not need retpolines has patched its thunks into plain jumps. */
	return ip != (unsigned long)thunk && *thunk == CALL_INSN_OPCODE ? sp + sizeof(long) : sp;
}

#endif
