// A struct that is written, some of whose fields are dropped, renamed or replaced.
#pragma once

#include "host/plan/shape.h"
#include "host/scan/batch.h"
#include "host/table/nested/edit.h"

typedef struct EditedStruct {
    StructEdit edit;
    Term whole;
    Term *values; // at the place of each member that has values
} EditedStruct;

// If any of the column's fields change, makes `field` and `term` those of the edited struct.
MUST_USE bool struct_fields_bind(Plan *plan, const ColumnShape *shapes, size_t column, Field *field,
                                 Term *term, Error *error);

// As batch_evaluate, but each vector is on the host, with just its part's given rows.
MUST_USE bool struct_fields_evaluate(Batch *batch, const EditedStruct *edited, const RowSet *rows,
                                     Vector *values, Error *error);
