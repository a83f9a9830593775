# What the kernel transport does its own way, for tests/lab/kernel.bats.
TEST_HELPERS += $(BUILD)/tests/kernel_cases

$(BUILD)/tests/kernel_cases: $(call objects_in,tests/conformance/kernel tests/conformance/cases) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka $(LIBRARY_LIBS) -o $@
