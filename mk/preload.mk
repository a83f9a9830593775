# The library that urds-run preloads. It has its own copy of liburds, of which it exports nothing.

PRELOAD_OBJECTS := $(call objects_under,preload)
PRELOAD := $(BUILD)/lib/urds/liburds-preload.so
PRIVATE_FILES += $(PRELOAD)

$(PRELOAD_OBJECTS): CODE := -fPIC -fno-lto -fvisibility=hidden

$(PRELOAD): $(PRELOAD_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,--exclude-libs,ALL,-z,nodelete $^ $(LIBRARY_LIBS) -ldl -o $@

# Plain AF_RDS programs, which know nothing of urds: see tests/preload.
RDS_PROGRAMS := $(BUILD)/tests/rds_cases $(BUILD)/tests/rds_transcript
TEST_HELPERS += $(RDS_PROGRAMS) $(BUILD)/tests/fake-bin/rds_cases

$(BUILD)/tests/rds_cases: $(call objects_in,tests/preload/cases)
$(BUILD)/tests/rds_transcript: $(call objects_in,tests/preload/transcript)
$(RDS_PROGRAMS):
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka -o $@

# The fake provider replaces rdma-core at link time, so here the preload library is linked in too.
$(BUILD)/tests/fake-bin/rds_cases: $(call objects_in,tests/preload/cases) $$(FAKE_OBJECTS) \
		$(PRELOAD_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka $(LIBRARY_LIBS) -ldl -o $@
