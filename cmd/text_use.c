// Text that only passes through comes out the same under either reading of its doubtful lines, so
// its reader need not ask which is meant.
#include "cmd/command_line.h"

static bool is_delimited(const Format *format) {
    return format == format_named("csv") || format == format_named("tsv");
}

static const Format *format_by_name(const char *path) {
    Codec codec;
    return path ? format_of_path(path, &codec) : NULL;
}

static bool writes_only_text(const Query *query) {
    const Format *result = query->to ? query->to : format_by_name(query->output);
    const Format *rest = format_by_name(query->rest);
    return query->action == ACTION_QUERY && !query_has_summary(query) && !query->quiet &&
           !query->partition_by.count && (!result || is_delimited(result)) &&
           (!rest || is_delimited(rest));
}

TextUse text_use_of(const Query *query) {
    if (query->in_place)
        return TEXT_REWRITTEN;
    if (query->action == ACTION_SCHEMA)
        return TEXT_FILTERED;
    if (!writes_only_text(query) || query->row_number || query->masks.count ||
        query->sample.given || query->sort.count)
        return TEXT_COMPUTED;
    const Format *tsv = format_named("tsv");
    bool keeps_form =
        !query->to && !query->spreadsheet && !query->no_output_header &&
        (!format_by_name(query->output) ||
         (format_by_name(query->output) == tsv) ==
             (query->read.format == tsv ||
              (!query->read.format && format_by_name(query->inputs.items[0]) == tsv)));
    bool keeps_all = !query->predicates.count && !query->step_count && !query->select.count &&
                     !query_changes_columns(query) && !query->invert && !query_thins_rows(query);
    return keeps_form && keeps_all && query->inputs.count == 1 ? TEXT_COPIED : TEXT_FILTERED;
}
