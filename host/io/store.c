#include "host/io/store.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "host/base/environment.h"
#include "host/io/remote/object.h"
#include "host/io/remote/s3_xml.h"

typedef struct FolderQuery {
    const char *folder; // with a slash at its end
    ListOptions options;
    Arena *arena;
    StoreEntries *entries;
} FolderQuery;

typedef struct StoreOps {
    bool (*list)(const FolderQuery *query, Error *error);
    bool (*has_file)(const char *path, bool *exists, Error *error);
} StoreOps;

static StoreEntry *add_entry(const FolderQuery *query, Text name, Error *error) {
    StoreEntries *entries = query->entries;
    const char *path =
        arena_format(query->arena, error, "%s%.*s", query->folder, (int)name.size, name.data);
    TRY(path && ARENA_GROW(query->arena, entries->items, entries->count, error));
    StoreEntry *entry = &entries->items[entries->count++];
    *entry = (StoreEntry){.path = path, .name = path + strlen(query->folder)};
    return entry;
}

// ---- This machine

static bool is_absent(void) {
    return errno == ENOENT || errno == ENOTDIR;
}

static bool add_local_entry(const FolderQuery *query, const char *name, Error *error) {
    ListOptions options = query->options;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, options.after) <= 0 ||
        !string_starts_with(name, options.start))
        return true;
    struct stat status;
    const char *path = arena_format(query->arena, error, "%s%s", query->folder, name);
    TRY(path);
    if (stat(path, &status) != 0)
        return is_absent() || FAIL_SYSTEM(error, "cannot open %s", name);
    StoreEntry *entry = add_entry(query, text_of(name), error);
    TRY(entry);
    entry->is_folder = S_ISDIR(status.st_mode);
    entry->size = entry->is_folder ? 0 : (uint64_t)status.st_size;
    return true;
}

static bool list_local(const FolderQuery *query, Error *error) {
    assert(!query->options.descends);
    DIR *folder = opendir(query->folder);
    if (!folder)
        return is_absent() || FAIL_SYSTEM(error, "cannot open");
    bool is_listed = true;
    for (const struct dirent *entry; is_listed && (errno = 0, entry = readdir(folder));)
        is_listed = add_local_entry(query, entry->d_name, error);
    is_listed = is_listed && (errno == 0 || FAIL_SYSTEM(error, "cannot read"));
    closedir(folder);
    return is_listed;
}

static bool has_local_file(const char *path, bool *exists, Error *error) {
    struct stat status;
    bool is_found = stat(path, &status) == 0;
    *exists = is_found && !S_ISDIR(status.st_mode);
    return is_found || is_absent() || FAIL_SYSTEM(error, "cannot open");
}

// ---- S3 and web servers

// A key that ends in a slash only marks a folder.
static bool add_keys(const FolderQuery *query, const ListingPage *page, Error *error) {
    size_t skipped = strlen(url_key(query->folder));
    for (size_t i = 0; i < page->count; i++) {
        const ListedKey *listed = &page->keys[i];
        Text name = text_of(listed->key + skipped);
        bool has_slash = name.size && name.data[name.size - 1] == '/';
        if (!name.size || (has_slash && listed->etag && query->options.descends))
            continue;
        StoreEntry *entry = add_entry(query, (Text){name.data, name.size - has_slash}, error);
        TRY(entry);
        entry->is_folder = has_slash || !listed->etag;
        entry->size = listed->size;
        TRY(entry->is_folder || object_pin(entry->path, listed->size, listed->etag, error));
    }
    return true;
}

typedef struct RememberedPage {
    const char *question;
    ListingPage page;
} RememberedPage;

static int compare_questions(const void *a, const void *b) {
    return strcmp(((const RememberedPage *)a)->question, ((const RememberedPage *)b)->question);
}

static bool recall_page(Network *network, const char *question, ListingPage *page) {
    pthread_mutex_lock(&network->lock);
    RememberedPage *const *found =
        tfind(&(RememberedPage){.question = question}, &network->pages, compare_questions);
    if (found)
        *page = (*found)->page;
    pthread_mutex_unlock(&network->lock);
    return found;
}

static bool remember_page(Network *network, const char *question, Text xml, const char *prefix,
                          ListingPage *page, Error *error) {
    pthread_mutex_lock(&network->lock);
    Arena *arena = &network->arena;
    RememberedPage *kept = ARENA_ARRAY(arena, RememberedPage, 1, error);
    bool is_kept =
        kept && (kept->question = arena_copy(arena, text_of(question), error)) &&
        s3_parse_listing(xml, prefix, arena, &kept->page, error) &&
        (tsearch(kept, &network->pages, compare_questions) || FAIL(error, "out of memory"));
    pthread_mutex_unlock(&network->lock);
    if (is_kept)
        *page = kept->page;
    return is_kept;
}

static bool ask_for_page(HttpRequest *request, ListOptions options, const char *prefix,
                         Arena *scratch, ListingPage *page, Error *error) {
    Network *network = network_of_process(error);
    const char *question = request->message.url;
    HttpFields fields = request->message.query;
    for (const HttpField *field = fields.items; field < fields.items + fields.count; field++)
        TRY(question = arena_format(scratch, error, "%s %s %zu %s", question, field->name,
                                    strlen(field->value), field->value));
    TRY(network);
    if (options.is_remembered && recall_page(network, question, page))
        return true;
    TRY(http_run(request, error));
    *page = (ListingPage){0};
    if (options.may_be_refused && request->status == 403)
        return true;
    return http_check(request, error) &&
           (options.is_remembered
                ? remember_page(network, question, http_body(request), prefix, page, error)
                : s3_parse_listing(http_body(request), prefix, scratch, page, error));
}

static bool list_page(const FolderQuery *query, const char *token, Arena *scratch,
                      ListingPage *page, Error *error) {
    ListOptions options = query->options;
    const char *key = url_key(query->folder), *bucket, *prefix, *after, *most;
    TRY((bucket =
             arena_copy(scratch, (Text){query->folder, (size_t)(key - query->folder)}, error)) &&
        (prefix = arena_format(scratch, error, "%s%s", key, options.start)) &&
        (after = arena_format(scratch, error, "%s%s", key, options.after)) &&
        (most = arena_format(scratch, error, "%zu", options.enough + 1)));
    HttpField fields[6] = {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", prefix}};
    size_t count = 3;
    if (!options.descends)
        fields[count++] = (HttpField){"delimiter", "/"};
    if (token || *options.after)
        fields[count++] =
            token ? (HttpField){"continuation-token", token} : (HttpField){"start-after", after};
    if (options.enough && options.enough < STORE_PAGE_ENTRIES)
        fields[count++] = (HttpField){"max-keys", most};
    HttpRequest request = {.message = {.url = bucket, .query = {fields, count}}};
    bool is_listed = ask_for_page(&request, options, prefix, scratch, page, error);
    http_free(&request);
    return is_listed || FAIL_AT(error, "cannot list");
}

static bool list_pages(const FolderQuery *query, Arena *scratch, Error *error) {
    // S3 may send pages without keys while it passes deleted ones, but not for ever.
    enum { MOST_EMPTY_PAGES = 10000 };
    size_t first = query->entries->count, enough = query->options.enough, empty_pages = 0;
    for (const char *token = NULL;;) {
        ListingPage page;
        arena_reset(scratch);
        TRY(list_page(query, token, scratch, &page, error) && add_keys(query, &page, error));
        if (!page.next_token || (enough && query->entries->count - first >= enough))
            return true;
        empty_pages = page.count ? 0 : empty_pages + 1;
        if ((token && strcmp(token, page.next_token) == 0) || empty_pages > MOST_EMPTY_PAGES)
            return FAIL(error, "the store's listing does not move on");
        TRY(token = arena_copy(query->arena, text_of(page.next_token), error));
    }
}

static bool list_s3(const FolderQuery *query, Error *error) {
    Arena scratch = {.memory = query->arena->memory};
    bool is_listed = list_pages(query, &scratch, error);
    arena_free(&scratch);
    return is_listed;
}

static bool list_web(const FolderQuery *query, Error *error) {
    (void)query;
    return FAIL(error, "a web server has no folders to list; name the files");
}

static bool has_object(const char *path, bool *exists, Error *error) {
    RemoteObject *object = object_find(path, error);
    TRY(object);
    *exists = object_open(object, false, error);
    return *exists || object->refusal == 404;
}

// ---- Any of them

static const StoreOps stores[] = {
    [SCHEME_LOCAL] = {list_local, has_local_file},
    [SCHEME_HTTP] = {list_web, has_object},
    [SCHEME_HTTPS] = {list_web, has_object},
    [SCHEME_S3] = {list_s3, has_object},
};

static int compare_entries(const void *a, const void *b) {
    const StoreEntry *left = a, *right = b;
    int order = strcmp(left->name, right->name);
    return order ? order : left->is_folder - right->is_folder;
}

// A store may list a folder both by its marker and as a prefix, or a key again on the next page.
static size_t sort_distinct(StoreEntry *entries, size_t count) {
    qsort(entries, count, sizeof *entries, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || compare_entries(&entries[kept - 1], &entries[i]) != 0)
            entries[kept++] = entries[i];
    return kept;
}

bool store_list(const char *folder, ListOptions options, Arena *arena, StoreEntries *entries,
                Error *error) {
    bool has_slash = *folder && folder[strlen(folder) - 1] == '/';
    options.start = options.start ? options.start : "";
    options.after = options.after ? options.after : "";
    FolderQuery query = {arena_format(arena, error, "%s%s", folder, has_slash ? "" : "/"), options,
                         arena, entries};
    size_t first = entries->count;
    TRY(query.folder &&
        (stores[scheme_of(folder)].list(&query, error) || FAIL_AT(error, "%s", folder)));
    if (entries->count > first)
        entries->count = first + sort_distinct(entries->items + first, entries->count - first);
    return true;
}

bool store_has_file(const char *path, bool *exists, Error *error) {
    return stores[scheme_of(path)].has_file(path, exists, error) || FAIL_AT(error, "%s", path);
}

unsigned store_waiting_threads(const char *path, unsigned threads) {
    Network *network = environment()->network;
    if (!network || !is_url(path) || !network_prepare(network, path, &(Error){0}))
        return threads;
    // Each may hold a footer, or the first rows of some text.
    size_t affordable = MIN(memory_capacity(network->memory) / (16 * MIB), network->width);
    return MAX(threads, (unsigned)affordable);
}
