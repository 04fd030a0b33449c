#pragma once

#include <Python.h>

#include <chrono>
#include <thread>

namespace cleave::python {

/// Releases the GIL for its lifetime.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  /// While the interpreter exits, it ends a daemon thread here by unwinding its stack, which would
  /// abort the process. The thread waits for the exit instead, as it does from Python 3.14.
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_;
};

template <typename Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace cleave::python
