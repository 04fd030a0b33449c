#include "verify/test_data.h"

#include <fmt/format.h>

#include <algorithm>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "base/refusal.h"
#include "onnx/schema.h"
#include "onnx/tensors.h"
#include "os/input_file.h"

namespace cleave::verification {
namespace {

namespace tensor_field = onnx::tensor_field;

/// SequenceProto and OptionalProto, which share these numbers.
namespace container_field {
enum : uint32_t { kTensors = 3, kSequences = 5 };
}

[[noreturn]] void refuse(std::string why) {
  throw Refusal({"inputs.bad-file", "the file does not hold the value that the input needs",
                 std::move(why), "write it with onnx.save_tensor, or use an .npz file"});
}

Array read_array(std::string_view encoded, std::string& name) {
  Model owner;
  const StoredTensor& tensor = *onnx::read_tensor(owner, encoded);
  name = tensor.name;
  Array array{tensor.type, tensor.dims};
  std::vector<int64_t> integers;
  for (onnx::FieldReader field(encoded); field.next();) {
    const uint32_t number = field.number();
    if (number == tensor_field::kRaw || number == tensor_field::kFloats ||
        number == tensor_field::kDoubles) {
      array.bytes += field.fixed_width_bytes();
    } else if (number == tensor_field::kInt32s || number == tensor_field::kInt64s ||
               number == tensor_field::kUint64s) {
      field.append_integers(integers);
    } else if (number == tensor_field::kStrings) {
      array.strings.emplace_back(field.bytes());
    }
  }
  const size_t width = std::clamp<size_t>(byte_width(array.type), 1, sizeof(int64_t));
  for (const int64_t& integer : integers) {
    array.bytes.append(reinterpret_cast<const char*>(&integer), width);
  }
  if (array.type == ElementType::kUndefined ||
      array.bytes.size() != packed_size(array.type, array.size()) ||
      array.strings.size() != (array.type == ElementType::kString ? array.size() : 0)) {
    refuse("it is not a whole tensor");
  }
  return array;
}

Datum read_datum(std::string_view encoded, StoredType type, std::string& name) {
  if (!type.is_optional && !type.is_sequence) return Datum::of(read_array(encoded, name));
  const bool is_optional = std::exchange(type.is_optional, false);
  Datum datum{is_optional ? Datum::Kind::kAbsent : Datum::Kind::kList};
  for (onnx::FieldReader field(encoded); field.next();) {
    if (field.number() != container_field::kTensors &&
        field.number() != container_field::kSequences) {
      continue;
    }
    std::string inner_name;
    if (is_optional) return read_datum(field.bytes(), type, inner_name);
    datum.items.push_back(read_array(field.bytes(), inner_name));
  }
  return datum;
}

}  // namespace

Values read_test_data(const std::filesystem::path& folder, const std::vector<Port>& ports) {
  Values values;
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::filesystem::path path = folder / fmt::format("input_{}.pb", i);
    if (!std::filesystem::exists(path)) break;
    const std::string bytes = os::InputFile(path).read_all();
    try {
      std::string name;
      Datum datum = read_datum(bytes, ports[i].declaration->type, name);
      values[find_port(ports, name) ? name : ports[i].value->name] = std::move(datum);
    } catch (const protozero::exception&) {
      refuse(fmt::format("{} is damaged, or of another kind", path.filename().string()));
    }
  }
  return values;
}

}  // namespace cleave::verification
