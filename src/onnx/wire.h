// The protobuf wire format, read and written without copying long byte ranges.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <protozero/pbf_reader.hpp>

#include "graph/model.h"

namespace cleave::onnx {

using namespace ir;

/// The current field of a message. Damage, or asking for the wrong kind of content, throws a
/// protozero::exception.
class FieldReader {
 public:
  explicit FieldReader(std::string_view message)
      : reader_(message.data(), message.size()), end_(message.data() + message.size()) {}

  bool next();
  uint32_t number() const { return number_; }
  size_t size() const { return whole_.size(); }
  std::string_view whole() const { return whole_; }
  int64_t integer() const;
  std::string_view bytes() const;
  /// The bytes of one fixed-width number, or of a packed list of them.
  std::string_view fixed_width_bytes() const;
  /// Appends one varint, or a packed list of them.
  void append_integers(std::vector<int64_t>& integers) const;
  /// How many varints there are. Requires reading them all.
  size_t count_integers() const;
  void keep_in(OpaqueFields& fields) const;

 private:
  const char* position() const { return end_ - reader_.length(); }

  protozero::pbf_reader reader_;
  const char* end_;
  uint32_t number_ = 0;
  protozero::pbf_wire_type type_ = protozero::pbf_wire_type::unknown;
  uint64_t varint_ = 0;
  std::string_view payload_;
  std::string_view whole_;
};

/// A message under construction. Some engines recognise a model only if its fields are in their
/// numbers' order, so add them in that order.
class Message {
 public:
  Message() = default;
  /// These fields fall into place among the added ones, and those of one number keep their order.
  /// They are borrowed, and only their headers are read.
  explicit Message(const OpaqueFields& kept);
  /// Borrows a whole message, in whatever order it is.
  static Message verbatim(std::string_view encoded);

  void add_integer(uint32_t field, int64_t value);
  void add_real(uint32_t field, float value);
  /// Copies the text.
  void add_text(uint32_t field, std::string_view text);
  void add_message(uint32_t field, const Message& message);

  size_t size() const { return owned_.size() + borrowed_size_; }
  /// The encoding, in order. The views last until the message changes.
  std::vector<std::string_view> chunks() const;

 private:
  struct Borrowed {
    size_t position;  // In `owned_`.
    std::string_view bytes;
  };

  /// Adjacent fields of one number.
  struct Kept {
    uint32_t number;
    size_t order;  // As they were given.
    std::string_view bytes;
  };

  void borrow(std::string_view bytes);
  void place_kept_up_to(uint32_t field);
  void add_header(uint32_t field, protozero::pbf_wire_type type, uint64_t value);

  std::string owned_;
  std::vector<Borrowed> borrowed_;
  std::vector<Kept> kept_;    // Those that are not placed yet; the next is last.
  size_t borrowed_size_ = 0;  // Of both.
};

}  // namespace cleave::onnx
