PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := $(BIN)/python -m pytest -q -n 2 --dist loadfile --no-loadscope-reorder
NEWS ?= runs/news
CHECKER ?= runs/checker
BUILTIN ?= runs/builtin
TOOLS := $(CURDIR)/.tools
CUDA_COMPILER := $(CURDIR)/.venv/cuda-compiler
PACKAGES := chromium iproute2 munge openssh-client slurm-client slurmctld slurmd
# Huge pages speed up training on a CPU; see docs/training.md.
export GLIBC_TUNABLES ?= glibc.malloc.hugetlb=1
# pip compiles nothing, so a module's bytecode must be kept when it is first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install peers quickstart test test-newest integration programs gpu-report lint docs news news-model news-tune builtin-model ranker checker requirements

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip
	$(BIN)/python -m pip install --quiet --no-compile --no-deps -r requirements.txt -e .
	touch $@

# PyTorch, Transformers and CTranslate2, for the parity tests and the benchmarks.
peers: install
	$(BIN)/python -m pip install --quiet --no-compile -c requirements.txt -r requirements-peers.txt

quickstart: install
	$(BIN)/catjax quickstart --out runs/quickstart

# The ignored files hold integration tests alone, and collecting them would import PyTorch.
test: install
	$(PYTEST) --ignore tests/pretrained/test_parity.py --ignore tests/checking/test_judges.py

# The core tests on the newest versions that pyproject.toml allows, as in PYTHON=python3.12.
test-newest:
	$(PYTHON) -m venv --clear .venv/newest
	.venv/newest/bin/python -m pip install --quiet -e . pytest hypothesis rouge-score
	.venv/newest/bin/python -m pytest -q tests/training tests/models/test_lowering.py tests/models/transformer \
	  tests/models/kernels tests/decoding/search/test_search.py tests/jobs/test_train.py tests/release/test_stored.py

# The quickstart, the pages in Chromium, parity with the peers, real processes, Slurm, gcloud's help,
# a storage emulator and compilation for GPUs. It needs root on Debian or Ubuntu, and micromamba.
# gcloud's folder goes last in PATH, since it has a python of its own.
integration: install programs peers $(CUDA_COMPILER)/.installed
	CATJAX_CUDA_COMPILER=$(CUDA_COMPILER) PATH=$$PATH:$(TOOLS)/bin $(PYTEST) -rs -m integration

# XLA's compiler for GPUs. It has its own folder, since JAX would try to start a plugin that it sees.
$(CUDA_COMPILER)/.installed: requirements-plan.txt | $(INSTALLED)
	rm -rf $(CUDA_COMPILER)
	$(BIN)/python -m pip install --quiet --no-compile --no-deps --target $(CUDA_COMPILER) -r $<
	touch $@

programs:
	dpkg -s $(PACKAGES) >/dev/null 2>&1 || { apt-get update -qq && \
	  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(PACKAGES) >/dev/null; }
	test -x $(TOOLS)/bin/gcloud || \
	  micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge google-cloud-sdk shellcheck

# It installs nothing, so it also runs where JAX came with the machine.
gpu-report:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m benchmarks.speed.gpu_report

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# The Python reference and the table of summary options, from the code.
docs: install
	$(BIN)/python docs/python_reference.py

# Real news on two cores. docs/benchmarks.md says what DATA must hold.
NEED_DATA = @test -d "$(DATA)/cnndm-train" || { echo "Set DATA to the folder that holds cnndm-train/, cnndm-test/ and long/" >&2; exit 1; }

news: news-model
	$(BIN)/python -m benchmarks.from_scratch.news test --data "$(DATA)" --model "$(NEWS)/model" --out "$(NEWS)/test"

news-model: install
	$(NEED_DATA)
	test -f "$(NEWS)/data/manifest.json" || $(BIN)/catjax prepare --config cat-news --out "$(NEWS)/data" data.test_size=0 \
	  "$(DATA)"/cnndm-train/train*.jsonl.gz "$(DATA)"/long/train*.jsonl.gz \
	  --validation "$(DATA)/cnndm-train/validation.jsonl.gz" \
	  --validation "$(DATA)/long/validation.jsonl.gz"
	$(BIN)/catjax train --config cat-news --data "$(NEWS)/data" --workdir "$(NEWS)/run"
	$(BIN)/catjax export "$(NEWS)/run" --out "$(NEWS)/model"

news-tune: install
	$(NEED_DATA)
	$(BIN)/python -m benchmarks.from_scratch.news tune --data "$(DATA)" --model "$(NEWS)/model"

# Trains the built-in model in catjax/assets/model/. It resumes if stopped.
builtin-model: install
	$(NEED_DATA)
	$(BIN)/python -m benchmarks.from_scratch.builtin build --data "$(DATA)" --out "$(BUILTIN)"

# Refits the built-in sentence ranker in catjax/assets/ranker/, and scores it on validation data.
ranker: install
	$(NEED_DATA)
	$(BIN)/python -m benchmarks.from_scratch.ranker fit --data "$(DATA)"
	$(BIN)/python -m benchmarks.from_scratch.ranker validate --data "$(DATA)"

# Tunes the default checker in catjax/assets/checker/, and fits its weights. It resumes if stopped.
checker: install
	$(NEED_DATA)
	mkdir -p "$(CHECKER)"
	$(BIN)/python -m benchmarks.checking.tuning_labels --data "$(DATA)" > "$(CHECKER)/labels.jsonl"
	$(BIN)/catjax calibrate "$(CHECKER)/labels.jsonl" --tune --out "$(CHECKER)/tuned" \
	  --checker google/flan-t5-base@7bcac572ce56db69c1ea7c8af255c5d7c9672fc2 \
	  --validation "$(DATA)/labels/faithfulness-validation.jsonl.gz" train.steps=460 train.epochs=null
	cp "$(CHECKER)"/tuned/* catjax/assets/checker/
	$(BIN)/python -m benchmarks.checking.checkers fit --data "$(DATA)" --edits 20

# Needs uv.
requirements:
	uv pip compile pyproject.toml --extra beam --extra dev --extra judge --extra pages --extra serve --extra wandb \
	  --universal --python-version 3.11 --no-header --no-annotate --quiet -o requirements.txt
