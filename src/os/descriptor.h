#pragma once

#include <cstdint>
#include <utility>

namespace cleave::os {

/// Owns an open file: a file descriptor, or on Windows a handle.
class Descriptor {
 public:
  explicit Descriptor(intptr_t number = -1) : number_(number) {}
  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  explicit operator bool() const { return number_ != -1; }
  intptr_t number() const { return number_; }

 private:
  intptr_t number_;
};

}  // namespace cleave::os
