#include "host/format/csv/evidence.h"

#include "host/format/text/hints.h"

// For a field that field_value takes for NULL, whose trimmed content is `value`.
static void add_null(TypeEvidence *evidence, const Rows *rows, uint32_t row, size_t column,
                     Text value, const Dialect *dialect) {
    CsvRecord record = rows_record(rows, row);
    if (is_null_word(dialect->options, value)) {
        evidence->signs.seen |= SEEN_NULL_WORD;
    } else if (field_content(dialect->syntax, record_field(&record, column)).was_quoted) {
        // The `""` that is all a row holds is how a row of NULLs is written.
        if (record_line(&record).size != strlen("\"\"") + record.width - 1)
            evidence->signs.seen |= SEEN_QUOTED_NULL;
    } else if (value.size) {
        evidence_add_null_word(evidence, value);
    }
}

void evidence_gather(TypeEvidence *evidence, const Rows *rows, size_t column,
                     const Dialect *dialect) {
    const ValueSyntax syntax = value_syntax(dialect);
    for (uint32_t row = 0; row < rows->count && !evidence_shows_text(evidence); row++) {
        Text value;
        if (dialect->options->shows_types)
            evidence->forms |= form_of(rows_field(rows, row, column));
        if (field_value(dialect, rows_field(rows, row, column), &value))
            evidence_add_at(evidence, syntax, value, &rows->passage,
                            rows->passage.text.data + rows->starts[row]);
        else if (!evidence_has_values(evidence))
            add_null(evidence, rows, row, column, value, dialect);
    }
}

void column_sample(TextColumn *column, const Rows *rows, size_t position, const Dialect *dialect) {
    ValueSample sample = {0};
    for (uint32_t row = 0; row < rows->count; row++) {
        Text value;
        if (field_value(dialect, rows_field(rows, row, position), &value) &&
            !column_sample_add(column, &sample, value_syntax(dialect), value))
            break;
    }
    column_sample_end(column, sample);
}

bool rows_check_doubt(const TextColumn *column, const Rows *rows, size_t position,
                      const Dialect *dialect, Error *error) {
    TextColumn later = *column;
    for (uint32_t row = 0; row < rows->count; row++) {
        Text value;
        TRY(!field_value(dialect, rows_field(rows, row, position), &value) ||
            column_check_doubt(column, &later, value_syntax(dialect), &rows->passage, value,
                               error));
    }
    return true;
}
