# Peers that misbehave, for tests/cli/ping*.bats and tests/cli/rdsd.bats.
PING_HELPERS := $(BUILD)/tests/faulty_responder $(BUILD)/tests/deaf_pinger
TEST_HELPERS += $(PING_HELPERS)

$(PING_HELPERS): $(BUILD)/tests/%: $(BUILD)/obj/tests/helpers/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARY_LIBS) -o $@
