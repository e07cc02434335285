# make fuzz: each libFuzzer target for FUZZ_SECONDS, or for FUZZ_RUNS inputs from a fixed seed.

FUZZ_SECONDS ?= 60
FUZZERS := $(patsubst %.c,build/fuzz/%,$(wildcard tests/fuzz/*.c))

$(FUZZERS): build/fuzz/%: build/fuzz/obj/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

.PHONY: fuzz
fuzz:
	@fs/package/packages.sh build test clang libclang-rt-dev
	@$(MAKE) -s $(JOBS) $(PROGRAM) $(TEST_TOOLS)
	@$(MAKE) -s $(JOBS) CC=clang BUILD=build/fuzz SANITIZE=address,undefined \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(FUZZERS)
	@$(TEST_ENV) ONLY=$(ONLY) tests/fuzz/run.sh build/fuzz \
	    $(if $(FUZZ_RUNS),-seed=1 -runs=$(FUZZ_RUNS),-max_total_time=$(FUZZ_SECONDS))
