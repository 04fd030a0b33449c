#pragma once

#include <string>
#include <string_view>

#include "cleave/array.h"

namespace cleave {

/// The array in the bytes of a file from numpy.save, which messages call `name`. NumPy saves the
/// types of ml_dtypes as bare bytes, and those come with no element type. Failures throw a Refusal.
Array decode_npy(const std::string& name, std::string_view file);

[[noreturn]] void refuse_numpy_file(std::string what, std::string why);

}  // namespace cleave
