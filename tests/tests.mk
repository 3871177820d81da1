# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that only tests need. The top Makefile includes this.
T := $(O)/tests
WORKLOAD = $(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O1 -g -fno-omit-frame-pointer \
	   -fno-optimize-sibling-calls -fno-ipa-icf -Wl,--build-id
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: workloads test-programs checked-programs

# What guests of any architecture run.
workloads: $(addprefix $(T)/,burn dumper other libburn.so pin_counters relay waiter walker odd_frames bad_tables)
test-programs: workloads $(patsubst tests/workloads/%.c,$(T)/%,$(filter-out %/burn_library.c, \
	$(wildcard tests/workloads/*.c))) $(T)/ring_model $(T)/burn-32 \
	$(T)/odd_frames-lld $(T)/odd_frames-mold \
	$(foreach linker,bfd lld mold,$(addprefix $(T)/,burn-$(linker)-pie burn-$(linker)-no-pie \
		libburn-$(linker).so))
	$(MAKE) O=$(O)/checked CC=clang CFLAGS="$(SANITIZE) -fsanitize=fuzzer-no-link" checked-programs

$(T)/%: tests/workloads/%.c tests/workloads/spin.h
	@mkdir -p $(@D)
	$(WORKLOAD) -fPIE -pie -o $@ $< $(WORKLOAD_LIBS)

$(T)/mirror_fs: WORKLOAD_LIBS := -lfuse3
$(T)/bpf_load: WORKLOAD_LIBS := -lbpf
$(T)/odd_frames: WORKLOAD_LIBS := -O2 -fomit-frame-pointer
$(T)/bad_tables: WORKLOAD_LIBS := -Iinclude
$(T)/bad_tables: $(wildcard include/oprofile/*.h)

# burn-LINKER-pie and burn-LINKER-no-pie
$(T)/burn-%pie: tests/workloads/burn.c tests/workloads/spin.h $(T)/burn
	$(WORKLOAD) -fuse-ld=$(firstword $(subst -, ,$*)) $(if $(findstring no-,$*),-no-pie,-pie) -o $@ $<

$(T)/odd_frames-%: tests/workloads/odd_frames.c tests/workloads/spin.h $(T)/burn
	$(WORKLOAD) -fuse-ld=$* -O2 -fomit-frame-pointer -o $@ $<

$(T)/burn-32: tests/workloads/burn.c tests/workloads/spin.h $(T)/burn
	$(WORKLOAD) -m32 -idirafter /usr/include/x86_64-linux-gnu -o $@ $<

$(T)/libburn-%.so: tests/workloads/burn_library.c tests/workloads/spin.h $(T)/burn
	$(WORKLOAD) -fuse-ld=$* -fPIC -shared -o $@ $<

$(T)/other: tests/workloads/burn.c tests/workloads/spin.h
	@mkdir -p $(@D)
	$(WORKLOAD) -DOTHER -fPIE -pie -o $@ $<

$(T)/libburn.so: tests/workloads/burn_library.c tests/workloads/spin.h
	@mkdir -p $(@D)
	$(WORKLOAD) -fPIC -shared -o $@ $<

$(T)/ring_model: tests/ring_model.c kmod/stream/ring.h
	@mkdir -p $(@D)
	clang $(OP_CPPFLAGS) $(WARNINGS) -O1 -g -fsanitize=thread -o $@ $<

# Built in a tree of their own, with the sanitizers.
checked-programs: $(T)/unit $(patsubst tests/fuzz/%.c,$(T)/fuzz_%,$(wildcard tests/fuzz/*.c))

$(T)/unit: $(filter-out %/daemon/main.o,$(call objects,tests/unit/*.c daemon/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $^ $(LIBS) -lcriterion

$(T)/fuzz_%: $(O)/obj/tests/fuzz/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)
