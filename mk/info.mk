# The made-up endpoint that tests/cli/info*.bats look at.

TEST_HELPERS += $(BUILD)/tests/sample_endpoint

$(BUILD)/tests/sample_endpoint: $(BUILD)/obj/tests/cli/sample_endpoint.o $(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@
