// Takes the place of npz.cpp in a build without minizip.
#include "base/refusal.h"
#include "verify/npz.h"

namespace cleave::verification {

Values read_npz(const std::filesystem::path& /*path*/) {
  throw Refusal({"inputs.bad-file", "this build reads no .npz files", "it has no library for zip",
                 "give an ONNX test-data folder, or each input as a .npy file with --value"});
}

}  // namespace cleave::verification
