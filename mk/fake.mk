# Tests on the fake verbs provider, whose definitions take the place of rdma-core's at link time.
# Each tests/fake/cases/NAME_test.c drives the transport alone; fake_conformance has the whole library.

FAKE_OBJECTS := $(call objects_in,tests/fake)
FAKE_CASES := $(BUILD)/obj/tests/fake/cases
FAKE_TESTS := $(patsubst tests/fake/cases/%.c,$(BUILD)/tests/%,$(wildcard tests/fake/cases/*_test.c))
TEST_PROGRAMS += $(FAKE_TESTS) $(BUILD)/tests/fake_conformance

$(FAKE_TESTS): $(BUILD)/tests/%: $(FAKE_CASES)/%.o $(FAKE_CASES)/rig.o $(FAKE_OBJECTS) $(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@

$(BUILD)/tests/fake_conformance: $(FAKE_CASES)/conformance.o $$(CONFORMANCE_OBJECTS) $(FAKE_OBJECTS) \
		$(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@
