// The types that the lowered model declares. Real exports store wrong ranks and traced sizes, so a
// declaration downstream of our work is checked against the facts.
#pragma once

#include "lower/builder.h"

namespace cleave::lower {

/// For a subgraph's input: the original if the value is untouched, or else only what is certain.
const Declaration* declare_input(Builder& b, const Value* value, const Declaration* original);
/// For an output: the original, corrected where the facts contradict it. It may be null.
const Declaration* declare_output(Builder& b, const Value* value, const Declaration* original);
/// For an inner value: the original, without the extents that the facts do not confirm.
const Declaration* declare_inner(Builder& b, const Value* value, const Declaration& original);

/// A tensor type with what the facts hold. Input dimensions are given their names if asked.
StoredType type_from_facts(Builder& b, const Value* value, bool with_names);
const Declaration* add_declaration(Builder& b, StoredType type, const Declaration* original);

/// Runtimes fold a Shape node by the stored shapes upstream of it. So where one is new, those keep
/// only what can be proved. To be called on the pruned graph.
void correct_measured_shapes(Builder& main);

}  // namespace cleave::lower
