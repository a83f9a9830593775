# rds-stress with faults injected below it. tests/inject/inject.h lists them.

INJECTED_CALLS := urds_open urds_link urds_recv_borrow urds_send_commit urds_interrupt urds_next_event \
	urds_send_request urds_close send ioctl urds_kernel_visit urds_reset
TEST_HELPERS += $(BUILD)/tests/rds-stress-inject

$(BUILD)/tests/rds-stress-inject: $(call objects_under,tests/inject stress) \
		$(COMMON_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(INJECTED_CALLS:%=-Wl,--wrap=%) $^ $(PROGRAM_LIBS) $(LIBRARY_LIBS) -o $@
