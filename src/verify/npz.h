#pragma once

#include <filesystem>

#include "verify/values.h"

namespace cleave::verification {

/// The arrays of a file from numpy.savez or savez_compressed. NumPy saves the types of ml_dtypes
/// as bare bytes, and those come with no element type. Failures throw a Refusal.
Values read_npz(const std::filesystem::path& path);
/// The same for a file from numpy.save.
Array read_npy(const std::filesystem::path& path);

}  // namespace cleave::verification
