/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_TESTS_FUZZ_FUZZ_H
#define OP_TESTS_FUZZ_FUZZ_H

#include "lib/base/util.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

#endif
