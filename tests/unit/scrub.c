// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/symbols/kept_code.h"
#include "lib/symbols/scrub.h"

#define START 0xffffffff9a201000ULL
#define BYTES(text) (text), sizeof(text) - 1

/* Expects the bytes @after, and one removed address unless they are the same. */
static void expect(bool (*scrubs)(struct op_scrub *), const void *before, size_t size,
		   const void *after, u64 address)
{
	u8 bytes[64];
	struct op_scrub scrub = { memcpy(bytes, before, size), size, START, {} };

	cr_assert(scrubs(&scrub));
	cr_assert_arr_eq(bytes, after ?: before, size);
	cr_assert_eq(scrub.removed.count > 0, after != NULL);
	if (after)
		cr_assert_eq(scrub.removed.items[0].address, address);
	free(scrub.removed.items);
}

#ifdef __x86_64__
static bool is_accepted(const char *code, size_t size)
{
	u8 bytes[64];
	struct op_scrub scrub = { memcpy(bytes, code, size), size, START, {} };
	bool accepted = op_scrub_x86(&scrub);

	free(scrub.removed.items);
	return accepted;
}

Test(scrub, x86_addresses_go)
{
	/* call; mov from (%rip); mov of a symbol; a table's index; movabs of a map; _text - base */
	expect(op_scrub_x86, BYTES("\xe8\x10\x20\0\0"), "\xe8\0\0\0\0", START + 0x2015);
	expect(op_scrub_x86, BYTES("\x8b\x05\0\x01\0\0"), "\x8b\x05\0\0\0\0", START + 0x106);
	expect(op_scrub_x86, BYTES("\x48\xc7\xc7\x40\x23\x21\x9b"), "\x48\xc7\xc7\0\0\0\0",
	       0xffffffff9b212340);
	expect(op_scrub_x86, BYTES("\x48\x8b\x04\xc5\x40\x23\x21\x9b"), "\x48\x8b\x04\xc5\0\0\0\0",
	       0xffffffff9b212340);
	expect(op_scrub_x86, BYTES("\x48\xbf\0\x10\x32\x54\x76\x98\xff\xff"),
	       "\x48\xbf\0\0\0\0\0\0\0\0", 0xffff987654321000);
	expect(op_scrub_x86, BYTES("\x48\xc7\xc6\0\0\x20\x19"), "\x48\xc7\xc6\0\0\0\0", 0);
}

Test(scrub, x86_constants_among_the_addresses_get_no_name)
{
	/* SHA-1's sum with lea; a division by 7 with imul; a mask of CR3 with and */
	expect(op_scrub_x86, BYTES("\x44\x8d\xab\xdc\xbc\x1b\x8f"), "\x44\x8d\xab\0\0\0\0", 0);
	expect(op_scrub_x86, BYTES("\x48\x69\xc0\x93\x24\x49\x92"), "\x48\x69\xc0\0\0\0\0", 0);
	expect(op_scrub_x86, BYTES("\x48\x25\0\0\x10\xc1"), "\x48\x25\0\0\0\0", 0);
}

Test(scrub, x86_only_a_relative_address_is_certain)
{
	/* A comparison with -1e9, which lies among the modules; a load from (%rip) */
	u8 bytes[] = "\x48\x3d\0\x36\x65\xc4\x8b\x05\0\x01\0\0";
	struct op_scrub scrub = { bytes, sizeof(bytes) - 1, START, {} };

	cr_assert(op_scrub_x86(&scrub));
	cr_assert_eq(scrub.removed.count, 2);
	cr_assert(scrub.removed.items[0].may_be_constant);
	cr_assert_not(scrub.removed.items[1].may_be_constant);
	free(scrub.removed.items);
}

Test(scrub, x86_constants_and_loops_stay)
{
	/* A hash's factor; the kernel's fixed base; -4096; a mask; a second in ns; a loop */
	expect(op_scrub_x86, BYTES("\xb8\xb9\x79\x37\x9e"), NULL, 0);
	expect(op_scrub_x86, BYTES("\x48\xc7\xc0\0\0\0\x80"), NULL, 0);
	expect(op_scrub_x86, BYTES("\x48\x3d\0\xf0\xff\xff"), NULL, 0);
	expect(op_scrub_x86, BYTES("\x48\xb8\xff\x0f\0\0\0\0\xf0\xff"), NULL, 0);
	expect(op_scrub_x86, BYTES("\x48\x69\xc0\0\xca\x9a\x3b"), NULL, 0);
	expect(op_scrub_x86, BYTES("\x90\x75\xfd\xc3\xcc\x90\xc3"), NULL, 0);
}

Test(scrub, x86_code_with_a_kprobe_is_refused)
{
	cr_assert(is_accepted(BYTES("\x55\x48\xc7\xc7\x40\x23\x21\x9b\xc3")));
	cr_assert_not(is_accepted(BYTES("\x55\xcc\xc7\xc7\x40\x23\x21\x9b\xc3")));
	cr_assert_not(is_accepted(BYTES("\x74\x01\xc3\xcc\xc7\xc7\x40\x23\x21\x9b\xc3")));
	cr_assert_not(is_accepted(BYTES("\xcc\xcc\xcc\xcc")));
	cr_assert_not(is_accepted(BYTES("\x55\x48\xc7\xc7\x40\x23")));
}
#endif

#define WORDS(...) ((const u32[]){ __VA_ARGS__ })

Test(scrub, arm64_addresses_go)
{
	/* bl backwards; adrp and add; movn and two movk; a pointer among the code */
	expect(op_scrub_arm64, WORDS(0x97fffff0), 4, WORDS(0x94000000), START - 0x40);
	expect(op_scrub_arm64, WORDS(0xb0000021, 0x91004021), 8, WORDS(0x90000001, 0x91004021),
	       START + 0x5010);
	expect(op_scrub_arm64, WORDS(0x929dffea, 0xf2aa864a, 0xf2d30eca), 12,
	       WORDS(0x9280000a, 0xf2a0000a, 0xf2c0000a), 0xffff987654321000);
	expect(op_scrub_arm64, WORDS(0xd65f03c0, 0x54321000, 0xffff9876), 12,
	       WORDS(0xd65f03c0, 0, 0), 0);
	/* A loop, and a constant of 32 bits */
	expect(op_scrub_arm64, WORDS(0xd503201f, 0xb5ffffe0, 0xd28f3720, 0xf2b3c6e0), 16, NULL, 0);
}

Test(scrub, an_arm64_stub_leads_to_its_target)
{
	/* adrp x16, five pages on or one back; add x16, x16, #0x10; br x16 */
	cr_assert_eq(
		op_arm64_stub_target(START + 0xffc, (u32[]){ 0xb0000030, 0x91004210, 0xd61f0200 }),
		START + 0x5010);
	cr_assert_eq(op_arm64_stub_target(START, (u32[]){ 0xf0fffff0, 0x91004210, 0xd61f0200 }),
		     START - 0x1000 + 0x10);
	/* Another register in each of the three, and a call in place of the jump */
	cr_assert_eq(op_arm64_stub_target(START, (u32[]){ 0xb0000021, 0x91004210, 0xd61f0200 }),
		     START);
	cr_assert_eq(op_arm64_stub_target(START, (u32[]){ 0xb0000030, 0x91004030, 0xd61f0200 }),
		     START);
	cr_assert_eq(op_arm64_stub_target(START, (u32[]){ 0xb0000030, 0x91004210, 0xd61f0020 }),
		     START);
	cr_assert_eq(op_arm64_stub_target(START, (u32[]){ 0xb0000030, 0x91004210, 0xd63f0200 }),
		     START);
}

Test(scrub, a_bundle_that_is_cut_or_changed_anywhere_reads_safely)
{
	const u8 code[] = { 0x55, 0xc3 };
	struct op_kept_function function = {
		"id", "name", 0x40, 62, { code, code + 2, false }, {}
	};
	struct op_bytes list = {}, record = {};
	struct op_cursor file, bundle;

	op_kept_function_add(&list, &function);
	op_bundle_log(op_bytes_cursor(&list), &record);
	op_array_clear(&list);
	file = op_bytes_cursor(&record);
	op_cursor_text(&file);
	bundle = op_cursor_take(&file, op_cursor_unsigned(&file));
	for (const u8 *end = bundle.at; end < bundle.end; end++) {
		cr_assert_not(op_bundle_unpack((struct op_cursor){ bundle.at, end, false }, &list));
		record.items[end - record.items] ^= 0x55;
		op_bundle_unpack(bundle, &list);
		for (file = op_bytes_cursor(&list); op_kept_function_take(&file, &function);)
			cr_assert(function.targets.end <= file.end);
		record.items[end - record.items] ^= 0x55;
		op_array_clear(&list);
	}
	cr_assert(op_bundle_unpack(bundle, &list));
	file = op_bytes_cursor(&list);
	cr_assert(op_kept_function_take(&file, &function));
	cr_assert_str_eq(function.name, "name");
	cr_assert_arr_eq(function.bytes.at, code, sizeof(code));
	free(list.items);
	free(record.items);
}
