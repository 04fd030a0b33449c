#include "onnx/wire.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>
#include <utility>

namespace cleave::onnx {
namespace {

using WireType = protozero::pbf_wire_type;

void expect(bool holds) {
  if (!holds) throw protozero::unknown_pbf_wire_type_exception();
}

/// Extends the view, if `next` starts where it ends.
bool join(std::string_view& view, std::string_view next) {
  if (view.data() + view.size() != next.data()) return false;
  view = {view.data(), view.size() + next.size()};
  return true;
}

}  // namespace

bool FieldReader::next() {
  const char* start = position();
  if (start == end_) return false;
  // protozero 1.5 only asserts that the number is one that protobuf allows.
  const char* key = start;
  const uint32_t number = static_cast<uint32_t>(protozero::decode_varint(&key, end_)) >> 3U;
  expect(number > 0 && (number < 19000 || number > 19999));
  reader_.next();
  number_ = reader_.tag();
  type_ = reader_.wire_type();
  if (type_ == WireType::varint) {
    varint_ = reader_.get_uint64();
  } else if (type_ == WireType::length_delimited) {
    const protozero::data_view view = reader_.get_view();
    payload_ = {view.data(), view.size()};
  } else {
    const char* payload = position();
    reader_.skip();
    payload_ = {payload, position()};
  }
  whole_ = {start, position()};
  return true;
}

int64_t FieldReader::integer() const {
  expect(type_ == WireType::varint);
  return static_cast<int64_t>(varint_);
}

std::string_view FieldReader::bytes() const {
  expect(type_ == WireType::length_delimited);
  return payload_;
}

std::string_view FieldReader::fixed_width_bytes() const {
  expect(type_ != WireType::varint);
  return payload_;
}

void FieldReader::append_integers(std::vector<int64_t>& integers) const {
  if (type_ == WireType::varint) return integers.push_back(integer());
  const char* at = bytes().data();
  const char* end = at + payload_.size();
  while (at != end) integers.push_back(static_cast<int64_t>(protozero::decode_varint(&at, end)));
}

size_t FieldReader::count_integers() const {
  if (type_ == WireType::varint) return 1;
  return std::ranges::count_if(bytes(), [](char byte) { return (byte & 0x80) == 0; });
}

void FieldReader::keep_in(OpaqueFields& fields) const {
  if (fields.empty() || !join(fields.back(), whole_)) fields.push_back(whole_);
}

Message::Message(const OpaqueFields& kept) {
  for (const std::string_view fields : kept) {
    borrowed_size_ += fields.size();
    for (FieldReader field(fields); field.next();) {
      const bool is_repeated = !kept_.empty() && kept_.back().number == field.number();
      if (is_repeated && join(kept_.back().bytes, field.whole())) continue;
      kept_.push_back({field.number(), kept_.size(), field.whole()});
    }
  }
  std::ranges::sort(kept_, std::greater(),
                    [](const Kept& run) { return std::pair(run.number, run.order); });
}

Message Message::verbatim(std::string_view encoded) {
  Message message;
  message.borrow(encoded);
  message.borrowed_size_ = encoded.size();
  return message;
}

void Message::borrow(std::string_view bytes) {
  const bool follows_borrowed = !borrowed_.empty() && borrowed_.back().position == owned_.size();
  if (follows_borrowed && join(borrowed_.back().bytes, bytes)) return;
  borrowed_.push_back({owned_.size(), bytes});
}

void Message::place_kept_up_to(uint32_t field) {
  for (; !kept_.empty() && kept_.back().number <= field; kept_.pop_back()) {
    borrow(kept_.back().bytes);
  }
}

void Message::add_header(uint32_t field, WireType type, uint64_t value) {
  place_kept_up_to(field);
  protozero::write_varint(std::back_inserter(owned_), field << 3U | static_cast<uint32_t>(type));
  protozero::write_varint(std::back_inserter(owned_), value);
}

void Message::add_integer(uint32_t field, int64_t value) {
  add_header(field, WireType::varint, static_cast<uint64_t>(value));
}

void Message::add_real(uint32_t field, float value) {
  place_kept_up_to(field);
  protozero::pbf_writer(owned_).add_float(field, value);
}

void Message::add_text(uint32_t field, std::string_view text) {
  add_header(field, WireType::length_delimited, text.size());
  owned_ += text;
}

void Message::add_message(uint32_t field, const Message& message) {
  add_header(field, WireType::length_delimited, message.size());
  for (const Borrowed& range : message.borrowed_) {
    borrowed_.push_back({owned_.size() + range.position, range.bytes});
  }
  borrowed_size_ += message.borrowed_size_;
  owned_ += message.owned_;
  for (auto kept = message.kept_.rbegin(); kept != message.kept_.rend(); ++kept) {
    borrow(kept->bytes);
  }
}

std::vector<std::string_view> Message::chunks() const {
  const std::string_view owned = owned_;
  std::vector<std::string_view> chunks;
  size_t position = 0;
  for (const Borrowed& range : borrowed_) {
    chunks.push_back(owned.substr(position, range.position - position));
    chunks.push_back(range.bytes);
    position = range.position;
  }
  chunks.push_back(owned.substr(position));
  for (auto kept = kept_.rbegin(); kept != kept_.rend(); ++kept) chunks.push_back(kept->bytes);
  return chunks;
}

}  // namespace cleave::onnx
