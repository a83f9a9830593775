# Remote memory on the fake provider, with the conformance suite's helpers.

TEST_PROGRAMS += $(BUILD)/tests/fake_remote_memory
UNTHREADED_TESTS += $(BUILD)/tests/transfer_test

$(BUILD)/tests/fake_remote_memory: $$(FAKE_CASES)/remote_memory.o $$(CONFORMANCE_OBJECTS) \
		$$(FAKE_OBJECTS) $(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@
