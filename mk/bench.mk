# The programs that scripts/bench runs on this host. They link the library as a user would.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))
TEST_HELPERS += $(BENCH_PROGRAMS)

$(BUILD)/bench/cost $(BUILD)/bench/modelled: $(BUILD)/obj/bench/support/clock.o $$(FAKE_OBJECTS)
$(BUILD)/bench/ring: $(BUILD)/obj/rdsd/mesh/ring.o

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/bench/%.o $(COMMON_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(PROGRAM_LIBS) $(LIBRARY_LIBS) -o $@

.PHONY: bench
bench: all $(BENCH_PROGRAMS)
