# `make -j lint` checks everything. clang-tidy leaves a stamp per file, so that it repeats only what
# changed: `make build/tidy/ping/main.ok` checks one file.

LINT_FILES := $(patsubst ./%,%,$(shell find . -path ./build -prune -o -name '.git' -prune -o -type f -print))
LINT_C := $(filter %.c,$(LINT_FILES))
LINT_SHELL = $(filter %.bats %.bash,$(LINT_FILES)) $(shell grep -lE '^#!.*\b(ba)?sh$$' $(LINT_FILES))
TIDY_STAMPS := $(LINT_C:%.c=build/tidy/%.ok)

.PHONY: lint lint-format lint-tidy lint-shell
lint: lint-format lint-shell lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(filter %.c %.h,$(LINT_FILES))

lint-shell:
	@shellcheck --external-sources $(sort $(LINT_SHELL))

lint-tidy: $(TIDY_STAMPS)

build/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics
	@touch $@

-include $(wildcard $(TIDY_STAMPS:.ok=.d))
