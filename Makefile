# SPDX-License-Identifier: GPL-2.0-or-later
VERSION := 2.2.0

O ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL_RELEASE = $(shell cut -sd'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
MODULE_DIR ?= build/modules/$(KERNEL_RELEASE)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	    $(if $(WERROR),-Werror)
SYSROOT := $(shell $(CC) -print-sysroot 2>/dev/null)
# Some distributions have demangle.h in the folder libiberty, and some do not.
OP_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -DOP_VERSION='"$(VERSION)"' -I. -Iinclude -isystem $(O)/generated \
	       -isystem $(SYSROOT)/usr/include/libxml2 -idirafter $(SYSROOT)/usr/include/libiberty
COMPILE = $(CC) $(OP_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP
LIBS := -Wl,--as-needed -lsqlite3 -ldw -lelf -ljansson -lkmod -lbpf -ltraceevent -larchive -lpfm -lxml2 -liberty -lz -lzstd \
	-lprotobuf-c -lncursesw -ltinfo -lm $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),-lZydis)

objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)))
LIBRARY := $(O)/liboprofile.a
TOOLS := oprofiled $(notdir $(basename $(wildcard tools/*)))
PROGRAMS := $(addprefix $(O)/bin/,$(TOOLS))

.PHONY: all programs modules bench coverage compile_commands.json clean
.DELETE_ON_ERROR:
.SECONDARY:

all: programs manuals
ifneq ($(wildcard $(KDIR)/Makefile),)
all: modules
else
all:
	@echo "No kernel headers in $(KDIR), so no module was built."
	@echo "Install them, or run: make modules KDIR=/path/to/kernel/build"
endif

programs: $(PROGRAMS)

$(O)/has-libraries:
	@TOOLS="$(TOOLS)" packaging/check-libraries $(CC) $(OP_CPPFLAGS) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

$(O)/obj/%.o: %.c Makefile | $(O)/has-libraries
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(O)/generated/%.pb-c.c $(O)/generated/%.pb-c.h: %.proto | $(O)/has-libraries
	@mkdir -p $(@D)
	protoc-c --c_out=$(O)/generated $<

$(O)/obj/%.pb-c.o: $(O)/generated/%.pb-c.c
	@mkdir -p $(@D)
	$(CC) -I$(O)/generated $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# $(call list_syscalls,HEADER,INDEX) prints a table's entries. Only x86 has a header for 32 bits.
list_syscalls = echo | $(CC) $(CPPFLAGS) -dM -E -include $(1) - 2>/dev/null | sed -nE \
	'/__NR_(syscalls|arch_specific_syscall) /d; s/^.define __NR_([a-z0-9_]+) (.*)/[$(2)] = "\1",/p'

$(O)/generated/lib/driver/syscalls.h: Makefile
	@mkdir -p $(@D)
	$(call list_syscalls,asm/unistd_32.h,\2) >$(@D)/syscalls32.h
	$(call list_syscalls,asm/unistd.h,__NR_\1) >$@

$(O)/obj/lib/driver/syscall_names.o: $(O)/generated/lib/driver/syscalls.h
$(O)/obj/lib/render/pprof.o: $(O)/generated/lib/render/pprof.pb-c.h
$(O)/obj/lib/render/html.o: $(wildcard lib/render/page/*)

$(LIBRARY): $(call objects,lib/*/*.c libdb/*.c) $(O)/obj/lib/render/pprof.pb-c.o
	rm -f $@
	$(AR) rcs $@ $^

$(O)/bin/oprofiled: $(call objects,daemon/*.c)
$(foreach tool,$(TOOLS),$(eval $(O)/bin/$(tool): $(call objects,tools/$(tool).c tools/$(tool)/*.c)))

$(O)/obj/tools/opannotate/disassembler.o: OP_CPPFLAGS += $(shell $(CC) $(CPPFLAGS) -DPACKAGE -E -include dis-asm.h \
	-x c /dev/null | grep -q disassembler_style && echo -DOP_HAVE_STYLED_DISASSEMBLY)

# The multiarch build also reads the code of other machines.
$(O)/bin/opannotate: LIBS += $(if $(filter /%,$(shell $(CC) -print-file-name=libopcodes-multiarch.so)),-lopcodes-multiarch,-lopcodes)

$(O)/bin/oprecover: LIBS += -lkdumpfile

$(PROGRAMS): $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRARY) $(LIBS) $(LDLIBS)

# Kbuild writes beside the sources, so each kernel gets a folder of links to them.
modules:
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR); set KDIR." >&2; exit 1; }
	@for dir in kmod/ kmod/*/; do \
		mkdir -p $(MODULE_DIR)/$$dir && ln -sfr $$dir*.[ch] $(MODULE_DIR)/$$dir || exit; \
	done
	@ln -sfr Kbuild include $(MODULE_DIR)
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_DIR)) $(shell scripts/lib/kernel-tools $(KDIR)) modules

bench:
	bench/run

$(O)/bench/fixed_load: bench/fixed_load.c
	@mkdir -p $(@D)
	$(WORKLOAD) -I. -o $@ $<

$(O)/bench/stream: $(filter-out %/main.o,$(call objects,bench/stream.c daemon/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

coverage:
	scripts/coverage

# For clangd and other editors' tools. With kernel headers in KDIR, it covers the module too.
compile_commands.json: $(O)/generated/lib/render/pprof.pb-c.h $(O)/generated/lib/driver/syscalls.h \
		$(if $(wildcard $(KDIR)/Makefile),modules)
	scripts/compile-commands $(abspath $(MODULE_DIR)) $(KDIR) $(CC) $(OP_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) >$@

clean:
	rm -rf build compile_commands.json

# Beside an installed opguest there are only the sources of the module.
-include packaging/install.mk tests/tests.mk
-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
