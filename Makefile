# Every target sets up what it needs in .venv. All that it asks of you is Python 3.11 or later.
PYTHON ?= python3
RUN = .venv/bin/python -m

.PHONY: lab test test-all test-conda lint bench bench-long book

lab: .venv/.base  ## Open the course in JupyterLab
	$(RUN) minigrad start $(ARGS)

test: .venv/.dev  ## The unit tests and the solved notebooks
	$(RUN) pytest -q -n auto --dist worksteal

test-all: test  ## Those, then the tests with peers, a browser, a sandbox or a download
	$(MAKE) .venv/.peers
	$(RUN) pytest -q -n auto --dist worksteal --all -m "peer or browser or slow"

test-conda: .venv/.dev  ## The course from environment.yml, which needs micromamba
	$(RUN) pytest -q --all -m conda tests/test_project.py tests/test_colab.py

lint: .venv/.dev
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

bench: .venv/.peers  ## Speed and memory beside the peers; ARGS names some of the benchmarks
	$(RUN) benchmarks $(ARGS)

bench-long: .venv/.peers  ## The capstone's recipe on all of Fashion-MNIST; ARGS may name its folder
	$(RUN) benchmarks.fashion $(ARGS)

book: .venv/.dev  ## The course as HTML, in book/; ARGS may be --no-solutions
	$(RUN) scripts.book book $(ARGS)

.venv/.base: pyproject.toml
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'minigrad needs Python 3.11 or later. Name one: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.base
	$(RUN) pip install --quiet --editable ".[dev]"
	touch $@

.venv/.peers: .venv/.base
	$(RUN) pip install --quiet --editable ".[dev,peers]"
	touch $@
