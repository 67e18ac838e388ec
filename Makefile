# The front door; CMake does the building. Each target first installs any Debian packages that it lacks.

PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

# $(call build,PACKAGES,TESTS,BENCHMARKS)
define build
	@scripts/packages $(1)
	@cmake -S . -B "$(BUILD)" --log-level=WARNING -DABELE_TESTS=$(2) -DABELE_BENCH=$(3) $(CMAKE_FLAGS)
	@cmake --build "$(BUILD)" --parallel $(JOBS)
endef

MAKEFLAGS += --no-print-directory
.PHONY: all install demo test bench package clean

all:
	$(call build,build,OFF,OFF)

install: all
	@prefix="$(PREFIX)"; case $$prefix in "~" | "~/"*) prefix=$$HOME$${prefix#?} ;; esac; \
	cmake --install "$(BUILD)" --prefix "$$prefix"

demo: all
	"$(BUILD)/demo/heat" heat.png

test:
	$(call build,test,ON,OFF)
	ctest --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure

bench:
	$(call build,bench,OFF,ON)
	@for program in "$(BUILD)"/bench/*_bench; do "$$program" || exit 1; done

package:
	$(call build,package,OFF,OFF)
	@packaging/build "$(BUILD)" "$(BUILD)/packages"

clean:
	rm -rf "$(BUILD)" heat.png
