# `make` builds build/bitfilter. The README describes the other targets.

BUILD ?= build
VENV ?= .venv
NVCC ?= $(or $(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
# CUDA=1 insists on the GPU backend, and CUDA=0 leaves it out.
CUDA ?= $(if $(NVCC),1,0)
CFLAGS ?= -O3 -g1
CXXFLAGS ?= -O3 -g1
CCACHE ?= $(shell command -v ccache)

MAKEFLAGS += --no-builtin-rules --no-print-directory
# A -j on the command line wins. Beside other goals, `clean` must finish first.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
# V=1 shows every command.
ifndef V
.SILENT:
endif
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

all: $(BUILD)/bitfilter
ifeq ($(CUDA),1)
	@echo "Built $<, with GPU code for $(CUDA_ARCHS:%=sm_%) and PTX for later cards."
else
	@echo "Built $< without the GPU backend: that needs nvcc, from the CUDA toolkit."
endif

# ---- Flags

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
# A fused multiply-add would make the backends' floats differ. Vectors are viewed at several widths.
SEMANTICS := -ffp-contract=off -fno-strict-aliasing -fno-math-errno
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
INCLUDES := -I. -D_GNU_SOURCE
# At -Og, GCC fails to inline some functions of which xxHash demands it.
INLINING := $(if $(filter -Og,$(CFLAGS)),-DXXH_NO_INLINE_HINTS)
# Objects do not name the checkout, so ccache serves every clone. It need not run the preprocessor.
export CCACHE_DEPEND ?= 1
COMMON := $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(SEMANTICS) $(SANITIZERS) $(INLINING) \
    -pthread -MMD -MP '-fdebug-prefix-map=$(CURDIR)=.'
C_COMPILE = $(CCACHE) $(CC) -std=c11 -Wstrict-prototypes -Wmissing-prototypes $(COMMON) $(CFLAGS)
CXX_COMPILE = $(CCACHE) $(CXX) -std=c++17 $(COMMON) $(CXXFLAGS)
EMULATED := -Itests/emulator -Wno-unknown-pragmas -Wno-missing-field-initializers

ISAS := scalar avx2 avx512
ISA_FLAGS_avx2 := -mavx2 -mbmi -mbmi2 -mpopcnt -mlzcnt -mpclmul
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl

# Machine code is made for CUDA_ARCHS, and PTX for the first of them, which later cards can compile.
# A package serves every card; another build serves this machine's, or else the oldest.
ifeq ($(CUDA),1)
TOOLKIT_ARCHS := $(if $(NVCC),$(subst compute_,,$(shell $(NVCC) --list-gpu-arch)))
PACKAGE_ARCHS := $(filter $(TOOLKIT_ARCHS),75 80 86 89 90 100 120)
LOCAL_ARCHS = $(filter $(TOOLKIT_ARCHS), \
    $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -nu))
ifndef CUDA_ARCHS
CUDA_ARCHS := $(if $(filter deb,$(MAKECMDGOALS)),$(PACKAGE_ARCHS),$(or $(LOCAL_ARCHS),75))
endif
endif
CUDA_HOME = $(abspath $(dir $(realpath $(NVCC)))..)
CUDA_COMPILE = $(CCACHE) $(or $(NVCC),$(error CUDA=1 needs nvcc, which is not on PATH)) \
    -std=c++17 -O3 $(if $(QUICK_KERNELS),--Ofast-compile=max) -fmad=false $(INCLUDES) -MMD -MP -MF $(@:.o=.d) \
    -Xcompiler -Wall,-fno-strict-aliasing $(if $(WERROR),-Werror=all-warnings) \
    $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
    $(foreach arch,$(firstword $(CUDA_ARCHS)),-gencode arch=compute_$(arch),code=compute_$(arch))
# It changes its name with the settings, so that what depends on them is made again.
CUDA_STAMP := $(BUILD)/cuda-$(CUDA)$(subst $() ,,$(CUDA_ARCHS:%=-%))$(if $(QUICK_KERNELS),-quick).stamp

# Static libraries halve the start-up time, and leave a binary that needs only libc. Debian 13's
# LZ4 does not bring its own xxHash.
STATIC_LIBS := deflate zstd lz4 xxhash snappy brotlienc brotlidec brotlicommon pcre2-8 utf8proc md
LIBS := -Wl,-Bstatic $(STATIC_LIBS:%=-l%) -Wl,-Bdynamic -lm -ldl
CUDA_LIBS = -L$(CUDA_HOME)/lib64 -lcudart_static -ldl -lrt
CHECK_LIBS = -Wl,-Bstatic $(filter-out -lm -lrt,$(shell pkg-config --static --libs check)) -Wl,-Bdynamic
# A server and its clients know each other by the build id.
LINK = $(CXX) -pthread -static-libstdc++ -static-libgcc -Wl,--gc-sections,--build-id \
    $(SANITIZERS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(LIBS)

# ---- Objects

sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.cc' -o -name '*.cu' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(filter-out %.simd.c,$(1)) \
    $(foreach isa,$(ISAS),$(addsuffix .$(isa),$(filter %.simd.c,$(1)))))
emulated = $(patsubst %,$(BUILD)/emu/%.o,$(1) $(wildcard tests/emulator/*.cc))

$(BUILD)/obj/%.c.o: %.c
	@mkdir -p $(@D)
	$(C_COMPILE) -c $< -o $@

define ISA_RULE
$(BUILD)/obj/%.simd.c.$(1).o: %.simd.c
	@mkdir -p $$(@D)
	$$(C_COMPILE) -DISA_SUFFIX=$(1) $$(ISA_FLAGS_$(1)) -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call ISA_RULE,$(isa))))

$(BUILD)/obj/%.cc.o: %.cc
	@mkdir -p $(@D)
	$(CXX_COMPILE) -c $< -o $@

$(BUILD)/obj/%.cu.o: %.cu $(CUDA_STAMP)
	@mkdir -p $(@D)
	$(CUDA_COMPILE) -c $< -o $@

$(BUILD)/emu/%.o: %
	@mkdir -p $(@D)
	$(CXX_COMPILE) -O1 $(EMULATED) -x c++ -c $< -o $@

-include $(shell find $(BUILD)/obj $(BUILD)/emu $(BUILD)/tidy -name '*.d' 2>/dev/null)

HOST := $(BUILD)/libhost.a
COMMAND := $(call objects,$(call sources,cmd))
DEVICE_SOURCES := $(filter %.cu,$(call sources,device))
DEVICE := $(call objects,$(if $(filter 1,$(CUDA)),$(DEVICE_SOURCES),device/absent.c))
DEVICE_LIBS = $(if $(filter 1,$(CUDA)),$(CUDA_LIBS))

$(HOST): $(call objects,$(call sources,host))
	@rm -f $@
	$(AR) rcsT $@ $^

$(CUDA_STAMP):
	@mkdir -p $(@D) && rm -f $(BUILD)/cuda-*.stamp && touch $@

# ---- Programs

$(BUILD)/bitfilter: $(DEVICE) $(COMMAND) $(HOST) $(CUDA_STAMP)
	$(LINK) $(DEVICE_LIBS)

$(BUILD)/bitfilter-emu: $(COMMAND) $(call emulated,$(DEVICE_SOURCES)) $(HOST)
	$(LINK)

# The same two, with calls that can be made to fail: see tests/faults/trigger.h.
FAULT_SOURCES := $(wildcard tests/faults/*.c)
FAULTS := $(call objects,$(FAULT_SOURCES))
FAULT_FLAGS = $(shell sed -n 's/^WRAP.[^,]*, \([a-z_]*\),.*/-Wl,--wrap=\1/p' $(FAULT_SOURCES))

# A static sanitizer calls some of the wrappers before it is ready for instrumented code.
$(FAULTS): override CFLAGS += -fno-sanitize=all

$(BUILD)/bitfilter-faults: $(COMMAND) $(FAULTS) $(call objects,device/absent.c) $(HOST)
	$(LINK) $(FAULT_FLAGS)

$(BUILD)/bitfilter-emu-faults: $(COMMAND) $(FAULTS) $(call emulated,$(DEVICE_SOURCES)) $(HOST)
	$(LINK) $(FAULT_FLAGS)

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
TEST_ENVIRONMENT := $(call objects,tests/environment.c)
UNIT_SUPPORT := $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))) \
    $(TEST_ENVIRONMENT)

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.c.o $(UNIT_SUPPORT) $(HOST)
	@mkdir -p $(@D)
	$(LINK) $(CHECK_LIBS)

$(BUILD)/unit/test_decompressor: LIBS += -lz
$(BUILD)/unit/test_col_damage: $(call objects,device/absent.c)

BACKEND_SUITE := $(call objects,$(wildcard tests/backend/*.c)) $(UNIT_SUPPORT)
GPU_SUBJECT := tests/backend/subjects/gpu.cu $(DEVICE_SOURCES)

$(BUILD)/backend-test-cpu: $(BACKEND_SUITE) $(call objects,tests/backend/subjects/cpu.c) $(HOST)
	$(LINK) $(CHECK_LIBS)

$(BUILD)/backend-test: $(BACKEND_SUITE) $(call objects,$(GPU_SUBJECT)) $(HOST)
	$(LINK) $(CHECK_LIBS) $(CUDA_LIBS)

$(BUILD)/backend-test-emu: $(BACKEND_SUITE) $(call emulated,$(GPU_SUBJECT)) $(HOST)
	$(LINK) $(CHECK_LIBS)

$(BUILD)/warp-test: $(call objects,$(wildcard tests/warp/*.cu))
	$(LINK) $(CHECK_LIBS) $(CUDA_LIBS)

$(BUILD)/warp-test-emu: $(call emulated,$(wildcard tests/warp/*.cu))
	$(LINK) $(CHECK_LIBS)

# ---- Checks

PYTHON ?= $(VENV)/bin/python
PYTEST_ALONE = PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(PYTHON) -m pytest -q
PYTEST = $(PYTEST_ALONE) tests/cli -p xdist -n auto --maxprocesses 8 --build=$(BUILD)
PYTEST_SERVED = $(PYTEST) --served --ignore-glob='*/test_server*' -m 'not unserved'
COMPUTE_SANITIZER ?= $(or $(shell command -v compute-sanitizer),$(CUDA_HOME)/bin/compute-sanitizer)
# Each is built for a GPU, and with -emu after its name for the emulator.
DEVICE_TESTS := $(BUILD)/warp-test $(BUILD)/backend-test
CLI_PROGRAMS := $(addprefix $(BUILD)/bitfilter,-emu -faults -emu-faults) $(BUILD)/bitfilter \
    $(BUILD)/fuzz-replay
run_each = @for program in $(1); do $$program || exit; done

.PHONY: demo test test-unit test-emu test-cli test-served test-faults test-gpu sanitize-gpu

demo: all
	$(BUILD)/bitfilter --pred 'x>5' data/in.col

test: test-unit test-emu test-cli test-install

test-unit: $(UNIT_TESTS) $(BUILD)/backend-test-cpu
	$(call run_each,$^)

test-emu: $(DEVICE_TESTS:%=%-emu)
	$(call run_each,$^)

test-cli: $(CLI_PROGRAMS)
	$(PYTEST) --devices=cpu,emu
	$(PYTEST_ALONE) tests/cli/test_known_traps.py tests/cli/test_shards.py --build=$(BUILD) \
	    --served -k '2_to_the_32 or any_number_of_shards'

# CI does this under ASan instead, on the CPU, but for the two slow tests above.
test-served: $(CLI_PROGRAMS)
	$(PYTEST_SERVED) --devices=cpu,emu

# Every call of each job fails in its turn, where `make test` has a sample of them.
test-faults: $(CLI_PROGRAMS)
	$(PYTEST) --devices=cpu,emu -k "test_faults or test_upkeep_faults" --all-faults

# Side by side, since the commands mostly wait for the driver to start them.
GPU_TESTS := test-gpu-kernels test-gpu-alone test-gpu-served
.PHONY: usable-gpu $(GPU_TESTS)

test-gpu: $(GPU_TESTS)

# It fails, saying why, if there is none.
usable-gpu: $(BUILD)/bitfilter
	$< --device gpu --pred 'x>5' --count data/in.col

test-gpu-kernels: $(DEVICE_TESTS) | usable-gpu
	$(call run_each,$^)

test-gpu-alone: usable-gpu
	$(PYTEST) --devices=gpu

test-gpu-served: usable-gpu
	$(PYTEST_SERVED) --devices=gpu

sanitize-gpu: $(DEVICE_TESTS)
	for tool in memcheck racecheck synccheck; do for program in $^; do \
	    CK_FORK=no BITFILTER_TEST_SHORT=1 \
	    $(COMPUTE_SANITIZER) --tool $$tool --error-exitcode 1 $$program || exit; \
	done; done

include tests/sanitizers.mk

# ---- Lint

# Earlier versions cannot read CUDA 13's headers.
CLANG_TIDY ?= clang-tidy-22
CLANG_FORMAT ?= clang-format-22
ALL_SOURCES := $(call sources,cmd device host tests)
ALL_HEADERS := $(shell find cmd device host tests -name '*.h' -o -name '*.cuh')
TIDY_SOURCES := $(filter-out $(if $(filter 1,$(CUDA)),,%.cu),$(ALL_SOURCES))
TIDY_STAMPS := $(patsubst $(BUILD)/obj/%.o,$(BUILD)/tidy/%.ok,$(call objects,$(TIDY_SOURCES)))
TYPED_PYTHON := $(filter-out tests/cli/% tests/install/%,$(shell find cmd data tests -name '*.py'))
# clang-tidy's driver drops -MMD and its kin, so the list of headers is asked of the front end.
tidy = mkdir -p $(@D) && $(CLANG_TIDY) --quiet $< -- $(INCLUDES) $(CPPFLAGS) -fno-caret-diagnostics \
    -Wp,-dependency-file,$(@:.ok=.d),-MT,$@,-MP $(1) && touch $@

.PHONY: lint lint-format lint-python

lint: lint-format lint-python $(TIDY_STAMPS)
ifneq ($(CUDA),1)
	@echo "clang-tidy left out the CUDA sources: they need the CUDA toolkit's headers."
endif

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(ALL_SOURCES) $(ALL_HEADERS)

lint-python:
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(if $(TYPED_PYTHON),$(PYTHON) -m mypy $(TYPED_PYTHON))

$(TIDY_STAMPS): .clang-tidy

$(BUILD)/tidy/%.c.ok: %.c
	$(call tidy,-std=c11)

define TIDY_ISA_RULE
$(BUILD)/tidy/%.simd.c.$(1).ok: %.simd.c
	$$(call tidy,-std=c11 -DISA_SUFFIX=$(1) $$(ISA_FLAGS_$(1)))
endef
$(foreach isa,$(ISAS),$(eval $(call TIDY_ISA_RULE,$(isa))))

$(BUILD)/tidy/%.cc.ok: %.cc
	$(call tidy,-std=c++17 $(EMULATED) -idirafter $(shell $(CXX) -print-file-name=include))

$(BUILD)/tidy/%.cu.ok: %.cu
	$(call tidy,-std=c++17 -x cuda --cuda-host-only --cuda-path=$(CUDA_HOME) \
	    -Wno-unknown-cuda-version -isystem $(CUDA_HOME)/include/cccl)

# ---- Set-up

LIBRARY_PACKAGES := libdeflate-dev libzstd-dev liblz4-dev libsnappy-dev libbrotli-dev libxxhash-dev \
    libpcre2-dev libutf8proc-dev libmd-dev
# curl brings libcurl, which URLs need at run time, and whose package's name differs between releases.
BUILD_PACKAGES := gcc g++ $(LIBRARY_PACKAGES) curl
TEST_PACKAGES := pkg-config python3-venv check git ccache dpkg-dev tzdata zlib1g-dev
TEST_GOALS := $(filter test% lint% fuzz bench% soak sanitize-gpu setup-%,$(MAKECMDGOALS))

.PHONY: setup setup-test setup-lint setup-minio

# It installs what the goals beside it need.
setup:
	@.ci/setup $(BUILD_PACKAGES) $(if $(filter deb,$(MAKECMDGOALS)),dpkg-dev) $(MORE_PACKAGES) \
	    $(if $(TEST_GOALS),$(TEST_PACKAGES) -- $(VENV) tests/requirements.txt)
	@$(if $(filter bench bench-order bench-remote,$(MAKECMDGOALS)),.ci/setup python3-venv -- $(VENV) tests/requirements-bench.txt)
ifeq ($(NVCC),)
	@echo "There is no nvcc, so the build will use the CPU alone. For the GPU backend, install the"
	@echo "CUDA toolkit from https://developer.nvidia.com/cuda-downloads and run make again."
endif

setup-test: setup

setup-lint: setup
	@.ci/setup $(CLANG_FORMAT) $(CLANG_TIDY) -- $(VENV) tests/requirements-lint.txt

from_conda_forge = micromamba create --quiet --yes --prefix $(abspath $(VENV))/$(1) \
    --override-channels --channel conda-forge

# An S3 server that checks signatures, which Debian and PyPI lack. Without it the tests use moto.
setup-minio: setup
	test -x $(VENV)/minio/bin/minio || command -v minio >/dev/null || \
	    $(call from_conda_forge,minio) minio-server=2025.01.20.14.49.07

# Set-up that is named beside other goals comes first, also with -j.
$(call objects,$(ALL_SOURCES)) $(call emulated,$(filter %.cu,$(ALL_SOURCES))) $(TIDY_STAMPS) \
    lint-format lint-python test-cli test-served test-faults usable-gpu: \
    | $(filter setup setup-%,$(MAKECMDGOALS))

# ---- Fuzzing

FUZZ_CC ?= clang-22
FUZZ_CXX ?= clang++-22
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_TARGETS := $(call objects,$(filter-out %/fuzzer.c %/replay.c,$(wildcard tests/fuzz/*.c))) \
    $(TEST_ENVIRONMENT) $(call emulated,$(DEVICE_SOURCES)) $(HOST)

$(BUILD)/fuzzer: $(call objects,tests/fuzz/fuzzer.c) $(FUZZ_TARGETS)
	$(LINK) -fsanitize=fuzzer

$(BUILD)/fuzz-replay: $(call objects,tests/fuzz/replay.c) $(FUZZ_TARGETS)
	$(LINK)

.PHONY: fuzz setup-fuzz

setup-fuzz: setup
	@.ci/setup clang-22 libclang-rt-22-dev llvm-22

fuzz: $(BUILD)/bitfilter | $(filter setup-fuzz,$(MAKECMDGOALS))
	$(MAKE) BUILD=$(FUZZ_BUILD) CUDA=0 WERROR= CC='$(FUZZ_CC)' CXX='$(FUZZ_CXX)' \
	    SANITIZE=address,undefined,fuzzer-no-link CFLAGS='-O1 -g1' CXXFLAGS='-O1 -g1' \
	    CPPFLAGS=-DARENA_GAP=256 $(FUZZ_BUILD)/fuzzer
	$(PYTHON) tests/fuzz/fuzz.py --fuzzer=$(FUZZ_BUILD)/fuzzer --command=$< \
	    $(TARGETS:%=--targets=%) $(SECONDS:%=--seconds=%) $(ON:%=--device=%)

# ---- Benchmarks

$(BUILD)/bench-generate: $(call objects,tests/bench/generate.c) $(TEST_ENVIRONMENT) $(HOST)
	$(LINK)

$(BUILD)/bench-kernels: $(call objects,$(call sources,tests/bench/kernels) $(DEVICE_SOURCES)) \
    $(TEST_ENVIRONMENT) $(HOST)
	$(LINK) $(CUDA_LIBS)

# Each of these is optional, and lists have commas: `tests/bench/run.py --help` has the choices.
BENCH_OPTIONS = $(DEVICES:%=--devices=%) $(REPEATS:%=--repeats=%) $(SCRATCH:%=--scratch=%)
SUITE_OPTIONS = $(SCALE:%=--scale=%) $(JOBS:%=--jobs=%) $(SOURCES:%=--sources=%) \
    $(PEERS:%=--peers=%) $(EXTRAS:%=--extras=%) $(JSON:%=--json=%) $(CHART:%=--chart=%)

BENCH_PYTHON = $(or $(wildcard $(PYTHON)),python3)
# BEFORE is the folder of an earlier build, to time beside this one.
RUN_SUITE = $(BENCH_PYTHON) tests/bench/run.py --build=$(BEFORE:%=%,)$(BUILD) $(BENCH_OPTIONS) \
    $(SUITE_OPTIONS)

.PHONY: bench bench-order bench-clickbench bench-uniform bench-general bench-erasure bench-memory soak
bench: $(BUILD)/bitfilter
	$(RUN_SUITE)

bench-order: $(BUILD)/bitfilter
	$(RUN_SUITE) --suite=order --spilling

bench-clickbench: $(BUILD)/bitfilter
	$(RUN_SUITE) --suite=clickbench

bench-uniform: $(BUILD)/bitfilter $(BUILD)/bench-generate \
    $(if $(filter 1,$(CUDA)),$(BUILD)/bench-kernels)
	$(RUN_SUITE) --suite=uniform

soak: $(BUILD)/bitfilter $(BUILD)/bench-generate
	$(BENCH_PYTHON) tests/bench/soak.py --build=$(BUILD) $(ROWS:%=--rows=%) $(SCRATCH:%=--scratch=%)

bench-memory: $(BUILD)/bitfilter
	$(BENCH_PYTHON) tests/bench/memory.py --build=$(BUILD) $(DEVICES:%=--device=%)

bench-general: $(BUILD)/bitfilter
	$(RUN_SUITE) --suite=general --scaling

bench-erasure: $(BUILD)/bitfilter
	$(BENCH_PYTHON) tests/bench/erasure.py --build=$(BUILD) $(ROWS:%=--rows=%) $(BENCH_OPTIONS)

# DuckDB's wheel lacks the extension for S3, so conda-forge's DuckDB is used if it is there.
DUCKDB_PYTHON ?= $(VENV)/duckdb/bin/python
.PHONY: bench-remote setup-duckdb

setup-duckdb: setup
	test -x $(DUCKDB_PYTHON) || $(call from_conda_forge,duckdb) python-duckdb=1.5.1 duckdb-extension-httpfs=1.5.1

bench-remote: $(BUILD)/bitfilter | $(filter setup-%,$(MAKECMDGOALS))
	PYTHONPATH=tests/cli:$$PYTHONPATH $(BENCH_PYTHON) tests/bench/remote.py --build=$(BUILD) $(BENCH_OPTIONS) \
	    $(SCALE:%=--scale=%) $(JOBS:%=--jobs=%) $(PEERS:%=--peers=%) $(if $(TRACE),--trace) \
	    $$(test ! -x $(DUCKDB_PYTHON) || echo --duckdb-python=$(DUCKDB_PYTHON))

include data/package/package.mk

clean:
	rm -rf $(BUILD)
