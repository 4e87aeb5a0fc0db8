PYTHON ?= python3
PORT ?= 8000
BIN = .venv/bin

.PHONY: run test lint soak bench requirements

run: .venv/.run
	@exec $(BIN)/vak serve --port $(PORT)

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@export VAK_HOME="$$(mktemp -d)"; \
	$(BIN)/python manage.py makemigrations --check --dry-run; status=$$?; \
	$(BIN)/vak stop; rm -rf "$$VAK_HOME"; exit $$status

soak: .venv/.dev
	$(BIN)/pytest -m soak --timeout 3600

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(BENCH)

# Needs uv. The lock file names package hosts, so only these exports are kept.
requirements:
	uv export --quiet --no-hashes --no-header --no-annotate --no-emit-project --no-dev -o requirements.txt
	uv export --quiet --no-hashes --no-header --no-annotate --no-emit-project -o requirements-dev.txt
	uv export --quiet --no-hashes --no-header --no-annotate --no-emit-project --group bench -o benchmarks/requirements.txt
	rm uv.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

.venv/.dev: requirements-dev.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements-dev.txt -e .
	touch $@ .venv/.run

.venv/.bench: benchmarks/requirements.txt .venv/.dev
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	touch $@
