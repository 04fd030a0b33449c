#pragma once

#include <nanobind/nanobind.h>

#include <chrono>

namespace cleave::python {

/// A callback that lets Ctrl-C stop work which runs without the GIL: now and then it runs Python's
/// signal handlers, and throws what they raise. Make it with the GIL held, on the working thread.
class Interrupts {
 public:
  Interrupts() {
    const auto threading = nanobind::module_::import_("threading");
    gets_signals_ = threading.attr("current_thread")().is(threading.attr("main_thread")());
  }

  void operator()(auto... /*progress*/) {
    if (!gets_signals_ || Clock::now() < next_check_) return;
    const nanobind::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    next_check_ = Clock::now() + kInterval;
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Taking the GIL from a busy thread costs 5 ms.
  static constexpr std::chrono::milliseconds kInterval{50};

  bool gets_signals_;
  Clock::time_point next_check_ = Clock::now() + kInterval;
};

}  // namespace cleave::python
