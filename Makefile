PYTHON ?= python3
OUT ?= reports
BIN := .venv/bin
UV := .tools/bin/uv
TOP_LEVEL := bench export kernels
STAGED := .venv/lint
EXAMPLE := srlfast parse examples/news.txt --to text

# Compiling every installed module takes longer than compiling the few that the tests import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test install pytest lint bench gpu-check chromium

# uv selects the Python in .python-version, and downloads it if it is not installed.
run: $(UV)
	$(UV) run -q --locked $(EXAMPLE)

test:
	$(MAKE) -j2 lint pytest

install: $(UV)
	$(UV) sync -q --locked --extra dev --group baselines

# One worker more than two cores, because the Ray and installation tests mostly wait.
pytest: chromium install
	$(BIN)/pytest -q -n 3 --dist worksteal

# import-linter and mypy read the package as it is installed, with the top-level folders inside it.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(STAGED)/srlfast && mkdir -p $(STAGED)/srlfast
	tar -c --exclude builtin --exclude __pycache__ pyproject.toml srlfast | tar -x -C $(STAGED)
	cp -Rp $(TOP_LEVEL) $(STAGED)/srlfast
	touch $(TOP_LEVEL:%=$(STAGED)/srlfast/%/__init__.py)
	cd $(STAGED) && $(abspath $(BIN))/lint-imports && $(abspath $(BIN))/mypy

bench: install
	OMP_NUM_THREADS=2 $(BIN)/pytest -q -s tests/speed/bench_*.py --benchmark-columns=median,iqr,rounds

# Installs nothing, since GPU hosts often have no network: it uses the packages that are there.
gpu-check:
	$(if $(wildcard $(BIN)/pytest),$(BIN)/python,$(PYTHON)) -m srlfast.bench.gpu_check --out $(OUT)

# The HTML test skips without a browser, so one is installed where that needs no password.
chromium:
	@command -v chromium >/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null \
		|| (apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium >/dev/null)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install -q "uv>=0.14.1"
