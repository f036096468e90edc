# Sets up, then calls convdv. `make help` lists the targets.

.DEFAULT_GOAL := help
.PHONY: help setup sim model regress prove waves list test slow nightly mutate locate lint bench baseline synth registers requirements clean
.NOTPARALLEL:

PYTHON ?= python3
BIN := .venv/bin
PINS := pyproject.toml requirements.txt

# Only the command line sets these, since names such as TEST and CONFIG are common in the environment.
# Their text is quoted for the shell, and kept from make's own expansion.
unexport TEST SEED COUNT WAVES COV ZERO_STATE CONFIG MEMORY DEVICE RTL OUT ONLY SUITE PLAN RESUME CLOSE WORKERS SCHEDULER CYCLES
unexport MODEL INPUT EXPECT MIN_SHARE ON STALLS EMIT PARAM LATENCY BANDWIDTH IN_FLIGHT SIM AGAINST QUICK
given = $(if $(filter command line,$(origin $1)),$(value $1))
quote = '$(subst ','\'',$1)'
option = $(if $(call given,$1),$2=$(call quote,$(call given,$1)))
switch = $(if $(filter-out 0 no false off,$(call given,$1)),$2)
SOURCES = $(call option,DEVICE,--device) $(call option,RTL,--rtl)
SIMULATOR = $(call option,SIM,--sim)
POINT = $(foreach one,$(call given,PARAM),--param=$(call quote,$(one))) $(call option,LATENCY,--latency) \
	$(call option,BANDWIDTH,--bandwidth) $(call option,IN_FLIGHT,--in-flight)

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

setup: .venv/.installed ## Make .venv and get the simulator; other targets do this when needed: [SIM=]
	@$(BIN)/convdv setup $(SIMULATOR)

sim: .venv/.installed ## Run one test: TEST=name [SEED= COUNT= WAVES=1 COV=1 ZERO_STATE=1 CONFIG= PARAM= LATENCY= BANDWIDTH= IN_FLIGHT= WORKERS= MEMORY=hdl|python SIM=icarus DEVICE= RTL= OUT=]
	@$(BIN)/convdv sim $(if $(call given,TEST),$(call quote,$(call given,TEST))) \
		$(call option,SEED,--seed) $(call option,COUNT,--count) $(call switch,WAVES,--waves) $(call switch,COV,--cov) \
		$(call switch,ZERO_STATE,--zero-state) $(POINT) $(call option,WORKERS,--workers) \
		$(call option,CONFIG,--config) $(call option,MEMORY,--memory) $(SOURCES) $(SIMULATOR) $(call option,OUT,--out)

model: .venv/.installed-models ## Run an ONNX or TFLite model: MODEL=file [INPUT= EXPECT= MIN_SHARE= SEED= ON=golden STALLS= WAVES=1 EMIT= CONFIG= PARAM= LATENCY= BANDWIDTH= IN_FLIGHT= SIM=icarus DEVICE= RTL= OUT=]
	@$(BIN)/convdv model $(if $(call given,MODEL),$(call quote,$(call given,MODEL))) \
		$(call option,INPUT,--input) $(call option,EXPECT,--expect) $(call option,SEED,--seed) $(call option,ON,--on) \
		$(call option,STALLS,--stalls) $(call switch,WAVES,--waves) $(call option,EMIT,--emit) $(POINT) \
		$(call option,MIN_SHARE,--min-share) $(call option,CONFIG,--config) $(SOURCES) $(SIMULATOR) $(call option,OUT,--out)

regress: .venv/.installed ## Run a suite: [SUITE=smoke|nightly SEED= RESUME=1 CLOSE=1 WORKERS= SCHEDULER= CONFIG= PARAM= LATENCY= BANDWIDTH= IN_FLIGHT= PLAN= SIM=icarus DEVICE= RTL= OUT=]
	@# Nightly's models and proofs are optional: without their packages it runs the rest, and says so.
	$(if $(filter nightly,$(call given,SUITE)),@$(PYTHON) scripts/make_venv.py .venv/.installed-models models || true)
	$(if $(filter nightly,$(call given,SUITE)),@$(PYTHON) scripts/make_venv.py .venv/.installed-prove prove || true)
	@$(BIN)/convdv regress $(call option,SUITE,--suite) $(call option,SEED,--seed) \
		$(call switch,RESUME,--resume) $(call switch,CLOSE,--close) $(call option,CONFIG,--config) $(POINT) \
		$(call option,WORKERS,--workers) $(call option,SCHEDULER,--scheduler) \
		$(call option,PLAN,--plan) $(SOURCES) $(SIMULATOR) $(call option,OUT,--out)

prove: .venv/.installed-prove ## Prove the arithmetic and the protocols formally: [ONLY=names QUICK=1 WORKERS= DEVICE= RTL= OUT=]
	@$(BIN)/convdv prove $(call option,ONLY,--only) $(call switch,QUICK,--quick) $(call option,WORKERS,--workers) \
		$(SOURCES) $(call option,OUT,--out)

waves: .venv/.installed ## Open the latest failure below out/ (or OUT=) in GTKWave or Surfer
	@$(BIN)/convdv waves $(if $(call given,OUT),$(call quote,$(call given,OUT)))

list: .venv/.installed ## List the tests that `make sim` takes
	@$(BIN)/convdv list $(call option,DEVICE,--device)

test: .venv/.installed-dev ## Run the project's own tests, but for the long ones
	$(BIN)/pytest -n 2 -m 'not slow and not nightly'

slow: .venv/.installed-dev ## Run the longer tests, which CI adds to those of `make test`
	$(BIN)/pytest -n 2 -m 'slow and not nightly'

nightly: .venv/.installed-dev ## Run the longest tests, among them every planted bug's replay, minimising and localising
	$(BIN)/pytest -n 2 -m nightly --timeout 3600

mutate: .venv/.installed ## Count the machine-planted faults that the tests catch: [COUNT= SEED= CYCLES= WORKERS= CONFIG= PARAM= SIM= DEVICE= RTL= OUT=]
	@$(BIN)/convdv mutate $(call option,COUNT,--count) $(call option,SEED,--seed) $(call option,CYCLES,--cycles) \
		$(call option,WORKERS,--workers) $(call option,CONFIG,--config) $(POINT) $(SOURCES) $(SIMULATOR) $(call option,OUT,--out)

locate: .venv/.installed ## Count the planted bugs whose line the debugger names: [ONLY=layer_engine|conv_pool|conv_accel COUNT= SEED=]
	@$(BIN)/python scripts/locate_bugs.py $(call option,ONLY,--only) $(call option,COUNT,--count) $(call option,SEED,--seed)

lint: .venv/.installed-dev ## Check the Python with ruff, mypy and import-linter, and the RTL with Verilator
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/lint_rtl.py

bench: .venv/.installed ## Measure the bench's speed against its targets: [ONLY=speed|random|workers|resnet50|size|count|streams|estimate AGAINST=revision]
	@$(BIN)/python scripts/bench.py $(if $(call given,ONLY),$(call quote,$(call given,ONLY))) $(call option,AGAINST,--against)

baseline: .venv/.installed ## Record anew the cycle counts that smoke holds conv_accel to
	$(BIN)/convdv sim cycle_counts --config tiny --record
	$(BIN)/convdv sim cycle_counts --config default --record
	$(BIN)/convdv sim exact_counts --config tiny --record

synth: .venv/.installed ## Count each module's gates, SRAM bits and longest path with Yosys: [CONFIG=]
	@$(BIN)/python scripts/synth.py $(call option,CONFIG,--config)

registers: .venv/.installed-dev ## Regenerate the register RTL, model and page from the SystemRDL file
	$(BIN)/python scripts/generate_registers.py

requirements: .venv/.installed-dev ## Pin the dependencies of pyproject.toml in requirements.txt
	$(BIN)/uv pip compile --quiet --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file requirements.txt

clean: ## Remove results and Python's caches; .venv and the cached simulators stay
	rm -rf out dist .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find golden tb tests scripts -name __pycache__ -prune -exec rm -rf {} +

.venv/.installed: $(PINS)
	@$(PYTHON) scripts/make_venv.py $@

.venv/.installed-models: $(PINS)
	@$(PYTHON) scripts/make_venv.py $@ models

.venv/.installed-prove: $(PINS)
	@$(PYTHON) scripts/make_venv.py $@ prove

.venv/.installed-dev: $(PINS)
	@$(PYTHON) scripts/make_venv.py $@ dev
