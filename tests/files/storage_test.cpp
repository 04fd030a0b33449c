// Models go from any source to any sink, with their weights.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <stdexcept>
#include <string>

#include "base/refusal.h"
#include "cleave/lower.h"
#include "onnx/document.h"
#include "onnx/file_sink.h"
#include "onnx/memory_storage.h"
#include "onnx/wire.h"

namespace cleave::onnx {
namespace {

namespace fs = std::filesystem;

std::string field(uint32_t number, const std::string& content) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_bytes(number, content);
  return encoded;
}

std::string field(uint32_t number, size_t value) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_uint64(number, value);
  return encoded;
}

/// An initializer of bytes, without its contents.
std::string head(const std::string& name, size_t size) {
  return field(1, size) + field(2, 2) + field(8, name);
}

std::string embedded(const std::string& name, const std::string& contents) {
  return field(5, head(name, contents.size()) + field(9, contents));
}

std::string external(const std::string& name, size_t size, const std::string& location,
                     size_t offset = 0) {
  return field(5, head(name, size) + field(13, field(1, "location") + field(2, location)) +
                      field(13, field(1, "offset") + field(2, std::to_string(offset))) +
                      field(14, 1));
}

std::string model_with(const std::string& initializers) {
  return field(1, 10) + field(7, field(2, "main") + initializers) + field(8, field(2, 18));
}

std::string pattern(size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(1 + i % 251);
  return bytes;
}

std::string contents_of(const Document& document, size_t initializer) {
  return document.read_external(
      *document.model().graph->initializers.at(initializer).value->initializer);
}

std::string refusal_of(const auto& work) {
  const Status status = catch_refusal<Status>({}, [&] {
    work();
    return Status();
  });
  return status ? "none" : status.error().code;
}

TEST(Storage, AResultOutlivesItsBytes) {
  const std::string model = model_with(embedded("a", pattern(10000)));
  std::string buffer = model;
  const Result<Lowered> lowered = lower_bytes(buffer);
  ASSERT_TRUE(lowered);
  buffer.assign(buffer.size(), 'x');
  EXPECT_EQ(lowered->serialize(), model);
}

TEST(Storage, WeightsGoFromMemoryToMemory) {
  const std::string model = model_with(external("a", 3, "one", 2) + external("b", 5, "two"));
  const Result<Lowered> lowered =
      lower_source(MemorySource(model, {{"one", "..abc.."}, {"two", "defgh"}}));
  ASSERT_TRUE(lowered);
  MemorySink sink("packed");
  lowered->document().save(sink);
  EXPECT_EQ(sink.weights(), "abc" + std::string(61, '\0') + "defgh");

  const Document saved(MemorySource(sink.model(), {{"packed", sink.weights()}}));
  EXPECT_EQ(contents_of(saved, 0), "abc");
  EXPECT_EQ(contents_of(saved, 1), "defgh");
}

TEST(Storage, WeightsInMemoryMustBeThere) {
  const std::string model = model_with(external("a", 3, "one"));
  const auto save = [](MemorySource source) {
    MemorySink sink("packed");
    return refusal_of([&] { Document(std::move(source)).save(sink); });
  };
  EXPECT_EQ(save(MemorySource(model, {{"other", "abc"}})), "external.missing");
  EXPECT_EQ(save(MemorySource(model, {{"one", "ab"}})), "external.too-short");
  EXPECT_EQ(save(MemorySource(model)), "model.no-folder");
}

/// Gives its model only by ranges, as a download would, and counts them.
class RemoteSource final : public Source {
 public:
  struct Remote final : Blob {
    size_t size() const override { return bytes.size(); }
    void read(size_t offset, size_t length, const Write& write) const override {
      fetched += length;
      write(std::string_view(bytes).substr(offset, length));
    }

    std::string bytes;
    mutable size_t fetched = 0;
  };

  explicit RemoteSource(std::shared_ptr<Remote> model) : model_(std::move(model)) {}
  std::shared_ptr<const Blob> open_model() override { return model_; }
  std::shared_ptr<const Blob> open_weights(const std::string&, const std::string&) override {
    return nullptr;
  }

 private:
  std::shared_ptr<Remote> model_;
};

TEST(Storage, LargeWeightsAreFetchedOnlyToBeSaved) {
  // The sizes move each following header across the end of a page.
  for (size_t size = 4000; size < 8300; size += size % 4096 < 4040 ? 37 : 1) {
    const auto remote = std::make_shared<RemoteSource::Remote>();
    remote->bytes = model_with(embedded("a", pattern(size)) + embedded("b", pattern(100'000)) +
                               embedded("c", pattern(size)) + embedded("d", "small"));
    Document document((RemoteSource(remote)));
    ASSERT_LT(remote->fetched, 50'000) << size;
    ASSERT_TRUE(document.serialize() == remote->bytes) << size;
    document.mark_changed();
    ASSERT_TRUE(document.serialize() == remote->bytes) << size;
  }
}

class Files : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_ / "out"); }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  const fs::path folder_ =
      fs::path(testing::TempDir()) / ("cleave-" + std::to_string(std::random_device()()));
};

TEST_F(Files, WeightsGoFromMemoryToFilesAndBack) {
  const std::string model = model_with(external("a", 3, "one"));
  FileSink files(folder_ / "model.onnx");
  Document(MemorySource(model, {{"one", "abc"}})).save(files);
  MemorySink memory("packed");
  Document(folder_ / "model.onnx").save(memory);
  EXPECT_EQ(memory.weights(), "abc");
}

TEST_F(Files, AChangeDuringASaveLeavesNothing) {
  const std::string weights = pattern(10 << 20);
  for (const std::string& changed : {std::string(weights.size(), 'x'), std::string("short")}) {
    write("w.bin", weights);
    const Result<Lowered> lowered =
        lower_file(write("model.onnx", model_with(external("w", weights.size(), "w.bin"))));
    ASSERT_TRUE(lowered);
    const Status saved = lowered->save(folder_ / "out/model.onnx",
                                       [&](int64_t, int64_t) { write("w.bin", changed); });
    ASSERT_FALSE(saved);
    EXPECT_EQ(saved.error().code, "file.changed");
    EXPECT_TRUE(fs::is_empty(folder_ / "out"));
  }
}

TEST_F(Files, WeightsThatHaveChangedAreNeitherSharedNorCopied) {
  write("w.bin", "abc");
  const Result<Lowered> lowered =
      lower_file(write("model.onnx", model_with(external("w", 3, "w.bin"))));
  ASSERT_TRUE(lowered);
  write("w.bin", "xyz");
  for (const char* name : {"lowered.onnx", "out/lowered.onnx"}) {
    const Status saved = lowered->save(folder_ / name);
    ASSERT_FALSE(saved);
    EXPECT_EQ(saved.error().code, "file.changed");
    EXPECT_FALSE(fs::exists(folder_ / name));
  }
}

TEST_F(Files, AThrowFromProgressLeavesNothing) {
  const Result<Lowered> lowered =
      lower_file(write("model.onnx", model_with(embedded("w", pattern(10 << 20)))));
  ASSERT_TRUE(lowered);
  const auto stop = [](int64_t, int64_t) { throw std::runtime_error("stop"); };
  EXPECT_THROW((void)lowered->save(folder_ / "out/model.onnx", stop), std::runtime_error);
  EXPECT_TRUE(fs::is_empty(folder_ / "out"));
}

TEST(Message, KeepsTheOrderOfFieldsWhereverTheyLie) {
  const std::string early = field(2, "a");
  const std::string late = field(2, "b");
  const std::string memory = late + early;
  const std::string_view view = memory;
  Message message({view.substr(late.size()), view.substr(0, late.size())});
  message.add_text(1, "first");
  std::string written;
  for (const std::string_view chunk : message.chunks()) written += chunk;
  EXPECT_EQ(written, field(1, "first") + early + late);
}

}  // namespace
}  // namespace cleave::onnx
