// Where a Document comes from and goes to. Failures throw a Refusal.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace cleave::onnx {

constexpr size_t kLargestProtobuf = size_t{1} << 31;

/// Throws std::bad_alloc for more than the address space holds, as in WebAssembly.
inline size_t size_in_memory(uint64_t size) {
  if (size > PTRDIFF_MAX) throw std::bad_alloc();
  return static_cast<size_t>(size);
}

/// Takes bytes, a block at a time.
using Write = std::function<void(std::string_view)>;

/// The bytes of a model or of a weights file, as they were when they were opened.
class Blob {
 public:
  virtual ~Blob() = default;

  virtual uint64_t size() const = 0;
  /// Refuses if those bytes can no longer be had. The range is within `size`.
  virtual void read(uint64_t offset, uint64_t length, const Write& write) const = 0;
  /// All the bytes, if they are in memory anyway.
  virtual std::optional<std::string_view> in_memory() const { return std::nullopt; }

  struct File {
    std::filesystem::path path;  ///< Absolute.
    std::filesystem::perms permissions;
  };
  /// The file that the bytes are from, if any.
  virtual const File* file() const { return nullptr; }
};

struct ReadOptions {
  /// If a model and its weights have up to this many bytes together, all is read at once.
  size_t held_bytes = 0;
  std::function<void()> heartbeat{};  ///< Called for each block that is.
};

using BlobsByLocation = std::map<std::string, std::shared_ptr<const Blob>>;

class Source {
 public:
  virtual ~Source() = default;

  virtual std::shared_ptr<const Blob> open_model() = 0;
  /// What the model calls `location`, or null if the source is the model alone. `tensor` is
  /// for messages.
  virtual std::shared_ptr<const Blob> open_weights(const std::string& location,
                                                   const std::string& tensor) = 0;
};

/// Bytes that are made as they are written. They can be streamed more than once.
struct Content {
  uint64_t size = 0;
  std::function<void(const Write&)> stream;
  std::function<void()> while_waiting{};  ///< For a sink to call while its reader has stalled.

  std::string joined() const {
    std::string bytes;
    bytes.reserve(size_in_memory(size));
    stream([&](std::string_view block) { bytes += block; });
    return bytes;
  }
};

/// Takes one model. The destination is not to be used unless `put_model` succeeds.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Called first, with what the model was read from. Says whether a model at the destination
  /// finds those weights by their present locations.
  virtual bool open(const Blob& model, const BlobsByLocation& weights) = 0;
  /// Called if it does not and needs some. Gives the location for the model to use.
  virtual std::string put_weights(const Content& weights) = 0;
  virtual void put_model(const Content& model) = 0;
};

}  // namespace cleave::onnx
