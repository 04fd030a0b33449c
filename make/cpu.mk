# The CPU kernel's tests under ThreadSanitizer, and on aarch64. `make test` runs neither.
.PHONY: test-tsan test-aarch64

# Builds and runs the named C++ tests in a build folder.
define run_tests
	cmake --build $(1) --target $(2:%=%_test)
	$(foreach name,$(2),ctest --test-dir $(1) --output-on-failure --no-tests=error -R '^$(name)$$' &&) :
endef

build/tsan/build.ninja: | setup
	cmake -B $(@D) -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1 -fsanitize=thread -Wno-tsan" \
	    -DCLEAVE_BUILD_TESTS=ON

# One test starts threads after a fork, as the kernel allows.
test-tsan: export TSAN_OPTIONS := die_after_fork=0
test-tsan: build/tsan/build.ninja
	$(call run_tests,build/tsan,threads)

# Debian's arm64 libraries are unpacked here, so that the system gains no second architecture.
ARM_ROOT := $(CURDIR)/build/aarch64-root
ARM_LIBRARIES := $(ARM_ROOT)/usr/lib/aarch64-linux-gnu
ARM_APT := apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
           -o Dir::State=$(ARM_ROOT)/apt -o Dir::State::status=/dev/null -o Dir::Cache=$(ARM_ROOT)/apt

$(ARM_ROOT)/ready:
	tools/apt-install g++-aarch64-linux-gnu qemu-user
	mkdir -p $(@D)/apt/lists/partial
	$(ARM_APT) update
	cd $(@D)/apt && $(ARM_APT) download libgtest-dev \
	    '?name("^lib(fmt|hwy|md|minizip|mimalloc)([0-9.]+|-dev)$$")'
	for package in $(@D)/apt/*.deb; do dpkg --extract $$package $(@D) || exit; done
	touch $@

build/aarch64/build.ninja: $(ARM_ROOT)/ready | setup
	cmake -B $(@D) -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
	    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
	    -DCMAKE_FIND_ROOT_PATH=$(ARM_ROOT) -DCMAKE_DISABLE_FIND_PACKAGE_Wgpu=ON \
	    "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu;-E;LD_LIBRARY_PATH=$(ARM_LIBRARIES)" \
	    -DCLEAVE_BUILD_TESTS=ON

test-aarch64: build/aarch64/build.ninja
	$(call run_tests,build/aarch64,split copier plan threads webgpu_planner)
