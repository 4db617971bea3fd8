#include "host/format/foreign.h"

typedef struct Foreign {
    const char *magic; // `?` is any byte
    const char *name;
    const char *remedy;
} Foreign;

#define EXPORT "export it as CSV or Parquet"

static const Foreign foreign_formats[] = {
    {"PK\3\4", "a zip archive or an Excel workbook", "unzip it, or save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "an old Excel workbook", "save the sheet as CSV"},
    {"BZh?1AY&", "bzip2 data", "pipe it through bzcat"},
    {"\3757zXZ", "xz data", "pipe it through xzcat"},
    {"\4\x22\x4D\x18", "LZ4 data", "pipe it through lz4cat"},
    {"SQLite f", "an SQLite database", EXPORT},
    {"Obj\1", "Avro data", EXPORT},
    {"\x89HDF", "HDF5 data", EXPORT},
};

static bool has_magic(Text start, const char *magic) {
    for (size_t i = 0; magic[i]; i++)
        TRY(i < start.size && (magic[i] == '?' || magic[i] == start.data[i]));
    return true;
}

bool refuse_foreign_format(Text start, Error *error) {
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++)
        if (has_magic(start, foreign_formats[i].magic))
            return FAIL(error, "it is %s, which bitfilter does not read; %s",
                        foreign_formats[i].name, foreign_formats[i].remedy);
    return true;
}
