# Uses the active environment if it has this checkout installed, and otherwise sets up .venv.
PYTHON ?= python3
# PyPI's Linux build of torch brings gigabytes of CUDA libraries. For a GPU: make book TORCH_INDEX=
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

PORT ?= 8000

ACTIVE := $(shell $(PYTHON) -I -c "import lib, nbval, os, sysconfig; \
	os.path.samefile(lib.__path__[0], 'lib') and print(sysconfig.get_path('scripts'))" 2>/dev/null)
BIN := $(or $(ACTIVE),.venv/bin)
SETUP := $(if $(ACTIVE),,.venv/installed)

.PHONY: book serve pdf test lint benchmark parameters setup clean

book: $(SETUP)
	"$(BIN)/jupyter-book" build book --warningiserror --keep-going
	@echo "The book is at $(CURDIR)/_build/html/index.html; make serve shows it"

serve: book
	"$(BIN)/python" -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

pdf: $(SETUP)
	"$(BIN)/jupyter-book" build book --builder latex --warningiserror --keep-going
	cd _build/latex && latexmk -xelatex -interaction=nonstopmode -halt-on-error -quiet recbook.tex
	cp _build/latex/recbook.pdf _build/recbook.pdf

# One thread each, as the two workers already have a core each.
test: $(SETUP)
	OMP_NUM_THREADS=1 "$(BIN)/pytest" --nbval -m "not benchmark" --numprocesses 2 --dist loadscope

lint: $(SETUP)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

benchmark: $(SETUP)
	"$(BIN)/python" -m pip install --quiet --editable ".[benchmark]"
	"$(BIN)/pytest" tests/benchmarks -m benchmark -s

parameters: $(SETUP)
	"$(BIN)/python" -m lib.studies.reference

setup: $(SETUP)

# Not all of _build: _build/reproduce holds records that took hours.
clean:
	rm -rf _build/html _build/.doctrees _build/jupyter_execute _build/latex _build/recbook.pdf book/chapters

.venv/installed: pyproject.toml
	@$(PYTHON) -c "import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit( \
		'recbook needs Python 3.11, 3.12 or 3.13. Name one, as in: make book PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
ifneq ($(TORCH_INDEX),)
# From that index alone: torch from one source and torchvision from another do not work together.
	PIP_CONFIG_FILE=/dev/null .venv/bin/python -m pip --isolated install --retries 0 \
		--index-url $(TORCH_INDEX) torch torchvision \
		|| echo "No CPU build of torch could be had; installing the default one."
endif
	.venv/bin/python -m pip install --editable ".[dev]"
	touch $@
