# Either end of an exchange with kernel RDS, for tests/*/gateway.bats.
TEST_HELPERS += $(BUILD)/tests/rds_peer

$(BUILD)/tests/rds_peer: $(call objects_in,tests/helpers/rds_peer) $(BUILD)/obj/common/base/pattern.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARY_LIBS) -o $@
