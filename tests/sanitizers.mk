# The tests under ASan with UBSan, and under TSan: see docs/contributing.md.

# -Og compiles fastest: at -O0 the inlined vector code is huge. These link flags shorten each start,
# and GCC's shared UBSan would ignore log_path, by which tests/cli/sanitizers.py finds reports.
SANITIZED := CUDA=0 CFLAGS='-Og -g1' LDFLAGS='-no-pie -static-libasan -static-libubsan -static-libtsan'

# ONE_IN=N runs a sample of the tests, and N seeds in a row cover them all. A sample leaves out the
# fuzzers' inputs, whose program needs the emulator.
ONE_IN ?= 1
SEED ?= 0
SAMPLE = --one-in=$(ONE_IN) --sample-seed=$(SEED)
IS_SAMPLE := $(filter-out 1,$(ONE_IN))
sample_of = $(shell printf '%s\n' $(1) | awk '(NR + $(SEED)) % $(ONE_IN) == 0')

.PHONY: test-all test-asan test-tsan under-asan under-tsan

# All that CI takes a sample of. One at a time, as each uses every core.
test-all:
	for goal in test lint test-asan test-tsan; do $(MAKE) $$goal || exit; done

# A static UBSan cannot link its check of virtual calls, of which there are none.
test-asan:
	$(MAKE) $(SANITIZED) BUILD=$(BUILD)/asan SANITIZE=address,undefined \
	    CXXFLAGS='-g1 -fno-sanitize=vptr' under-asan

# The emulator's fibers would upset TSan's record of a thread's calls.
test-tsan:
	$(MAKE) $(SANITIZED) BUILD=$(BUILD)/tsan SANITIZE=thread \
	    CXXFLAGS='-g1 --param=tsan-instrument-func-entry-exit=0' under-tsan

# ---- What runs in those builds

# Expressions for pytest's -k. Dask's and the completions' tests exercise only Python and shells.
# The deepest forms overflow the stack with a sanitizer's larger frames.
FEASIBLE := not (2_to_the_32 or test_dask or test_completion or forms_nest_to_the_limit)
QUICK := not (any_number_of_shards or auto_finishes or auto_goes_by or differential or too_long_a_row)
# Most other tests have too few rows to occupy a second thread.
THREADED := (server or thread or blocks or in_parts or late_types or test_outputs or test_selection \
    or test_in_place or test_spilling or test_remote_reading or test_remote_writing) \
    and not (threads_memory or notes_errors or test_limits or test_faults or test_fuzz or differential)

THREADED_UNIT_TESTS := $(BUILD)/unit/test_threads $(BUILD)/unit/test_cpu_counter

ifndef WHOLE
under-asan: export BITFILTER_TEST_SHORT := 1
endif

.PHONY: units-under-asan

units-under-asan: $(call sample_of,$(UNIT_TESTS) $(BUILD)/backend-test-cpu)
	$(call run_each,$^)

# `make test` has the command by itself, so here it goes through a server.
under-asan: units-under-asan $(if $(WHOLE),test-emu) \
    $(if $(IS_SAMPLE),$(BUILD)/bitfilter $(BUILD)/bitfilter-faults,$(CLI_PROGRAMS))
ifdef WHOLE
	$(PYTEST) --devices=cpu,emu -k '$(FEASIBLE)'
	$(PYTEST_SERVED) --devices=cpu,emu -k '$(FEASIBLE)'
else
	$(PYTEST) --devices=cpu --served $(SAMPLE) \
	    -k '$(FEASIBLE) and $(QUICK)$(if $(IS_SAMPLE), and not test_fuzz_replay)'
endif

under-tsan: $(BUILD)/bitfilter $(THREADED_UNIT_TESTS) $(if $(WHOLE),$(CLI_PROGRAMS))
	$(call run_each,$(THREADED_UNIT_TESTS))
ifdef WHOLE
	$(PYTEST) --devices=cpu,emu -k '$(FEASIBLE)'
	$(PYTEST_SERVED) --devices=cpu,emu -k '$(FEASIBLE)'
else
	$(PYTEST) --devices=cpu -k '$(FEASIBLE) and $(THREADED)'
endif

test-all test-asan test-tsan: | $(filter setup,$(MAKECMDGOALS))
