# SPDX-License-Identifier: GPL-2.0-or-later
# What "make install" puts where. The top Makefile includes this.
prefix ?= /usr/local
bindir ?= $(prefix)/bin
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man
docdir ?= $(datadir)/doc/oprofile-ng
unitdir ?= $(prefix)/lib/systemd/system
pkgdatadir = $(datadir)/oprofile-ng
completiondir = $(datadir)/bash-completion/completions
dkmsdir = /usr/src/oprofile-ng-$(VERSION)

COMMANDS := $(TOOLS) opguest
MANUALS := $(COMMANDS:%=$(O)/man/%.1)
MODULE_SOURCES := Kbuild $(wildcard kmod/*.[ch] kmod/*/*.[ch] include/oprofile/*.h)
UNITS := oprofile.service oprofile-push.service oprofile-push.timer
REPORT_TOOLS := opreport opannotate oparchive opgprof opimport

.PHONY: manuals install uninstall modules_install modules_uninstall dkms_install dkms_uninstall

manuals: $(MANUALS)

# The options and examples of a man page are those of --help.
MANUAL = cat $(filter %.h2m,$^) >$@.include && \
	help2man --no-info --no-discard-stderr --source=oprofile-ng --version-string=$(VERSION) \
		--include=$@.include --output=$@

$(REPORT_TOOLS:%=$(O)/man/%.1): docs/man/reports.h2m
$(O)/man/%.1: docs/man/%.h2m docs/man/common.h2m $(O)/bin/%
	@mkdir -p $(@D)
	$(MANUAL) --help-option=--help=all $(O)/bin/$*

$(O)/man/opguest.1: docs/man/opguest.h2m docs/man/common.h2m scripts/guest
	@mkdir -p $(@D)
	ln -sfr scripts/guest $(@D)/opguest
	$(MANUAL) $(@D)/opguest

# $(call install_tree,FILES,DIR) keeps their folders.
install_tree = for file in $(1); do install -D -m 644 $$file $(DESTDIR)$(2)/$$file || exit; done

# opguest builds the module for each guest, so it gets the sources.
install: programs manuals
	install -D -t $(DESTDIR)$(bindir) $(PROGRAMS)
	install -D -m 644 -t $(DESTDIR)$(mandir)/man1 $(MANUALS)
	install -D -m 644 -t $(DESTDIR)$(mandir)/man5 docs/man/oprofilefs.5
	$(call install_tree,README.md $(wildcard docs/*.md docs/*.png),$(docdir))
	$(call install_tree,Makefile $(MODULE_SOURCES) $(wildcard scripts/lib/*.sh scripts/lib/*.config),$(pkgdatadir))
	install -D scripts/guest $(DESTDIR)$(pkgdatadir)/scripts/guest
	install scripts/lib/kernel-tools $(DESTDIR)$(pkgdatadir)/scripts/lib
	install packaging/oprofile-push $(DESTDIR)$(pkgdatadir)
	install -m 644 scripts/lib/guest-init $(DESTDIR)$(pkgdatadir)/scripts/lib
	ln -sfr $(DESTDIR)$(pkgdatadir)/scripts/guest $(DESTDIR)$(bindir)/opguest
	install -D -m 644 packaging/completion.bash $(DESTDIR)$(completiondir)/opcontrol
	for name in $(filter-out opcontrol oprofiled,$(COMMANDS)); do \
		ln -sf opcontrol $(DESTDIR)$(completiondir)/$$name; done
	install -d $(DESTDIR)$(unitdir)
	for unit in $(UNITS); do sed 's|@bindir@|$(bindir)|; s|@docdir@|$(docdir)|; s|@pkgdatadir@|$(pkgdatadir)|' \
		packaging/$$unit >$(DESTDIR)$(unitdir)/$$unit || exit; done

uninstall:
	rm -f $(COMMANDS:%=$(DESTDIR)$(bindir)/%) $(COMMANDS:%=$(DESTDIR)$(mandir)/man1/%.1) \
		$(COMMANDS:%=$(DESTDIR)$(completiondir)/%) $(DESTDIR)$(mandir)/man5/oprofilefs.5 \
		$(UNITS:%=$(DESTDIR)$(unitdir)/%)
	rm -rf $(DESTDIR)$(docdir) $(DESTDIR)$(pkgdatadir)

modules_install: modules
	install -D -m 644 -t $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/updates $(MODULE_DIR)/oprofile.ko
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

modules_uninstall:
	rm -f $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/updates/oprofile.ko
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

dkms_install:
	$(call install_tree,$(MODULE_SOURCES),$(dkmsdir))
	sed 's/#MODULE_VERSION#/$(VERSION)/' packaging/dkms.conf >$(DESTDIR)$(dkmsdir)/dkms.conf
	$(if $(DESTDIR),,dkms install oprofile-ng/$(VERSION))

dkms_uninstall:
	$(if $(DESTDIR),,dkms remove oprofile-ng/$(VERSION) --all)
	rm -rf $(DESTDIR)$(dkmsdir)
