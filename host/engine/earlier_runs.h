// Keeps --in-place from changing a file's columns twice. A job that cannot be repeated marks each
// file that it replaces. A later run passes over the files whose last mark is its own, and refuses
// to make a change again that another job has made.
#pragma once

#include "host/io/marks.h"
#include "host/plan/plan.h"

typedef struct FileEdit FileEdit; // in patches.h
typedef struct Removals Removals; // in removals.h

typedef struct EarlierRuns {
    InputFilter filter;
    const Query *query;
    Memory *memory;
    ReadOptions for_other_shards; // the caller sets them: enough to learn a file's schema
    uint64_t job;
    uint64_t job_now; // the same with the time, if the job asks for that
    bool has_run;     // some file has its mark
    bool *were_made;  // for each column of --drop, and then of --rename: some file has its mark
} EarlierRuns;

// For a query that changes columns in place. Its dataset is to be opened with `filter`.
MUST_USE bool earlier_runs_open(EarlierRuns *runs, const Query *query, const ReadOptions *read,
                                Arena *arena, Error *error);

// After the first pass.
MUST_USE bool earlier_runs_check(const EarlierRuns *runs, const Plan *plan,
                                 const Removals *removals, Error *error);

// Adds the job's marks to those of a file that it replaces, if a second run would need them.
void earlier_runs_mark(const EarlierRuns *runs, const Removals *removals, const FileEdit *edit,
                       FileMarks *marks);
