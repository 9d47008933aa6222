# Libraries that pkg-config does not know are given as flags (docs/building.md).
# An empty .pc file then stands in for the one that the source asks for.
ifdef BLAS_LIBS
override PKG_CONFIG_PATH := $(CURDIR)/.ci/own-blas:$(PKG_CONFIG_PATH)
endif
ifdef HDF5_LIBS
override PKG_CONFIG_PATH := $(CURDIR)/.ci/own-hdf5:$(PKG_CONFIG_PATH)
export CGO_CPPFLAGS += $(HDF5_CFLAGS)
endif
ifneq ($(BLAS_LIBS)$(HDF5_LIBS),)
comma := ,
export PKG_CONFIG_PATH
export CGO_LDFLAGS += $(BLAS_LIBS) $(HDF5_LIBS) $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L%,$(BLAS_LIBS) $(HDF5_LIBS)))
endif

.PHONY: test-libraries
test-libraries:
	@.ci/needs build
	go test ./blas
	go test -run 'SlowTwins|SameBits|Forms|Model' ./engine/internal/coder ./io
.DEFAULT_GOAL := build
