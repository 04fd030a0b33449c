# For macOS on Arm, with the `zig` on the PATH.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER zig cc --target=aarch64-macos.14.0)
set(CMAKE_CXX_COMPILER zig c++ --target=aarch64-macos.14.0)
set(CMAKE_CXX_CREATE_STATIC_LIBRARY "zig ar qcs --format=darwin <TARGET> <OBJECTS>")
# Libraries get their final names as they are linked, so Apple's tool for changing them is not used.
set(CMAKE_BUILD_WITH_INSTALL_NAME_DIR ON)
set(CMAKE_INSTALL_NAME_TOOL false)
