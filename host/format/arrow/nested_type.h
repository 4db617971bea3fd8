// Between Arrow's fields and the types of nested columns.
#pragma once

#include "host/format/arrow/meaning.h"
#include "host/table/nested/type.h"

// The type of a column that is not flat. Its rows are the payloads that load.h describes.
MUST_USE bool arrow_opaque_type(const ArrowNode *node, Arena *arena, Type *type, Error *error);

// The field for a nested column that does not keep its storage, without a name.
MUST_USE bool arrow_describe_nested(FieldRequest request, Arena *arena, ArrowNode *node,
                                    Error *error);
