# `make fuzz` builds each tests/fuzz/NAME_fuzz.c and runs it; `make fuzz-NAME` does one.
# docs/internals/testing.md says how to write a target.

FUZZ_SECONDS ?= 3
FUZZ_SEED ?= 1
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_RUNS := $(addprefix fuzz-,$(FUZZ_NAMES))
sanitize_fuzz := $(sanitize_address) -fsanitize=fuzzer-no-link

.PHONY: fuzz fuzzers $(FUZZ_RUNS)

ifeq ($(SANITIZE),fuzz)
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/%_fuzz)
fuzzers: $(FUZZERS)
fuzz: $(FUZZ_RUNS)

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/seeds.o $(TEST_ARCHIVE)
	$(LINK) -fsanitize=fuzzer $^ $(TEST_LIBS) -o $@

$(FUZZ_RUNS): fuzz-%: $(BUILD)/%_fuzz
	@mkdir -p $<.corpus
	FUZZ_SEED_DIR=$<.corpus $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -rss_limit_mb=1024 \
		-seed=$(FUZZ_SEED) -malloc_limit_mb=256 -verbosity=0 -print_final_stats=1 -artifact_prefix=$<. $<.corpus
else
fuzz fuzzers $(FUZZ_RUNS):
	@$(MAKE) --no-print-directory SANITIZE=fuzz BUILD=build/fuzz CC=clang CFLAGS='-O1 -g' $@
endif
