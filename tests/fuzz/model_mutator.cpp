// Mutates models as trees of fields. Flipping bytes mostly breaks a length or a name, and such a
// model never gets past the reader.
#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "fuzzing.h"
#include "onnx/schema.h"
#include "onnx/wire.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace cleave::fuzz {
namespace {

using namespace onnx;

/// One mutation in this many is left to libFuzzer, for damage that no tree can express.
constexpr unsigned kByteMutationPeriod = 8;

/// What a field holds. Fields of one role can stand in for each other.
enum class Role {
  kOther,
  kValueName,
  kOperator,
  kAttributeName,
  kRawData,
  // Messages.
  kModel,
  kOpset,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kSparseTensor,
  kEntry,
  kValueInfo,
  kType,
  kWrapper,
  kTensorType,
  kShape,
  kDim
};

Role role_of(Role parent, uint32_t number) {
  using enum Role;
  static const std::map<std::pair<Role, uint32_t>, Role> kRoles = {
      {{kModel, model_field::kGraph}, kGraph},
      {{kModel, model_field::kOpset}, kOpset},
      {{kModel, model_field::kFunction}, kFunction},
      {{kFunction, function_field::kName}, kOperator},
      {{kFunction, function_field::kInput}, kValueName},
      {{kFunction, function_field::kOutput}, kValueName},
      {{kFunction, function_field::kNode}, kNode},
      {{kFunction, function_field::kOpset}, kOpset},
      {{kFunction, function_field::kDefault}, kAttribute},
      {{kFunction, function_field::kValueInfo}, kValueInfo},
      {{kGraph, graph_field::kNode}, kNode},
      {{kGraph, graph_field::kInitializer}, kTensor},
      {{kGraph, graph_field::kSparseInitializer}, kSparseTensor},
      {{kGraph, graph_field::kInput}, kValueInfo},
      {{kGraph, graph_field::kOutput}, kValueInfo},
      {{kGraph, graph_field::kValueInfo}, kValueInfo},
      {{kNode, node_field::kInput}, kValueName},
      {{kNode, node_field::kOutput}, kValueName},
      {{kNode, node_field::kOp}, kOperator},
      {{kNode, node_field::kAttribute}, kAttribute},
      {{kAttribute, attribute_field::kName}, kAttributeName},
      {{kAttribute, attribute_field::kReference}, kAttributeName},
      {{kAttribute, attribute_field::kTensor}, kTensor},
      {{kAttribute, attribute_field::kSparseTensor}, kSparseTensor},
      {{kAttribute, attribute_field::kGraph}, kGraph},
      {{kAttribute, attribute_field::kType}, kType},
      {{kTensor, tensor_field::kName}, kValueName},
      {{kTensor, tensor_field::kRaw}, kRawData},
      {{kTensor, tensor_field::kExternal}, kEntry},
      {{kSparseTensor, sparse_field::kValues}, kTensor},
      {{kSparseTensor, sparse_field::kIndices}, kTensor},
      {{kValueInfo, value_info_field::kName}, kValueName},
      {{kValueInfo, value_info_field::kType}, kType},
      {{kType, type_field::kTensor}, kTensorType},
      {{kType, type_field::kSequence}, kWrapper},
      {{kType, type_field::kOptional}, kWrapper},
      {{kWrapper, kContentField}, kType},
      {{kTensorType, tensor_type_field::kShape}, kShape},
      {{kShape, kContentField}, kDim},
  };
  const auto found = kRoles.find({parent, number});
  return found == kRoles.end() ? kOther : found->second;
}

struct Field {
  uint32_t number = 0;
  Role role = Role::kModel;
  std::optional<int64_t> integer{};
  std::string bytes{};
  std::vector<Field> fields{};

  bool is_message() const { return role >= Role::kModel; }
};

/// Fixed-width numbers come back length-delimited, which is a mutation like any other.
void parse(Field& message, std::string_view encoded) {
  for (protozero::pbf_reader peek(encoded.data(), encoded.size()); peek.next(); peek.skip()) {
    Field& field =
        message.fields.emplace_back(Field{peek.tag(), role_of(message.role, peek.tag())});
    if (peek.wire_type() == protozero::pbf_wire_type::varint) field.integer = 0;
  }
  FieldReader reader(encoded);
  for (Field& field : message.fields) {
    reader.next();
    if (field.integer) {
      field.integer = reader.integer();
    } else if (field.is_message()) {
      parse(field, reader.bytes());
    } else {
      field.bytes = reader.fixed_width_bytes();
    }
  }
}

std::optional<Field> parse_model(const uint8_t* data, size_t size) {
  Field model;
  try {
    parse(model, {reinterpret_cast<const char*>(data), size});
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return model.fields.empty() ? std::nullopt : std::optional(std::move(model));
}

Message encode(const Field& message) {
  Message encoded;
  for (const Field& field : message.fields) {
    if (field.integer) {
      encoded.add_integer(field.number, *field.integer);
    } else if (field.is_message()) {
      encoded.add_message(field.number, encode(field));
    } else {
      encoded.add_text(field.number, field.bytes);
    }
  }
  return encoded;
}

/// Returns the size, or 0 if the model does not fit. Nothing is borrowed, so there is one chunk.
size_t store(const Field& model, uint8_t* data, size_t capacity) {
  const Message message = encode(model);
  if (message.size() > capacity) return 0;
  std::ranges::copy(message.chunks().front(), data);
  return message.size();
}

struct Place {
  Field* parent;
  size_t index;

  Field& field() const { return parent->fields[index]; }
  void insert(Field field) const { parent->fields.insert(position(), std::move(field)); }
  void erase() const { parent->fields.erase(position()); }
  std::vector<Field>::iterator position() const {
    return parent->fields.begin() + static_cast<ptrdiff_t>(index);
  }
};

void list_places(Field& message, std::vector<Place>& places) {
  for (size_t i = 0; i < message.fields.size(); ++i) {
    places.push_back({&message, i});
    list_places(message.fields[i], places);
  }
}

class Mutator {
 public:
  Mutator(Field& model, unsigned seed) : random_(seed) { list_places(model, places_); }

  void mutate() {
    const Place place = pick(places_);
    switch (random_() % 12) {
      case 0:
        return place.erase();
      case 1:
        return place.insert(place.field());
      case 2:
        place.field().number = pick(places_).field().number;
        return;
      case 3:
      case 4:
        return borrow(place, places_);
      case 5:
      case 6:
        return rewire();
      default:
        return change_number();
    }
  }

  void cross_with(Field& other) {
    std::vector<Place> donors;
    list_places(other, donors);
    const Role role = pick(std::vector{Role::kNode, Role::kNode, Role::kOperator, Role::kAttribute,
                                       Role::kTensor, Role::kType, Role::kGraph});
    const std::optional<Place> place = pick_with_role(places_, role);
    if (!place) return;
    if (role != Role::kNode) return borrow(*place, donors);
    if (const std::optional<Place> donor = pick_with_role(donors, role)) {
      graft(place->field(), donor->field());
    }
  }

 private:
  template <typename Items>
  std::ranges::range_value_t<Items> pick(const Items& items) {
    return items[random_() % std::size(items)];
  }

  std::optional<Place> pick_where(std::vector<Place> places, const auto& is_wanted) {
    std::erase_if(places, [&](const Place& place) { return !is_wanted(place); });
    return places.empty() ? std::nullopt : std::optional(pick(places));
  }

  std::optional<Place> pick_with_role(const std::vector<Place>& places, Role role) {
    return pick_where(places, [&](const Place& place) { return place.field().role == role; });
  }

  /// Puts the content of another field of the same role in this one, or beside it.
  void borrow(const Place& place, const std::vector<Place>& donors) {
    const std::optional<Place> donor = pick_with_role(donors, place.field().role);
    if (!donor) return;
    Field copy = donor->field();
    copy.number = place.field().number;
    if (random_() % 4 == 0) return place.insert(std::move(copy));
    place.field() = std::move(copy);
  }

  /// Gives a node another one's operator and attributes.
  static void graft(Field& node, const Field& donor) {
    const auto is_port = [](const Field& field) { return field.role == Role::kValueName; };
    std::erase_if(node.fields, std::not_fn(is_port));
    std::ranges::remove_copy_if(donor.fields, std::back_inserter(node.fields), is_port);
  }

  /// Lets a node read another value, or none. One that is named just before is likely in scope.
  void rewire() {
    std::vector<Place> names = places_;
    std::erase_if(names, [](const Place& place) { return place.field().role != Role::kValueName; });
    const std::optional<Place> input = pick_where(names, [](const Place& place) {
      return place.parent->role == Role::kNode && place.field().number == node_field::kInput;
    });
    if (!input) return;
    Field& field = input->field();
    const auto at = static_cast<size_t>(
        std::ranges::find(names, &field, [](const Place& place) { return &place.field(); }) -
        names.begin());
    const size_t back = 1 + random_() % 24;
    Field rewired = field;
    rewired.bytes = back > 22 ? "" : (back > at ? pick(names) : names[at - back]).field().bytes;
    if (random_() % 4 == 0) return input->insert(std::move(rewired));
    field = std::move(rewired);
  }

  void change_number() {
    const std::optional<Place> place = pick_where(places_, [](const Place& candidate) {
      return candidate.field().integer || candidate.field().role == Role::kRawData;
    });
    if (!place) return;
    const int64_t small = static_cast<int64_t>(random_() % 12) - 3;
    const int64_t number = random_() % 2 == 0 ? pick(kEdges) : small;
    Field& field = place->field();
    if (field.integer) {
      field.integer = number;
    } else if (!field.bytes.empty()) {
      const size_t at = random_() % field.bytes.size() / sizeof number * sizeof number;
      std::memcpy(&field.bytes[at], &number, std::min(sizeof number, field.bytes.size() - at));
    }
  }

  std::minstd_rand random_;
  std::vector<Place> places_;
};

}  // namespace
}  // namespace cleave::fuzz

using namespace cleave::fuzz;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  std::optional<Field> model =
      seed % kByteMutationPeriod == 0 ? std::nullopt : parse_model(data, size);
  if (!model) return LLVMFuzzerMutate(data, size, capacity);
  Mutator(*model, seed).mutate();
  return store(*model, data, capacity);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size,
                                            const uint8_t* other_data, size_t other_size,
                                            uint8_t* out, size_t capacity, unsigned seed) {
  std::optional<Field> model = parse_model(data, size);
  std::optional<Field> other = parse_model(other_data, other_size);
  if (!model || !other) return 0;
  Mutator(*model, seed).cross_with(*other);
  return store(*model, out, capacity);
}
// NOLINTEND(readability-identifier-naming)
