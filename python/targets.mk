# The Python package, and the bundles that carry their own libraries. The top Makefile includes this.

# The package's checks need a current scikit-learn, which .ci/python-env fetches unless CHECK_PYTHON has one.
PYTHON_ENV ?= $(HOME)/.cache/cksvd-python
export CHECK_PYTHON ?= $(PYTHON_ENV)/bin/python
BUNDLE = PYTHONPATH=python $(PYTHON) -m bundle
# Go would otherwise preempt its threads with SIGURG, which belongs to the host.
LIBRARY_FLAGS = -X example.com/cksvd/internal/job.Commit=$(COMMIT) -X runtime.godebugDefault=asyncpreemptoff=1
BUILD_LIBRARY = go build -buildmode=c-shared -ldflags '$(LIBRARY_FLAGS)'

.PHONY: python bundled-program wheel sdist dist test-python test-python-race test-bundles lint-python

python: build
	@.ci/needs bundle
	$(BUILD_LIBRARY) -o out/libcksvd.so ./python/libcksvd
	$(BUNDLE) fill python/cksvd/_native bin/cksvd-run out/libcksvd.so

bench: python

# Bundles are built apart from bin/ and python/cksvd/_native, since they have other libraries.
PORTABLE ?= yes
BUNDLE_TOOLS ?= $(HOME)/.cache/cksvd-bundles
ifeq ($(PORTABLE),yes)
WITH_TOOLS = .ci/portable "$(BUNDLE_TOOLS)"
FILL = $(WITH_TOOLS) env $(BUNDLE) fill --portable
else
FILL = $(BUNDLE) fill
endif

bundled-program:
ifeq ($(PORTABLE),no)
	@.ci/needs bundle
else ifneq ($(PORTABLE),yes)
	$(error PORTABLE is yes or no, not "$(PORTABLE)")
endif
	$(WITH_TOOLS) $(BUILD_PROGRAM) -o out/bundle/cksvd-run ./cmd/cksvd-run

wheel: bundled-program
	$(WITH_TOOLS) $(BUILD_LIBRARY) -o out/bundle/libcksvd.so ./python/libcksvd
	$(FILL) out/bundle/native out/bundle/cksvd-run out/bundle/libcksvd.so
	$(WITH_TOOLS) env $(BUNDLE) wheel dist out/bundle/native '$(COMMIT)'

sdist:
	$(BUNDLE) sdist dist '$(COMMIT)'

dist: bundled-program
	$(FILL) "out/$(ARCHIVE)" out/bundle/cksvd-run
	cp -R --parents README.md CHANGELOG.md docs slurm/example.sbatch "out/$(ARCHIVE)"
	mkdir -p dist
	tar -czf "dist/$(ARCHIVE).tar.gz" --owner=0 --group=0 -C out "$(ARCHIVE)"
	rm -r "out/$(ARCHIVE)"

test-python: python test-python-race
	@.ci/python-env "$(PYTHON_ENV)" "$(CHECK_PYTHON)"
	cd python && "$(CHECK_PYTHON)" -m pytest

# A copy of the package, with the race detector in its library. That can watch only a library at a low address.
test-python-race: build
	@.ci/needs bundle && .ci/python-env "$(PYTHON_ENV)" "$(CHECK_PYTHON)"
	rm -rf out/race && mkdir -p out/race/cksvd && cp python/cksvd/*.py out/race/cksvd
	go build -race -buildmode=c-shared -ldflags '$(LIBRARY_FLAGS) -extldflags=-Wl,-Ttext-segment=0x70000000' -o out/race/libcksvd.so ./python/libcksvd
	$(BUNDLE) fill out/race/cksvd/_native bin/cksvd-run out/race/libcksvd.so
	cd out/race && "$(CHECK_PYTHON)" -m pytest --capture=no ../../python/tests/test_threads.py

test-bundles:
	@.ci/python-env "$(PYTHON_ENV)" "$(CHECK_PYTHON)"
	.ci/bundles "$(CHECK_PYTHON)" "$(BUNDLE_TOOLS)"

lint-python:
	@.ci/python-env "$(PYTHON_ENV)" "$(CHECK_PYTHON)"
	cd python && "$(CHECK_PYTHON)" -m ruff check . && "$(CHECK_PYTHON)" -m ruff format --check . && "$(CHECK_PYTHON)" -m mypy
