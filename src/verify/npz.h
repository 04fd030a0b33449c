#pragma once

#include <filesystem>

#include "verify/values.h"

namespace cleave::verification {

/// The arrays of a file from numpy.savez or savez_compressed, each as from `decode_npy`.
Values read_npz(const std::filesystem::path& path);

}  // namespace cleave::verification
