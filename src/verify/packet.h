// Values as bytes, between two processes on one machine.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "cleave/engine.h"

namespace cleave::verification::packet {

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Calls `stream` on the members of a record, for a Writer and a Reader alike.
template <typename Record>
void for_members(Record& record, auto& stream) {
  using Type = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Type, Array>) {
    stream(record.type, record.shape, record.bytes, record.strings);
  } else if constexpr (std::is_same_v<Type, Datum>) {
    stream(record.kind, record.items);
  } else if constexpr (std::is_same_v<Type, Diagnostic>) {
    stream(record.code, record.what, record.why, record.how);
  } else {
    stream(record.first, record.second);
  }
}

class Writer {
 public:
  void operator()(const auto&... fields) { (put(fields), ...); }

  std::string bytes;

 private:
  template <typename T>
  void put(const T& field) {
    if constexpr (Plain<T>) {
      bytes.append(reinterpret_cast<const char*>(&field), sizeof(T));
    } else if constexpr (std::is_same_v<T, std::string>) {
      put(field.size());
      bytes += field;
    } else if constexpr (requires { field.begin(); }) {
      put(field.size());
      for (const auto& item : field) put(item);
    } else {
      for_members(field, *this);
    }
  }
};

std::string pack(const auto&... fields) {
  Writer writer;
  writer(fields...);
  return std::move(writer.bytes);
}

class Reader {
 public:
  explicit Reader(std::string bytes) : bytes_(std::move(bytes)) {}

  void operator()(auto&... fields) { ((fields = take<std::decay_t<decltype(fields)>>()), ...); }

  template <typename T>
  T take() {
    T field{};
    if constexpr (Plain<T>) {
      at_ += bytes_.copy(reinterpret_cast<char*>(&field), sizeof(T), at_);
    } else if constexpr (std::is_same_v<T, std::string>) {
      const auto size = take<size_t>();
      field = bytes_.substr(at_, size);
      at_ += size;
    } else if constexpr (std::is_same_v<T, Values>) {
      for (auto& entry : take<std::vector<std::pair<std::string, Datum>>>()) {
        field.insert(std::move(entry));
      }
    } else if constexpr (requires { field.begin(); }) {
      field.resize(take<size_t>());
      for (auto& item : field) (*this)(item);
    } else {
      for_members(field, *this);
    }
    return field;
  }

 private:
  std::string bytes_;
  size_t at_ = 0;
};

}  // namespace cleave::verification::packet
