# Tests on the fake verbs provider, whose definitions take the place of rdma-core's at link time.
# Each tests/fake/cases/NAME_test.c drives the transport alone. The other files there use the whole
# library, and become build/tests/fake_NAME.

FAKE_OBJECTS := $(call objects_in,tests/fake)
FAKE_CASES := $(BUILD)/obj/tests/fake/cases
FAKE_TESTS := $(patsubst tests/fake/cases/%.c,$(BUILD)/tests/%,$(wildcard tests/fake/cases/*_test.c))
FAKE_SUITES := $(addprefix $(BUILD)/tests/fake_,conformance fast_ports gateway relayed_conformance large_messages remote_memory)
TEST_PROGRAMS += $(FAKE_TESTS) $(FAKE_SUITES)

$(FAKE_TESTS): $(BUILD)/tests/%: $(FAKE_CASES)/%.o $(FAKE_CASES)/rig.o $(FAKE_OBJECTS) $(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@

$(FAKE_SUITES): $(BUILD)/tests/fake_%: $(FAKE_CASES)/%.o $$(CONFORMANCE_OBJECTS) $(FAKE_OBJECTS) \
		$(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@

# The four programs, from the same objects as the real ones, for tests/cli/adapters.bats.
FAKE_PROGRAMS := $(filter-out %/urds-run,$(PROGRAMS:$(BUILD)/bin/%=$(BUILD)/tests/fake-bin/%))
TEST_HELPERS += $(FAKE_PROGRAMS)

$(FAKE_PROGRAMS): $(BUILD)/tests/fake-bin/%: $$(call objects_under,$$(call folder_of,$$*)) \
		$(COMMON_OBJECTS) $(FAKE_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(PROGRAM_LIBS) $(LIBRARY_LIBS) -o $@

# Lets tests/lab/verbs.bats run the path for adapters without a shared receive queue on Soft-RoCE.
TEST_HELPERS += $(BUILD)/tests/no_srq.so

$(BUILD)/tests/no_srq.so: tests/helpers/no_srq.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Wall -Wextra $(CFLAGS) -shared -fPIC $< -ldl -o $@
