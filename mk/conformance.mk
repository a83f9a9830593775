# The conformance suite. build/tests/conformance TRANSPORT ADDRESS [PATTERN] runs it anywhere.

CONFORMANCE_OBJECTS := $(call objects_in,tests/conformance/cases) $(BUILD)/obj/tests/conformance/suite.o
CONFORMANCE_RUNS := $(addprefix $(BUILD)/tests/conformance-,shm-ipv4 shm-ipv6 tcp-ipv4 tcp-ipv6)
TEST_HELPERS += $(BUILD)/tests/conformance
TEST_PROGRAMS += $(CONFORMANCE_RUNS)

# It links the library as a user's program would, so it can reach nothing but urds.h.
$(BUILD)/tests/conformance: $(BUILD)/obj/tests/conformance/main.o $(CONFORMANCE_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka $(LIBRARY_LIBS) -o $@

$(CONFORMANCE_RUNS): tests/conformance/loopback.sh $(BUILD)/tests/conformance
	install $< $@
