// The start and the end of the kernel's life in a process.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include "cleave/kernel.h"

namespace {

int fork_handlers = 0;

}  // namespace

// Takes the place of the C library's. Nothing here forks.
extern "C" int pthread_atfork(void (*)(), void (*)(), void (*)()) noexcept {
  ++fork_handlers;
  return 0;
}

namespace cleave {
namespace {

// Otherwise a child would hang, if it was forked while another thread made the first call.
TEST(Loading, TheKernelIsReadyForAForkBeforeItsFirstUse) {
  const int at_load = fork_handlers;
  EXPECT_GT(at_load, 0);
  shared_pool();
  release_cached_memory();
  EXPECT_EQ(fork_handlers, at_load);
}

TEST(Loading, TheWorkersCodeOutlastsDlclose) {
  void* const library = dlopen(C_LIBRARY, RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  ASSERT_EQ(dlclose(library), 0);
  EXPECT_NE(dlopen(C_LIBRARY, RTLD_NOW | RTLD_NOLOAD), nullptr);
}

}  // namespace
}  // namespace cleave
