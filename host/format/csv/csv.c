#include "host/format/csv/csv.h"

#include "host/format/csv/writer.h"

static Writer *open_csv_writer(Sink *sink, const WriteOptions *options, Error *error) {
    CsvOutputDialect dialect = {.delimiter = ',', .header = true};
    return csv_open_writer(sink, options, dialect, error);
}

static Writer *open_tsv_writer(Sink *sink, const WriteOptions *options, Error *error) {
    CsvOutputDialect dialect = {.delimiter = '\t', .header = true};
    return csv_open_writer(sink, options, dialect, error);
}

const Format format_csv = {
    .name = "csv",
    .extensions = (const char *const[]){"csv", NULL},
    .open_writer = open_csv_writer,
};

const Format format_tsv = {
    .name = "tsv",
    .extensions = (const char *const[]){"tsv", "tab", NULL},
    .open_writer = open_tsv_writer,
};
