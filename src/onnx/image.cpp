#include "onnx/image.h"

#include <algorithm>
#include <utility>

#include "onnx/outline.h"
#include "onnx/tensors.h"
#include "onnx/wire.h"

namespace cleave::onnx {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kLongestHeader = 20;  // Two varints.
constexpr size_t kMostReadAhead = size_t{256} << 10;

const char* start_of(std::string_view view) { return view.data(); }
const char* end_of(std::string_view view) { return view.data() + view.size(); }

/// Copies a blob into memory from front to back, skipping the weights.
class Loader {
 public:
  Loader(const Blob& blob, std::span<char> memory, const ReadOptions& options)
      : blob_(blob), memory_(memory), options_(options) {}

  void load(std::string_view message, Part part, int depth) {
    if (message.size() <= kLongestUnskipped || depth > kMaxDepth) return load_to(end_of(message));
    try {
      load_header(start_of(message));
      for (FieldReader field(message); field.next(); load_header(end_of(field.whole()))) {
        const std::optional<Part> inner = part_in(part, field.number());
        if (inner) {
          load(field.bytes(), *inner, depth + 1);
        } else if (part == Part::kTensor && is_skipped(field)) {
          skip(field.bytes());
        }
      }
    } catch (const protozero::exception&) {
      return;  // The reader stops at the same place, and explains.
    }
  }

  /// Reads further ahead the longer it has gone without a skip.
  void load_to(const char* place) {
    const size_t needed = offset_of(place);
    if (needed <= loaded_) return;
    const size_t ahead = std::min(loaded_ - last_skip_, kMostReadAhead);
    const size_t end = std::min((needed + ahead + kPage - 1) / kPage * kPage, memory_.size());
    blob_.read(loaded_, end - loaded_, [&](std::string_view block) {
      std::ranges::copy(block, memory_.data() + loaded_);
      loaded_ += block.size();
      if (options_.heartbeat) options_.heartbeat();
    });
  }

  std::vector<std::string_view> holes;

 private:
  size_t offset_of(const char* place) const { return static_cast<size_t>(place - memory_.data()); }

  void load_header(const char* start) {
    load_to(start + std::min(kLongestHeader, memory_.size() - offset_of(start)));
  }

  void skip(std::string_view contents) {
    last_skip_ = offset_of(end_of(contents));
    if (last_skip_ <= loaded_) return;
    holes.push_back(contents);
    loaded_ = last_skip_;
  }

  const Blob& blob_;
  std::span<char> memory_;
  const ReadOptions& options_;
  size_t loaded_ = 0;
  size_t last_skip_ = 0;
};

}  // namespace

Image::Image(std::shared_ptr<const Blob> blob, const ReadOptions& options)
    : blob_(std::move(blob)) {
  if (const std::optional<std::string_view> whole = blob_->in_memory()) {
    bytes_ = *whole;
    return;
  }
  const std::span<char> memory = memory_.emplace(size_in_memory(blob_->size())).bytes();
  bytes_ = {memory.data(), memory.size()};
  Loader loader(*blob_, memory, options);
  if (bytes_.size() <= options.held_bytes) {
    loader.load_to(end_of(bytes_));
  } else {
    loader.load(bytes_, Part::kModel, 0);
  }
  holes_ = std::move(loader.holes);
}

void Image::read(std::string_view view, const Write& write) const {
  constexpr std::less<> kBefore;  // Unlike `<`, it orders pointers into different blocks.
  const char* at = view.data();
  const char* end = end_of(view);
  for (auto hole = std::ranges::upper_bound(holes_, at, kBefore, end_of);
       hole != holes_.end() && kBefore(hole->data(), end); ++hole) {
    const char* start = start_of(*hole);
    if (at < start) write({std::exchange(at, start), start});
    const char* stop = std::min(end, end_of(*hole));
    blob_->read(static_cast<size_t>(at - bytes_.data()), static_cast<size_t>(stop - at), write);
    at = stop;
  }
  if (at != end) write({at, end});
}

}  // namespace cleave::onnx
