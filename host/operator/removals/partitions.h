// A partition's name is a value too, so a partition that loses all its rows is deleted.
#pragma once

#include "host/operator/removals/erased_values.h"
#include "host/operator/removals/removals.h"

// Whether the conditions erase a value of the input's path.
MUST_USE bool find_erased_folder(const Trial *trial, const Input *input, bool *found, Error *error);

// Sets `was_emptied` in the records of all the inputs.
MUST_USE bool find_emptied_files(const Plan *plan, FileRemoval *files, Error *error);

// Sets each file's `is_deleted`, or refuses a job that cannot delete safely.
MUST_USE bool choose_deleted_files(Plan *plan, Clauses clauses, Removals *removals, Error *error);

// Once those files are empty: deletes them, and the folders that this empties.
MUST_USE bool delete_partitions(const Plan *plan, const Removals *removals, Error *error);
