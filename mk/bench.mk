# The programs that scripts/bench runs on this host. They link the library as a user would.

BENCH_PROGRAMS := $(BUILD)/bench/pair $(BUILD)/bench/cost
TEST_HELPERS += $(BENCH_PROGRAMS)

$(BUILD)/bench/cost: $$(FAKE_OBJECTS)

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/bench/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARY_LIBS) -o $@

.PHONY: bench
bench: all $(BENCH_PROGRAMS)
