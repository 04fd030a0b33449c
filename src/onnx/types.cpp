#include "onnx/types.h"

#include "onnx/schema.h"

namespace cleave::onnx {
namespace {

std::vector<StoredDim> read_shape(std::string_view encoded) {
  std::vector<StoredDim> shape;
  for (FieldReader entry(encoded); entry.next();) {
    if (entry.number() != kContentField) continue;
    StoredDim& dim = shape.emplace_back();
    for (FieldReader field(entry.bytes()); field.next();) {
      if (field.number() == dim_field::kValue) {
        dim.value = field.integer();
      } else if (field.number() == dim_field::kName) {
        dim.name = field.bytes();
      } else {
        field.keep_in(dim.opaque);
      }
    }
  }
  return shape;
}

std::string_view content_of(std::string_view wrapper) {
  for (FieldReader field(wrapper); field.next();) {
    if (field.number() == kContentField) return field.bytes();
  }
  return {};
}

void read_into(StoredType& type, std::string_view encoded) {
  for (FieldReader field(encoded); field.next();) {
    const uint32_t number = field.number();
    if (number == type_field::kTensor) {
      type.content = StoredType::Content::kTensor;
      for (FieldReader part(field.bytes()); part.next();) {
        if (part.number() == tensor_type_field::kElement) {
          type.element = static_cast<ElementType>(part.integer());
        } else if (part.number() == tensor_type_field::kShape) {
          type.shape = read_shape(part.bytes());
        }
      }
    } else if (number == type_field::kOptional && !type.is_optional && !type.is_sequence) {
      type.is_optional = true;
      read_into(type, content_of(field.bytes()));
    } else if (number == type_field::kSequence && !type.is_sequence) {
      type.is_sequence = true;
      read_into(type, content_of(field.bytes()));
    } else if (number != type_field::kDenotation) {
      type.content = StoredType::Content::kOther;
    }
  }
}

}  // namespace

StoredType read_type(std::string_view encoded) {
  StoredType type;
  read_into(type, encoded);
  return type;
}

Message write_tensor_type(const StoredType& type) {
  Message tensor;
  tensor.add_integer(tensor_type_field::kElement, static_cast<int64_t>(type.element));
  if (type.shape) {
    Message shape;
    for (const StoredDim& dim : *type.shape) {
      Message entry(dim.opaque);
      if (dim.value) entry.add_integer(dim_field::kValue, *dim.value);
      if (!dim.name.empty()) entry.add_text(dim_field::kName, dim.name);
      shape.add_message(kContentField, entry);
    }
    tensor.add_message(tensor_type_field::kShape, shape);
  }
  Message message;
  message.add_message(type_field::kTensor, tensor);
  return message;
}

}  // namespace cleave::onnx
