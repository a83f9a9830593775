# make            the library, the programs and the examples, in build/
# make install    honours PREFIX and DESTDIR, as does make uninstall; mk/install.mk has the rest
# make dist       a source tarball, in build/
# make check      the C tests; scripts/test runs those and everything else
# make lint       clang-format, the layers, shellcheck and clang-tidy
# SANITIZE=address (with undefined) or SANITIZE=thread builds in build/address or build/thread.

BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))
CFLAGS ?= -O2 -g
.DEFAULT_GOAL := all
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:

sanitize_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitize_thread := -fsanitize=thread -Wno-tsan
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -Iinclude
# A release must still build when a later compiler has learnt a new warning.
WERROR ?= $(if $(wildcard .git),-Werror)
# Before version 10, gcc warns of any arithmetic on types that are narrower than int.
CONVERSION := $(if $(filter 8 8.% 9 9.%,$(shell $(CC) -dumpversion)),,-Wconversion)
WARNINGS := -Wall -Wextra $(CONVERSION) -Wshadow $(WERROR)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(CODE) $(sanitize_$(SANITIZE)) \
	-pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(sanitize_$(SANITIZE)) -pthread $(LDFLAGS) -Wl,--as-needed

LIBRARY_LIBS := -lrdmacm -libverbs -lurcu-common
PROGRAM_LIBS := -libnetdisc -libmad -libumad -ljson-c -lmicrohttpd -lm

objects_in = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
# The same for whole trees, which are at most three folders deep.
objects_under = $(call objects_in,$(foreach top,$(1),$(top) $(top)/* $(top)/*/*))
LIBRARY_OBJECTS := $(call objects_under,rds)
COMMON_OBJECTS := $(call objects_under,common)
LIBRARY := $(BUILD)/lib/liburds.a
SHARED_LIBRARY := $(BUILD)/lib/liburds.so.0

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# Pairing neighbouring counters in vector registers only adds instructions to the fast path.
# These follow CFLAGS, where -fPIE would spoil the shared library, and -flto the objcopy below.
CODE :=
$(LIBRARY_OBJECTS): CODE := -fPIC -fno-lto -fno-semantic-interposition -fno-tree-slp-vectorize

# One object in which only urds_* is global, so that no inner name can clash with a program's.
$(LIBRARY): $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib $^ -o $(BUILD)/obj/urds.o
	$$($(CC) -print-prog-name=objcopy) -w --keep-global-symbol='urds_*' $(BUILD)/obj/urds.o
	rm -f $@ && $(AR) rcs $@ $(BUILD)/obj/urds.o

$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) rds/liburds.map
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F),-z,nodelete,--version-script=rds/liburds.map \
		$(LIBRARY_OBJECTS) $(LIBRARY_LIBS) -o $@
	ln -sf $(@F) $(@D)/liburds.so

folder_of = $(patsubst urds-%,%,$(patsubst rds-%,%,$(1)))
PROGRAMS := $(addprefix $(BUILD)/bin/,rds-ping rds-stress rds-info rdsd urds-run)

$(PROGRAMS): $(BUILD)/bin/%: $$(call objects_under,$$(call folder_of,$$*)) \
		$(COMMON_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(PROGRAM_LIBS) $(LIBRARY_LIBS) -o $@

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARY_LIBS) -o $@

# Files of mk/ add to this list what the programs need in $(BUILD)/lib/urds.
PRIVATE_FILES :=

.PHONY: all clean
all: $(LIBRARY) $(SHARED_LIBRARY) $(PROGRAMS) $(EXAMPLES) $$(PRIVATE_FILES)

clean:
	rm -rf build

include mk/tests.mk
include $(filter-out mk/tests.mk,$(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
