PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
DEMO ?= out/demo
IMAGES ?= $(DEMO)/photographs
LINTERS ?= $(HOME)/.cache/cksvd-linters
export PYTHON
# For every go command alike, those that tests start too, so that all share one build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

# An sdist has no repository, and names its commit in a file.
COMMIT := $(shell cat COMMIT 2>/dev/null || git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
BUILD_PROGRAM = go build -ldflags '-X main.commit=$(COMMIT)'
ARCHIVE = cksvd-$(COMMIT)-$(shell go env GOOS)-$(shell go env GOARCH)
CONCURRENT = ./engine/consensus ./slurm/mesh ./engine/parallel ./slurm ./io ./io/store/... ./io/images/... ./internal/job/...
# These run the jobs as real ranks, with threads, signals and pauses. The program is a copy of the test, so it is watched too.
CONCURRENT_JOBS = Resumes|UnbrokenBits|HoldoutCurve|OnRanksWith|OnAnyRanks|JoinsTheTiles|InpaintAStack|ImagesBack|NoLayout
export GORACE = halt_on_error=1 atexit_sleep_ms=0

# Libraries from a module or a conda environment must be found again at run time.
# Naming them in the flags also keeps Go's cache from reusing a build against others.
ifneq ($(PKG_CONFIG_PATH),)
comma := ,
LIBRARIES := $(patsubst -L%,%,$(shell pkg-config --libs-only-L hdf5 openblas libtiff-4 blosc 2>/dev/null))
export CGO_LDFLAGS += $(addprefix -Wl$(comma)-rpath$(comma),$(LIBRARIES))
endif

include .ci/libraries.mk

.PHONY: build demo test test-arm64 test-drawn examples lint generate check-generated soak bench theory install clean

build:
	@.ci/needs build
	$(BUILD_PROGRAM) -o bin/cksvd-run ./cmd/cksvd-run

demo: build
	@[ "$(origin IMAGES)" != file ] || .ci/photographs "$(IMAGES)"
	rm -rf "$(DEMO)/shards"
	bin/cksvd-run patches "$(IMAGES)" --out "$(DEMO)/shards" --size 8 --color --min-std 0.02 --count 200000 --shards 4
	bin/cksvd-run train "$(DEMO)/shards" --out "$(DEMO)/model.h5" --atoms 256 --sparsity 8 --ranks 4 --picture "$(DEMO)/atoms.png"
	bin/cksvd-run report "$(DEMO)/model.h5" --out "$(DEMO)/report.html"

test:
	@.ci/needs test
	@.ci/python-env "$(PYTHON_ENV)" "$(CHECK_PYTHON)" || [ -z "$$CI" ]  # tests skip what they lack
	go test ./...
	go test -tags noasm ./blas/... ./engine/internal/coder/...
	go test -race $(CONCURRENT)
	go test -race -run 'Threads|Ranks|Cancel' ./engine ./engine/denoise
	go test -race -run '$(CONCURRENT_JOBS)' ./cmd/cksvd-run

test-arm64:
	@.ci/needs arm64
	.ci/arm64

# Whole jobs drawn at random: always the same ones here, and new ones in each soak.
DRAWN = go test ./internal/drawn -count 1 -v -timeout 0 -build "$(CURDIR)" -rapid.nofailfile -rapid.shrinktime 2m
test-drawn: python
	@.ci/needs test && .ci/needs bench
	$(DRAWN) -rapid.checks 200 -rapid.seed 1

# With UPDATE=1, the pages get what the examples print and draw.
examples: python
	@.ci/needs test && .ci/needs bench
	go test ./internal/manual -count 1 -run TestExamples -examples $(if $(UPDATE),-update)

lint: export PATH := $(LINTERS)/bin:$(PATH)
# Cached findings and cgo's output name the checkout that made them, which may be gone. So lint shares neither.
lint: export GOFLAGS += -trimpath=false
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/out/lint-cache
lint:
	@.ci/needs lint && .ci/linters "$(LINTERS)"
	go vet ./...
	go vet -C blas/_gen .
	golangci-lint run ./...
	cd blas/_gen && golangci-lint run ./...
	ruff check .
	mypy --config-file bench/mypy.ini bench

generate:
	go generate ./...

check-generated:
	@before=$$(git ls-files -z '*.s' '*.go' | xargs -0 cksum); go generate ./... && \
	  [ "$$before" = "$$(git ls-files -z '*.s' '*.go' | xargs -0 cksum)" ] || \
	  { echo "Generated files were stale: commit what make generate writes." >&2; exit 1; }
	go mod tidy -diff

JOBS ?= 2000
soak: python
	@.ci/needs test && .ci/needs bench
	$(DRAWN) -rapid.checks $(JOBS)
	go test ./cmd/cksvd-run -run TestRandomKills -v -kills 200 -timeout 30m

bench: build
	@.ci/needs bench
	go test -run '^$$' -bench . ./...
	$(PYTHON) bench/compare
	$(PYTHON) bench/images.py
	$(PYTHON) bench/choosing.py

THEORY = out/theory
RECOVERY = bin/cksvd-run phase --out $(THEORY)/recovery --experiments sweep --per-sample --sparsity 3
PHOTOS = $(shell $(PYTHON) -c 'import skimage.data; print(skimage.data.data_dir)')

theory: build
	@.ci/needs bench
	rm -rf $(THEORY)
	bin/cksvd-run plan --dim 64 --atoms 128 --sparsity 4 --samples 12000 --ranks 16 --topology ring
	bin/cksvd-run phase --out $(THEORY) --experiments sweep,diagram,modes,sites
	$(RECOVERY) --seeds 10 --dim 20 --atoms 50 --gamma 30 --snr 20
	$(RECOVERY) --seeds 10 --gamma 2,2.5,3,3.5,4,5
	$(RECOVERY) --seeds 100 --gamma 4,5
	bin/cksvd-run synth --out $(THEORY)/planted --dim 20 --atoms 30 --sparsity 3 --samples 4000 --snr 20
	bin/cksvd-run audit $(THEORY)/planted --atoms 30 --sparsity 4 --init data --ranks 8 --topology ring --consensus-iters 5 --out $(THEORY)/audit
	bin/cksvd-run patches $(foreach name,camera astronaut coffee chelsea coins moon brick grass gravel,"$(PHOTOS)/$(name).png") --out $(THEORY)/photos --count 200000
	for budget in sparsity mean-sparsity; do \
	  bin/cksvd-run train $(THEORY)/photos --out $(THEORY)/model.h5 --atoms 256 --$$budget 8 && \
	  bin/cksvd-run encode $(THEORY)/photos --dict $(THEORY)/model.h5 --out $(THEORY)/codes.h5 --ranks 3 --json || exit; \
	done
	cp $(THEORY)/*.png $(THEORY)/audit/search.png docs/theory

install: build
	install -D bin/cksvd-run "$(DESTDIR)$(PREFIX)/bin/cksvd-run"
	install -d "$(DESTDIR)$(PREFIX)/share/doc/cksvd/slurm"
	cp -R README.md CHANGELOG.md docs "$(DESTDIR)$(PREFIX)/share/doc/cksvd"
	cp slurm/example.sbatch "$(DESTDIR)$(PREFIX)/share/doc/cksvd/slurm"

include python/targets.mk

clean:
	rm -rf bin dist out python/cksvd/_native
