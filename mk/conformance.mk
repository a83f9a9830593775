# The conformance suite. build/tests/conformance TRANSPORT ADDRESS [PATTERN] runs it anywhere.

CONFORMANCE_OBJECTS := $(call objects_in,tests/conformance/cases) $(BUILD)/obj/tests/conformance/suite.o
