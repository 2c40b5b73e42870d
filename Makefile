# Needs Python 3.11+ and make. Every target sets up what it needs, in .tools/ and .venv/.

PYTHON  ?= python3
PROFILE ?= laptop
ARGS    ?=
JOBS    ?= auto
GPU     ?=

ALL_PAPERS := $(notdir $(patsubst %/pyproject.toml,%,$(wildcard papers/*/pyproject.toml)))
PAPERS     := $(or $(PAPER),$(ALL_PAPERS))
ifneq ($(filter-out $(ALL_PAPERS),$(PAPERS)),)
$(error there is no paper "$(PAPER)"; choose from: $(ALL_PAPERS))
endif
ifneq ($(filter reproduce record bench,$(MAKECMDGOALS)),)
ifeq ($(PAPER),)
$(error add PAPER=<name>; choose from: $(ALL_PAPERS))
endif
endif

BIN     := .venv/bin
UV      := .tools/bin/uv
# uv does not read pip's settings, and a folder of wheels is how a CPU build of torch gets chosen.
SOURCES := $(addprefix --find-links ,$(PIP_FIND_LINKS))
INSTALL := ICML26_PIN_SIBLINGS=1 $(UV) pip install --quiet --compile-bytecode \
           --python $(BIN)/python --constraints constraints.txt $(SOURCES)

space   := $(subst ,, )
MIRRORS := $(wildcard ../shared/data /usr/share/datasets)
export ICML26_DATA_MIRROR ?= $(subst $(space),:,$(abspath $(MIRRORS)))

.PHONY: help reproduce reproduce-all record test lint bench site dist install-check constraints
.NOTPARALLEL:
.SECONDARY:

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile | expand -t 16

reproduce: .venv/installed-$(PAPER) ## PAPER=<name> [PROFILE=laptop] [ARGS=...]: test a paper's claims
	@$(BIN)/$(PAPER) reproduce --profile $(PROFILE) $(ARGS)

reproduce-all: .venv/installed-shared ## every paper in turn, going on past a failure; run it again to resume
	@for paper in $(PAPERS); do \
	  $(MAKE) --no-print-directory reproduce PAPER=$$paper || paper=$$paper:failed; \
	  ended="$$ended $$paper"; done; echo; $(BIN)/python -m icml26.summary $(PROFILE) $$ended

record: .venv/installed-$(PAPER) ## PAPER=<name> [PROFILE=laptop]: run, copy to results/, update the READMEs
	$(BIN)/$(PAPER) reproduce --profile $(PROFILE) --strict
	$(BIN)/python -m icml26.recording $(PAPER) $(PROFILE)

test: $(PAPERS:%=.venv/testable-%) ## [PAPER=<name>] [JOBS=auto] [GPU=0] [ARGS=...]: run the tests
	CUDA_VISIBLE_DEVICES="$(GPU)" ICML26_TEST_PAPERS="$(PAPERS)" \
	  $(BIN)/python -m pytest --numprocesses $(JOBS) --maxprocesses 4 \
	  --dist loadgroup tests $(PAPERS:%=papers/%/tests) $(ARGS)

# ruff's cache keeps a file's verdict when a module that it imports has moved.
lint: $(PAPERS:%=.venv/testable-%) ## ruff on all code, mypy on the source
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --check .
	$(BIN)/mypy hatch_build.py shared/src $(PAPERS:%=papers/%/src)

bench: .venv/peers-$(PAPER)/installed ## PAPER=<name>: speed and memory beside the peers
	@for script in papers/$(PAPER)/benchmarks/*.py; do \
	  PYTHONPATH=.venv/peers-$(PAPER) $(BIN)/python $$script || exit 1; done

site: .venv/installed-shared ## the recorded results as static pages, in site/
	$(BIN)/python -m icml26.site site

dist: $(UV) ## wheels and source archives, in dist/
	rm -rf dist
	for project in shared . $(ALL_PAPERS:%=papers/%); do \
	  ICML26_PIN_SIBLINGS=1 $(UV) build --quiet --no-sources --out-dir dist $$project || exit 1; done

install-check: dist ## [PAPER=<name>]: install alone from the path and the wheels, and run smoke; then all together
	.tools/bin/python tests/install_check.py $(PAPERS)

constraints: $(UV) ## add new dependencies to constraints.txt; ARGS=--upgrade moves the old ones
	ICML26_PIN_SIBLINGS=1 $(UV) pip compile --quiet --no-header --no-annotate $(SOURCES) $(ARGS) \
	  --all-extras --group dev pyproject.toml $(ALL_PAPERS:%=papers/%/pyproject.toml) \
	  --output-file constraints.txt
	grep -Ev '^(-e|icml26|cuda-|nvidia-|triton)' constraints.txt | sed 's/+cpu$$//' > constraints.new
	mv constraints.new constraints.txt

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed; name it with PYTHON=")'
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet 'uv>=0.9'

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet --no-project --python .tools/bin/python .venv

.venv/installed-shared: shared/pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) -e shared
	@touch $@

.venv/installed-%: papers/%/pyproject.toml shared/pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) -e shared -e papers/$*
	@touch $@

.venv/testable-%: .venv/installed-% pyproject.toml
	$(INSTALL) --group dev -e . -e shared -e 'papers/$*[test]'
	@touch $@

# Peers go in a folder of their own, without their dependencies: torchvision would break torch.
.venv/peers-%/installed: papers/%/benchmarks/peers.txt .venv/installed-%
	$(INSTALL) --no-deps --target $(@D) -r $<
	@touch $@
