# `make -j lint` checks everything. clang-tidy leaves a stamp per file, so that it repeats only what
# changed: `make build/tidy/ping/main.ok` checks one file.

LINT_FILES := $(patsubst ./%,%,$(shell find . -path ./build -prune -o -name '.git' -prune -o -type f -print))
LINT_C := $(filter %.c,$(LINT_FILES))
LINT_SHELL = $(filter %.bash,$(LINT_FILES)) $(shell grep -lE '^#!.*\b(ba)?sh$$' $(LINT_FILES))
TIDY_STAMPS := $(LINT_C:%.c=build/tidy/%.ok)

.PHONY: lint lint-format lint-layers lint-tidy lint-shell
lint: lint-format lint-layers lint-shell lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(filter %.c %.h,$(LINT_FILES))

# shellcheck cannot follow bats's `load`, so it would misjudge which variables are set and used
# (2154, 2034), and it takes each test for a subshell of the next (2030, 2031).
# Tests also quote scripts for guests and filters for jq on purpose (2016).
lint-shell:
	@shellcheck --external-sources $(sort $(LINT_SHELL))
	@shellcheck --external-sources --exclude=SC2154,SC2034,SC2016,SC2030,SC2031 $(filter %.bats,$(LINT_FILES))

lint-layers:
	@scripts/lint-layers

lint-tidy: $(TIDY_STAMPS)

build/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics
	@touch $@

# Only when linting, so that a build beside the linter never reads one that is half written.
ifneq ($(filter lint lint-tidy build/tidy/%,$(MAKECMDGOALS)),)
-include $(wildcard $(TIDY_STAMPS:.ok=.d))
endif
