// The types that the lowered model declares. Exports store wrong ranks and traced sizes, and
// runtimes fold Shape nodes by them, so near our work a declaration keeps only what is proved.
#pragma once

#include "lower/builder.h"
#include "lower/reach.h"

namespace cleave::lower {

/// A tensor type with what the facts hold. Input dimensions are given their names if asked.
StoredType type_from_facts(Inference& facts, const Value* value, bool with_names);
/// `original` may be null.
const Declaration* add_declaration(Model& model, StoredType type, const Declaration* original);

/// Declares the ports that have no declaration, and corrects the others that are within reach.
void settle_declarations(Workspace& workspace, const Reach& reach);

}  // namespace cleave::lower
