#include "verify/npz.h"

#include <fmt/format.h>
#include <minizip/unzip.h>

#include <array>
#include <cstdint>
#include <limits>
#include <memory>

#include "arrays/npy.h"

namespace cleave::verification {
namespace {

std::optional<std::string> member_name(unzFile archive) {
  // Some minizips take a buffer's size in 16 bits, as a zip archive gives a name's.
  std::string name(std::numeric_limits<uint16_t>::max(), '\0');
  unz_file_info64 facts{};
  if (unzGetCurrentFileInfo64(archive, &facts, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
      UNZ_OK) {
    return std::nullopt;
  }
  return name.substr(0, facts.size_filename);
}

std::optional<std::string> read_member(unzFile archive) {
  if (unzOpenCurrentFile(archive) != UNZ_OK) return std::nullopt;
  std::string contents;
  std::array<char, 1 << 16> block{};
  int count = 0;
  while ((count = unzReadCurrentFile(archive, block.data(), block.size())) > 0) {
    contents.append(block.data(), static_cast<size_t>(count));
  }
  const bool passes_checksum = unzCloseCurrentFile(archive) == UNZ_OK;
  return count == 0 && passes_checksum ? std::optional(std::move(contents)) : std::nullopt;
}

}  // namespace

Values read_npz(const std::filesystem::path& path) {
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.string().c_str()),
                                                           unzClose);
  if (!archive)
    refuse_numpy_file("the inputs are not an .npz file", "that is a zip archive of named arrays");
  Values values;
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    std::optional<std::string> name = status == UNZ_OK ? member_name(archive.get()) : std::nullopt;
    if (!name) refuse_numpy_file("the list of arrays cannot be read", "the file is damaged");
    if (name->ends_with(".npy")) name->resize(name->size() - 4);
    const std::optional<std::string> contents = read_member(archive.get());
    if (!contents)
      refuse_numpy_file(fmt::format("'{}' cannot be unpacked", *name), "the file is damaged");
    values[*name] = Datum::of(decode_npy(*name, *contents));
  }
  return values;
}

}  // namespace cleave::verification
