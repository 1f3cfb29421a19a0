PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: test lint demo

test: $(VENV)/ready
	$(BIN)/python -m pytest -q -n auto tests

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd $(VENV)/link && ../bin/mypy --config-file contract_necromancer/pyproject.toml -p contract_necromancer

demo: .venv-demo/ready
	@.venv-demo/bin/python necro demo

# The link gives the checkout its import name without installing it, which would
# show Hermes a second copy of the plugin.
$(VENV)/ready: requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -r requirements-dev.txt
	mkdir -p $(VENV)/link
	ln -sfn "$(CURDIR)" $(VENV)/link/contract_necromancer
	echo "$(CURDIR)/$(VENV)/link" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/necro-link.pth"
	touch $@

.venv-demo/ready:
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q pathspec tomli-w
	touch $@
