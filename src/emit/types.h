// Declarations for the values that the rewriter makes.
#pragma once

#include "emit/workspace.h"

namespace cleave::emit {

/// A tensor type with what the facts hold. Input dimensions are given their names if asked.
StoredType type_from_facts(Inference& facts, const Value* value, bool with_names);
/// Whether the facts prove the rank and each number that the port declares.
bool is_proved(Inference& facts, const Port& port);
/// `original` may be null.
const Declaration* add_declaration(Model& model, StoredType type, const Declaration* original);

}  // namespace cleave::emit
