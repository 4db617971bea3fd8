#include "cmd/stats.h"

#include <inttypes.h>
#include <stdio.h>

#include "cmd/messages.h"
#include "cmd/quantities.h"

static void print_work(const Report *report) {
    (void)fprintf(stderr, "device:  %s\nthreads: %u\n", report->device, report->threads);
    (void)fprintf(stderr, "rows:    %" PRIu64 " in all, %" PRIu64 " selected\n", report->rows,
                  report->selected);
    (void)fprintf(stderr, "files:   %" PRIu64 " in all, %" PRIu64 " skipped\n", report->files,
                  report->skipped_files);
    (void)fprintf(stderr, "groups:  %" PRIu64 " in all, %" PRIu64 " skipped\n", report->parts,
                  report->skipped_parts);
    (void)fprintf(stderr, "bytes:   %" PRIu64 " read", report->bytes_read);
    if (report->scan_seconds > 0)
        (void)fprintf(stderr, ", at %s/s",
                      quantity_of_bytes((double)report->bytes_read / report->scan_seconds).text);
    (void)fputc('\n', stderr);
    if (report->kernel_launches)
        (void)fprintf(stderr, "gpu:     %" PRIu64 " bytes sent, %" PRIu64 " launches\n",
                      report->bytes_to_device, report->kernel_launches);
    if (report->drained_groups)
        (void)fprintf(stderr, "drained: %" PRIu64 " partial groups, united on the host\n",
                      report->drained_groups);
    if (report->shared_rows)
        (void)fprintf(stderr, "shared:  %" PRIu64 " rows on the GPU, %" PRIu64 " on the CPU\n",
                      report->shared_rows, report->rows - report->shared_rows);
    const PageCounts *pages = &report->pages;
    if (pages->decoded || pages->host_chunks)
        (void)fprintf(stderr,
                      "pages:   %" PRIu64 " decoded on the GPU; %" PRIu64
                      " expanded there, %" PRIu64 " on the host\n"
                      "chunks:  %" PRIu64 " decoded on the host; %" PRIu64 " refused by the GPU\n",
                      pages->decoded, pages->expanded, pages->expanded_on_host, pages->host_chunks,
                      pages->refused_chunks);
    (void)fprintf(stderr, "memory:  %s at the peak\n",
                  quantity_of_bytes((double)report->peak_memory).text);
    if (report->spilled_bytes)
        (void)fprintf(stderr, "spilled: %" PRIu64 " bytes\n", report->spilled_bytes);
}

static void print_times(const Report *report, double total_seconds) {
    (void)fprintf(stderr, "time:    %s: start %s, prepare %s, scan %s, finish %s\n",
                  quantity_of_seconds(total_seconds).text,
                  quantity_of_seconds(report->start_seconds).text,
                  quantity_of_seconds(report->prepare_seconds).text,
                  quantity_of_seconds(report->scan_seconds).text,
                  quantity_of_seconds(report->finish_seconds).text);
    const double *stage = report->stage_seconds;
    (void)fprintf(stderr, "scan:    read %s, compute %s, encode %s, write %s, over all threads\n",
                  quantity_of_seconds(stage[STAGE_READ]).text,
                  quantity_of_seconds(stage[STAGE_COMPUTE]).text,
                  quantity_of_seconds(stage[STAGE_ENCODE]).text,
                  quantity_of_seconds(stage[STAGE_WRITE]).text);
}

static void print_server_use(const Client *client) {
    if (client->use == SERVER_PASSED_OVER)
        print_message("server:  passed over: ", client->reason.message);
    if (client->use != SERVER_USED)
        return;
    const CacheReport *cache = &client->response.trailer.cache;
    (void)fprintf(stderr, "server:  used\ncached:  %" PRIu64 " columns, %" PRIu64 " key tables\n",
                  cache->found_columns, cache->found_key_tables);
    (void)fprintf(stderr,
                  "added:   %" PRIu64 " columns, %" PRIu64 " key tables, %s; %" PRIu64
                  " files not kept\n",
                  cache->added_columns, cache->added_key_tables,
                  quantity_of_bytes((double)cache->added_bytes).text, cache->uncached_files);
}

void print_stats(const Report *report, const Client *client, const Network *network,
                 double total_seconds) {
    print_server_use(client);
    print_work(report);
    if (network->requests)
        (void)fprintf(stderr,
                      "network: %" PRIu64 " bytes received in %" PRIu64 " requests, %" PRIu64
                      " of them retries\n",
                      network->bytes_received, network->requests, network->retries);
    print_times(report, total_seconds);
}
