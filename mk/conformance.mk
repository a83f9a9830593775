# The conformance suite. build/tests/conformance TRANSPORT ADDRESS [PATTERN] runs it anywhere.

CONFORMANCE_OBJECTS := $(call objects_in,tests/conformance/cases) $(BUILD)/obj/tests/conformance/suite.o
TEST_HELPERS += $(BUILD)/tests/conformance
TEST_PROGRAMS += $(BUILD)/tests/conformance-loopback

# It links the library as a user's program would, so it can reach nothing but urds.h.
$(BUILD)/tests/conformance: $(BUILD)/obj/tests/conformance/main.o $(CONFORMANCE_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka $(LIBRARY_LIBS) -o $@

$(BUILD)/tests/conformance-loopback: tests/conformance/loopback.sh $(BUILD)/tests/conformance
	install $< $@

# tests/transport: the shm and tcp transports without the engine, and peers that misbehave.
RIG_OBJECTS := $(addprefix $(BUILD)/obj/tests/transport/,rig.o raw.o)
RIG_LDFLAGS := -Wl,--wrap=link_requested,--wrap=link_accepted,--wrap=link_rejected,--wrap=link_failed
RIG_TESTS := $(patsubst tests/transport/%.c,$(BUILD)/tests/%,$(wildcard tests/transport/*_test.c))
RIG_FUZZERS := $(addprefix $(BUILD)/,shm_ring_fuzz shm_heap_fuzz shm_handshake_fuzz tcp_stream_fuzz)
TEST_PROGRAMS += $(RIG_TESTS)

$(TEST_ARCHIVE): $(RIG_OBJECTS)
$(RIG_TESTS) $(RIG_FUZZERS): override LDFLAGS += $(RIG_LDFLAGS)
$(RIG_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/transport/%.o $(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@
