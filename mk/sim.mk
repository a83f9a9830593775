# The engine's simulation, and copies of it with one rule of the engine broken, which must fail.

SIMULATION := $(BUILD)/tests/simulation
SIMULATION_OBJECTS := $(call objects_in,tests/sim)
TEST_PROGRAMS += $(SIMULATION)
# These have one thread, so scripts/test does not run them again under TSan.
UNTHREADED_TESTS += $(SIMULATION) $(addprefix $(BUILD)/tests/,engine_test transfer_test redial_test rendezvous_test slow_sender_test)

$(SIMULATION): $(SIMULATION_OBJECTS) $$(TEST_ARCHIVE)
	$(LINK) $^ $(TEST_LIBS) -o $@

# For each: the file, and the edit that breaks it.
break_duplicate_filter := receive_slow s/if (sequence <= peer->last_received)/if (0)/
break_replay := session s/^ *send_queue_rewind(peer);/peer->unsent_offset = 0;/
break_acknowledgement := transmit s/^ *int result = peer->send(peer->link, header, HEADER_SIZE);/if (header->ack) header->ack = htobe64(be64toh(header->ack) + 1); &/
break_restart := session s/^ *give_up_on_messages(peer, requests_last_tied_to_session(peer), &cause);//
break_fetch_order := receive_slow s/!announces && !fetching->deferred/!announces/
break_revocation := session s/^ *announce_revoke(peer);//
BROKEN := $(addprefix $(BUILD)/tests/broken/,duplicate_filter replay acknowledgement restart fetch_order revocation)
TEST_HELPERS += $(BROKEN)

$(BROKEN): $(BUILD)/tests/broken/%: rds/engine/$$(firstword $$(break_$$*)).c $(SIMULATION)
	@mkdir -p $(@D)
	sed '$(wordlist 2,99,$(break_$*))' $< >$@.c
	! cmp -s $< $@.c
	$(LINK) $(LANGUAGE) $@.c $(SIMULATION_OBJECTS) $(TEST_ARCHIVE) $(TEST_LIBS) -o $@
