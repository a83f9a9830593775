# Each tests/unit/NAME_test.c is a cmocka program, build/tests/NAME_test. It can call anything in
# the library, common/, tests/support/ and the programs. Other files in mk/ add to TEST_PROGRAMS
# (which `make check` runs) and TEST_HELPERS (which it only builds).

$(BUILD)/obj/tests/%.o: WARNINGS := -Wall -Wextra

PROGRAM_PARTS := $(filter-out %/main.o,$(call objects_under,ping stress info rdsd))
TEST_ARCHIVE := $(BUILD)/tests/everything.a
TEST_LIBS := -lcmocka $(PROGRAM_LIBS) $(LIBRARY_LIBS)

# A thin archive keeps paths, so objects of the same name in two folders can both be in it.
$(TEST_ARCHIVE): $(call objects_in,tests/support) $(PROGRAM_PARTS) $(COMMON_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcsT $@ $^

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*_test.c))
TEST_PROGRAMS := $(UNIT_TESTS)
TEST_HELPERS :=

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@

.PHONY: tests check
tests: all $$(TEST_PROGRAMS) $$(TEST_HELPERS)

check: tests
	set -e; for program in $(TEST_PROGRAMS); do timeout 600 $$program; done
