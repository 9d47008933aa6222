PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
IMAGES ?= $(shell go list -m -f '{{.Dir}}' golang.org/x/image)/testdata
DEMO ?= out/demo
LINTERS ?= $(HOME)/.cache/cksvd-linters
export PYTHON

COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
ARCHIVE = cksvd-$(COMMIT)-$(shell go env GOOS)-$(shell go env GOARCH)
CONCURRENT = ./engine/consensus ./engine/mesh ./engine/denoise ./slurm ./io ./io/images/...

# Libraries from a module or a conda environment must be found again at run time.
# Naming them in the flags also keeps Go's cache from reusing a build against others.
ifneq ($(PKG_CONFIG_PATH),)
comma := ,
LIBRARIES := $(patsubst -L%,%,$(shell pkg-config --libs-only-L hdf5 openblas 2>/dev/null))
export CGO_LDFLAGS += $(addprefix -Wl$(comma)-rpath$(comma),$(LIBRARIES))
endif

.PHONY: build demo test lint generate check-generated soak bench theory install dist clean

build:
	@.ci/needs build
	go build -trimpath -ldflags '-X main.commit=$(COMMIT)' -o bin/cksvd-run ./cmd/cksvd-run

demo: build
	rm -rf "$(DEMO)/shards"
	bin/cksvd-run patches "$(IMAGES)" --out "$(DEMO)/shards" --size 8 --count 200000 --shards 4
	bin/cksvd-run train "$(DEMO)/shards" --out "$(DEMO)/model.h5" --atoms 256 --sparsity 8 --ranks 4 --picture "$(DEMO)/atoms.png"
	bin/cksvd-run report "$(DEMO)/model.h5" --out "$(DEMO)/report.html"

test:
	@.ci/needs test
	go test -trimpath ./...
	go test -trimpath -tags noasm ./blas/... ./engine/internal/coder/...
	go test -trimpath -race $(CONCURRENT)
	go test -trimpath -race -run 'Threads|Ranks|Cancel' ./engine

lint: export PATH := $(LINTERS)/bin:$(PATH)
lint:
	@.ci/needs lint && .ci/linters "$(LINTERS)"
	go vet -trimpath ./...
	go vet -C blas/_gen .
	GOFLAGS="$(shell go env GOFLAGS) -trimpath" golangci-lint run ./...
	cd blas/_gen && golangci-lint run ./...
	ruff check bench
	mypy --config-file bench/mypy.ini bench

generate:
	go generate ./...

check-generated:
	@before=$$(git ls-files -z '*.s' '*.go' | xargs -0 cksum); go generate ./... && \
	  [ "$$before" = "$$(git ls-files -z '*.s' '*.go' | xargs -0 cksum)" ] || \
	  { echo "Generated files were stale: commit what make generate writes." >&2; exit 1; }
	go mod tidy -diff

soak:
	@.ci/needs build
	go test ./cmd/cksvd-run -run TestRandomKills -v -kills 200 -timeout 30m

bench: build
	@.ci/needs bench
	go test -run '^$$' -bench . ./...
	$(PYTHON) bench/compare

install: build
	install -D bin/cksvd-run "$(DESTDIR)$(PREFIX)/bin/cksvd-run"
	install -d "$(DESTDIR)$(PREFIX)/share/doc/cksvd/slurm"
	cp -R README.md docs "$(DESTDIR)$(PREFIX)/share/doc/cksvd"
	cp slurm/example.sbatch "$(DESTDIR)$(PREFIX)/share/doc/cksvd/slurm"

dist: build
	mkdir -p dist
	tar -czf "dist/$(ARCHIVE).tar.gz" --owner=0 --group=0 --transform 's,^,$(ARCHIVE)/,' bin/cksvd-run README.md docs slurm/example.sbatch

clean:
	rm -rf bin dist out
