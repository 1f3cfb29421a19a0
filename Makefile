PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
NODE_TOOLS := .tools/node/ready
BENCH := PYTHONPATH=tests $(BIN)/python -m

.PHONY: test test-quick lint demo picture hosts bench-cheats bench-guard bench-history bench-projects bench-speed

test: $(VENV)/ready $(NODE_TOOLS)
	$(BIN)/python -m pytest -q -n auto tests
	$(BIN)/python e2e/isolated.py $(BIN)/python -m pytest -q -n 2 e2e

test-quick: $(VENV)/ready $(NODE_TOOLS)
	$(BIN)/python -m pytest -q -n auto -m "not slow" tests

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd $(VENV)/link && ../bin/mypy --config-file contract_necromancer/pyproject.toml -p contract_necromancer

demo: .venv-demo/ready
	@.venv-demo/bin/python necro demo

picture: .venv-demo/ready
	.venv-demo/bin/python necro demo > .venv-demo/story
	.venv-demo/bin/python docs/draw_demo.py < .venv-demo/story > docs/demo.svg

# Claude Code and Codex, for e2e/. They are large, so `make test` skips them where they are missing.
hosts: .tools/hosts/ready

bench-cheats bench-guard bench-projects bench-speed: bench-%: $(VENV)/ready $(NODE_TOOLS)
	$(BENCH) bench.$* $(ARGS)

# Each clone brings its own test tools: make bench-history ARGS="PATH..."
bench-history: $(VENV)/ready
	$(BENCH) bench.history $(ARGS)

# The link gives the checkout its import name without installing it, which would
# show Hermes a second copy of the plugin.
$(VENV)/ready: requirements-dev.txt e2e/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -r requirements-dev.txt -r e2e/requirements.txt
	mkdir -p $(VENV)/link
	ln -sfn "$(CURDIR)" $(VENV)/link/contract_necromancer
	echo "$(CURDIR)/$(VENV)/link" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/necro-link.pth"
	touch $@

$(NODE_TOOLS): tests/tools/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	cd $(@D) && npm install --silent --no-audit --no-fund --no-package-lock
	touch $@

.tools/hosts/ready: e2e/hosts/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	cd $(@D) && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock
	touch $@

.venv-demo/ready:
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q pathspec tomli-w
	touch $@
