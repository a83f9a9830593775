# make install, uninstall and dist. Each folder below can be set on the command line.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/urds
DATADIR ?= $(PREFIX)/share/urds
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system
TMPFILESDIR ?= $(PREFIX)/lib/tmpfiles.d
# The programs look here, whatever LIBDIR is: see common/cli/private_files.h.
PRIVATEDIR = $(dir $(BINDIR:/=))lib/urds

VERSION := $(shell sed -n 's/^.define URDS_VERSION "\(.*\)"/\1/p' include/urds.h)
SONAME := $(notdir $(SHARED_LIBRARY))

# Both targets go through this one list, each with its own meaning of put, alias and render.
# What depends on the folders is rendered on the way, so `sudo make install` leaves build/ alone.
define installed_files
$(foreach file,$(PROGRAMS),$(call put,755,$(file),$(BINDIR)/$(notdir $(file))))
$(call put,755,$(SHARED_LIBRARY),$(LIBDIR)/liburds.so.$(VERSION))
$(call alias,liburds.so.$(VERSION),$(LIBDIR)/$(SONAME))
$(call alias,$(SONAME),$(LIBDIR)/liburds.so)
$(foreach file,$(PRIVATE_FILES),$(call put,755,$(file),$(PRIVATEDIR)/$(notdir $(file))))
$(call put,644,$(LIBRARY),$(LIBDIR)/liburds.a)
$(foreach file,$(wildcard include/*.h),$(call put,644,$(file),$(INCLUDEDIR)/$(notdir $(file))))
$(call render,$(fill_in) packaging/urds.pc.in,$(LIBDIR)/pkgconfig/urds.pc)
$(call render,$(fill_in) packaging/rdsd.service.in,$(UNITDIR)/rdsd.service)
$(call put,644,packaging/tmpfiles.conf,$(TMPFILESDIR)/urds.conf)
$(foreach file,$(wildcard packaging/monitoring/*),$(call put,644,$(file),$(DATADIR)/$(notdir $(file))))
$(call put,644,packaging/completion.bash,$(COMPLETIONDIR)/rdsd)
$(foreach name,$(filter-out rdsd,$(notdir $(PROGRAMS))),$(call alias,rdsd,$(COMPLETIONDIR)/$(name)))
$(foreach page,$(basename $(notdir $(wildcard docs/man/*.scd))),$(call man_page,$(page),$(suffix $(page))))
$(foreach file,$(DOCUMENTS),$(call put,644,$(file),$(DOCDIR)/$(file)))
endef

DOCUMENTS := README.md CONTRIBUTING.md LICENSE NOTICE $(filter-out docs/man/%,$(wildcard docs/*/*.* examples/*.c))

fill_in = sed $(foreach name,VERSION PREFIX BINDIR LIBDIR INCLUDEDIR LIBRARY_LIBS,-e 's|@$(name)@|$($(name))|')

# man_page PAGE,.SECTION: the page, and a link to it for each other name in its NAME line.
define man_page
$(call render,scripts/man-page docs/man/$(1).scd,$(MANDIR)/man$(2:.%=%)/$(1))
$(foreach name,$(filter-out $(basename $(1)),$(shell scripts/man-page --names docs/man/$(1).scd)),\
	$(call alias,$(1),$(MANDIR)/man$(2:.%=%)/$(name)$(2)))
endef

# Makes each call a command of its own, so that the first failure stops make.
define newline


endef

install: put = @install -D -m $(1) $(2) '$(DESTDIR)$(3)'$(newline)
install: alias = @ln -sf $(1) '$(DESTDIR)$(2)'$(newline)
install: render = @text=$$($(1)) && printf '%s\n' "$$text" | install -D -m 644 /dev/stdin '$(DESTDIR)$(2)'$(newline)
uninstall: put = @rm -f '$(DESTDIR)$(3)'$(newline)
uninstall: alias = @rm -f '$(DESTDIR)$(2)'$(newline)
uninstall: render = $(alias)

refresh_loader = if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi

.PHONY: install uninstall dist
install: $(PROGRAMS) $(LIBRARY) $(SHARED_LIBRARY) $$(PRIVATE_FILES)
	$(installed_files)
	@$(refresh_loader)
	@echo 'Installed urds $(VERSION) under $(DESTDIR)$(PREFIX)'

uninstall:
	$(installed_files)
	@for folder in /docs/user /docs/reference /docs/internals /docs /examples ''; do \
		[ ! -d '$(DESTDIR)$(DOCDIR)'$$folder ] || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(DOCDIR)'$$folder; \
	done
	@[ ! -d '$(DESTDIR)$(PRIVATEDIR)' ] || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(PRIVATEDIR)'
	@[ ! -d '$(DESTDIR)$(DATADIR)' ] || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(DATADIR)'
	@$(refresh_loader)

# The tree as it stands, so that it needs no git and an unpacked release can make its own.
# The folders are named, because a build may have left its own beside them under any name.
DIST_FOLDERS := bench common docs examples include info mk mpi packaging ping preload rds rdsd run \
	scripts stress tests
DIST_FILES := Makefile $(filter-out docs/% examples/%,$(DOCUMENTS)) .ci .clang-format \
	.clang-tidy .gitignore $(DIST_FOLDERS)
TARBALL := $(BUILD)/urds-$(VERSION).tar.gz

dist:
	@mkdir -p $(BUILD)
	@tar -czf $(TARBALL) --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX --exclude='*~' \
		--transform='s|^|urds-$(VERSION)/|S' $(sort $(DIST_FILES))
	@echo $(TARBALL)
