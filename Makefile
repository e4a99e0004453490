# Needs only Python 3.11 or later. tox.ini says what each target installs and runs.
# ARGS goes to the program behind a target, as in `make bench ARGS="burst -n 1000"`.
PYTHON ?= python3
TOX := .venv/bin/tox

.PHONY: test test-slow demo bench soak clean

test: $(TOX)
	$(TOX) run -- $(ARGS)

test-slow: $(TOX)
	$(TOX) run -e slow -- $(ARGS)

# tox only builds the environment: it would report the Ctrl-C that ends STAY=1 as a failure.
demo: $(TOX)
	$(TOX) run -q -e demo --notest
	@.tox/demo/bin/python -m examples.demo $(if $(STAY),--stay) $(ARGS)

bench soak: $(TOX)
	$(TOX) run -q -e $@ -- $(ARGS)

clean:
	rm -rf .venv .tox .servers .peers .hypothesis .*_cache build dist *.egg-info
	find . -name __pycache__ -prune -exec rm -rf {} +

# tox-uv builds each environment in seconds.
$(TOX):
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet tox tox-uv
