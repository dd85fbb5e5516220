# The entry point to Meson and scripts/. docs/contributing.md describes the targets.
BUILD ?= build
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600

.PHONY: all deps js demo test test-distributions lint format bench fuzz install deb bundle dist clean

all:
	@scripts/compile $(BUILD) $(MESON_FLAGS)

deps:
	@scripts/packages install build

js:
	@scripts/npm-ci .
	@npm run --silent compile

demo: deps
	@scripts/compile $(BUILD)
	@$(BUILD)/toolcrib model pull || true
	@TOOLCRIB_BUILD=$(BUILD) scripts/demo/run

test:
	@scripts/test $(TESTS)

test-distributions:
	@SUITES="$(SUITES)" scripts/test-distributions $(TESTS)

lint:
	@scripts/lint

format:
	@scripts/format

bench: deps js
	@scripts/compile $(BUILD)
	@$(BUILD)/toolcrib model pull
	@scripts/npm-ci bench/peers
	@TOOLCRIB_BUILD=$(BUILD) SETS="$(SETS)" node bench/run.js $(ONLY)

fuzz:
	@scripts/fuzz $(FUZZ_SECONDS) $(ONLY)

install: all
	@meson install -C $(BUILD) --quiet \
	  --destdir "$$(realpath -m "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))")"

deb: all
	@scripts/deb $(BUILD)

bundle: all
	@scripts/bundle $(BUILD)

dist: bundle js
	@scripts/npm-package

clean:
	rm -rf build build-asan build-fuzz build-python-servers dist toolcrib*.deb toolcrib*.tgz* toolcrib*.tar.gz*
