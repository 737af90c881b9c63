# The targets and variables are described in docs/install.md.

SCENARIO ?= quick
OPENSSL ?= $(wildcard build/tools)
TARGETS ?= sweep-programs
PYTHON ?= $(or $(wildcard .venv/bin/python),$(shell scripts/find-python))

BIN := .venv/bin
C_FILES = $(wildcard $(addsuffix /*.[ch],client common link quic server speed speed/* tls tests/c))
MAKEFLAGS += --no-print-directory

# Under sudo, root only installs system packages and measures, and leaves no file of its own.
ifeq ($(shell [ "$$(id -u)" = 0 ] && [ -n "$$SUDO_USER" ] && [ ! -O . ] && echo sudo),sudo)
AS_USER := runuser --user "$$SUDO_USER" --
export PYTHONDONTWRITEBYTECODE := 1
export PYTEST_ADDOPTS += -p no:cacheprovider
else
# A checkout of root's own may be closed to the user who called sudo.
unexport SUDO_UID
endif

.PHONY: run paper test bench conformance lint format build sanitized compile privileges system \
        tools quic guest wheel lock clean
.NOTPARALLEL:

# If the libraries of h3 cannot be had, `lastbyte run` refuses only a scenario that really uses it.
SCENARIO_NAMES_H3 = $(findstring h3,$(ARGS))$(shell grep -lsiw h3 "$(SCENARIO)" "scenarios/$(SCENARIO).yaml")

run:
	@$(if $(SCENARIO_NAMES_H3),$(MAKE) quic || true)
	@$(MAKE) build
	$(BIN)/lastbyte run "$(SCENARIO)" $(ARGS)

paper: build
	$(BIN)/lastbyte run paper $(ARGS)

test: privileges quic build sanitized .venv/develop.installed
	$(BIN)/pytest $(ARGS)

bench: quic build
	$(BIN)/python -m bench $(ARGS)

conformance: quic build
	$(BIN)/python -m bench.conformance $(ARGS)

lint: .venv/develop.installed
	$(AS_USER) $(BIN)/ruff check
	$(AS_USER) $(BIN)/ruff format --check
	$(AS_USER) $(BIN)/mypy
	$(AS_USER) $(BIN)/lint-imports --no-cache
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

format: .venv/develop.installed
	$(AS_USER) $(BIN)/ruff check --fix-only
	$(AS_USER) $(BIN)/ruff format
	@$(AS_USER) $(BIN)/clang-format -i $(C_FILES)

# A fork of AWS-LC may break the benchmarks of `lastbyte speed`, which a sweep does not need.
build: compile
	@$(CMAKE) --build build --target programs >/dev/null || { \
	    rm -f build/bin/lastbyte-speed build/bin/lastbyte-capacity*; \
	    echo "The programs of 'lastbyte speed' did not build. Sweeps do not need them." \
	         "To see why: make compile TARGETS=programs" >&2; }
	@$(AS_USER) $(BIN)/python -m compileall -q src/lastbyte testbed analysis

sanitized:
	@$(MAKE) compile TARGETS=sanitized

FORKS = -DAWS_LC=$(abspath $(AWS_LC)) -DS2N=$(abspath $(S2N))
CMAKE_OPTIONS = $(FORKS) -DOPENSSL=$(abspath $(OPENSSL)) -DQUIC=$(abspath $(QUIC))
CMAKE = $(AS_USER) flock build $(BIN)/cmake

# When the options change, the cache and the programs are removed, so that none is left stale.
compile: .venv/run.installed
	@$(AS_USER) mkdir -p build
	@if [ "$$(cat build/options 2>/dev/null)" != "$(CMAKE_OPTIONS)" ]; then \
	    rm -rf build/options build/bin build/sanitized && \
	    $(CMAKE) --fresh -S . -B build -G Ninja --log-level NOTICE $(CMAKE_OPTIONS) \
	        -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_MAKE_PROGRAM="$(CURDIR)/$(BIN)/ninja" \
	        -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" && \
	    echo "$(CMAKE_OPTIONS)" | $(AS_USER) tee build/options >/dev/null; \
	fi
	@$(AS_USER) ln -sfn ../../build/bin src/lastbyte/bin
	@$(CMAKE) --build build --target $(TARGETS)

privileges:
	@[ "$$(id -u)" = 0 ] || { [ -w /dev/net/tun ] && unshare -Urn true 2>/dev/null; } || \
	    { echo "The tests need user namespaces and /dev/net/tun: use sudo make test" >&2; exit 1; }

system:
	@scripts/system-packages "$(PYTHON)"

INSTALL = $(AS_USER) $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps

$(BIN)/pip: | system
	$(AS_USER) "$(PYTHON)" -m venv .venv

.venv/run.installed: requirements/run.txt pyproject.toml | $(BIN)/pip
	$(INSTALL) --require-hashes --requirement $<
	$(INSTALL) --no-build-isolation --editable .
	@$(AS_USER) touch $@

.venv/develop.installed: requirements/develop.txt | .venv/run.installed
	$(INSTALL) --require-hashes --requirement $<
	@$(AS_USER) touch $@

tools: build/tools/bin/curl

build/tools/bin/curl:
	$(AS_USER) micromamba create --quiet --yes --prefix "$(CURDIR)/build/tools" \
	    --override-channels --channel conda-forge "openssl>=3.5,<4" nginx curl

quic: $(if $(QUIC),,build/quic/usr)

build/quic/usr:
	$(AS_USER) scripts/quic-libraries build/quic

guest: .venv/run.installed
	$(AS_USER) $(BIN)/python -m lastbyte.testbed.guest.image

wheel: compile
	rm -rf dist
	$(AS_USER) $(BIN)/python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir dist \
	    -C cmake.define.LIBRARIES="$(CURDIR)/build/libraries" \
	    $(patsubst -D%,-C cmake.define.%,$(FORKS)) .

LOCK = $(AS_USER) $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
       --generate-hashes --no-annotate --custom-compile-command "make lock" --group build

lock: .venv/develop.installed
	$(LOCK) $(ARGS) --output-file requirements/run.txt
	$(LOCK) $(ARGS) --output-file requirements/develop.txt --group dev --extra cluster \
	    --constraint requirements/run.txt

clean:
	rm -rf .venv build dist src/lastbyte/bin
	find . -name __pycache__ -prune -exec rm -r {} +
