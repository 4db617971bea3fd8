#include "host/io/remote/transport.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/threads.h"
#include "host/io/descriptor.h"

// One thread decrypts about as much as this many compute on.
enum { CORES_PER_LOOP = 4, MOST_LOOPS = 8 };

typedef struct TransferQueue {
    Transfer *first;
    Transfer *last;
} TransferQueue;

struct EventLoop {
    const Transport *transport;
    pthread_t thread;
    CurlMulti *multi;
    int events; // an epoll
    int wakeup; // an eventfd
    double curl_due;
    Transfer *active; // in an attempt or between two, so that a pause also lowers the rate
    size_t active_count;

    pthread_mutex_t lock;    // for the rest
    TransferQueue queues[2]; // by `can_wait`
    size_t load;             // queued and active; read atomically
    bool has_cancelled;
    bool is_closing;
};

struct Transport {
    Curl curl;
    double stall_seconds;
    size_t most_active; // in each loop
    size_t loop_count;
    EventLoop loops[MOST_LOOPS];
};

// ---- libcurl's callbacks

static int watch_socket(CurlEasy *easy, int socket, int what, void *context, void *unused) {
    (void)easy;
    (void)unused;
    const EventLoop *loop = context;
    struct epoll_event event = {(what & CURL_POLL_IN ? EPOLLIN : 0U) |
                                    (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
                                {.fd = socket}};
    // A socket that cannot be watched stalls.
    if (what == CURL_POLL_REMOVE)
        (void)epoll_ctl(loop->events, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(loop->events, EPOLL_CTL_ADD, socket, &event) != 0)
        (void)epoll_ctl(loop->events, EPOLL_CTL_MOD, socket, &event);
    return 0;
}

static int set_timer(CurlMulti *multi, long milliseconds, void *context) {
    (void)multi;
    EventLoop *loop = context;
    loop->curl_due = milliseconds < 0 ? INFINITY : clock_seconds() + (double)milliseconds / 1e3;
    return 0;
}

static int note_progress(void *context, int64_t to_receive, int64_t received, int64_t to_send,
                         int64_t sent) {
    (void)to_receive;
    (void)to_send;
    Transfer *transfer = context;
    if (received + sent != transfer->moved)
        transfer->due = clock_seconds() + transfer->loop->transport->stall_seconds;
    transfer->moved = received + sent;
    return 0;
}

// ---- A loop's thread

static void finish(EventLoop *loop, Transfer *transfer, bool was_cancelled) {
    *transfer->link = transfer->next;
    if (transfer->next)
        transfer->next->link = transfer->link;
    loop->active_count--;
    __atomic_sub_fetch(&loop->load, 1, __ATOMIC_RELAXED);
    transfer->ops->done(transfer, was_cancelled);
}

static bool is_cancelled(const Transfer *transfer) {
    return __atomic_load_n(&transfer->is_cancelled, __ATOMIC_RELAXED) ||
           __atomic_load_n(&transfer->loop->is_closing, __ATOMIC_RELAXED);
}

static void end_attempt(EventLoop *loop, Transfer *transfer, int code) {
    const Curl *curl = &loop->transport->curl;
    if (transfer->easy)
        curl->multi_remove_handle(loop->multi, transfer->easy);
    double pause = transfer->ops->end(transfer, curl, transfer->easy, code);
    curl->easy_cleanup(transfer->easy);
    transfer->easy = NULL;
    transfer->due = clock_seconds() + pause;
    if (pause < 0)
        finish(loop, transfer, code == CURLE_ABORTED_BY_CALLBACK);
}

static void begin_attempt(EventLoop *loop, Transfer *transfer) {
    const Curl *curl = &loop->transport->curl;
    CurlEasy *easy = transfer->easy = curl->easy_init();
    if (easy && !transfer->ops->begin(transfer, curl, easy)) {
        curl->easy_cleanup(easy);
        finish(loop, transfer, false);
        return;
    }
    transfer->moved = 0;
    transfer->due = clock_seconds() + loop->transport->stall_seconds;
    if (!easy || curl->easy_setopt(easy, CURLOPT_PRIVATE, transfer) ||
        curl->easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) ||
        curl->easy_setopt(easy, CURLOPT_NOPROGRESS, 0L) ||
        curl->easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, note_progress) ||
        curl->easy_setopt(easy, CURLOPT_XFERINFODATA, transfer) ||
        curl->multi_add_handle(loop->multi, easy))
        end_attempt(loop, transfer, CURLE_OUT_OF_MEMORY);
}

static void activate(EventLoop *loop, Transfer *transfer) {
    transfer->next = loop->active;
    transfer->link = &loop->active;
    if (transfer->next)
        transfer->next->link = &transfer->next;
    loop->active = transfer;
    loop->active_count++;
}

// A cancelled transfer needs no room. Under the lock.
static void admit_from(EventLoop *loop, TransferQueue *queue) {
    Transfer **link = &queue->first, *kept = NULL;
    for (Transfer *transfer; (transfer = *link);) {
        if (loop->active_count < loop->transport->most_active || is_cancelled(transfer)) {
            *link = transfer->next;
            activate(loop, transfer);
        } else if (loop->has_cancelled) {
            link = &(kept = transfer)->next;
        } else {
            return;
        }
    }
    queue->last = kept;
}

// False once the loop may end.
static bool admit(EventLoop *loop) {
    pthread_mutex_lock(&loop->lock);
    admit_from(loop, &loop->queues[false]);
    admit_from(loop, &loop->queues[true]);
    loop->has_cancelled = false;
    bool goes_on = !loop->is_closing || loop->active;
    pthread_mutex_unlock(&loop->lock);
    return goes_on;
}

// Returns when something is next due, which is now if a transfer may have left room.
static double attend_to_active(EventLoop *loop) {
    double now = clock_seconds(), due = INFINITY;
    for (Transfer *transfer = loop->active, *next; transfer; transfer = next) {
        next = transfer->next;
        bool cancels = is_cancelled(transfer);
        due = MIN(due, cancels ? now : transfer->due);
        if (!cancels && transfer->due > now)
            continue;
        if (transfer->easy)
            end_attempt(loop, transfer,
                        cancels ? CURLE_ABORTED_BY_CALLBACK : CURLE_OPERATION_TIMEDOUT);
        else if (cancels)
            finish(loop, transfer, true);
        else
            begin_attempt(loop, transfer);
    }
    return MIN(due, loop->curl_due);
}

static void await_events(EventLoop *loop, double due) {
    const Curl *curl = &loop->transport->curl;
    struct epoll_event events[MOST_TRANSFERS];
    double milliseconds = ceil((due - clock_seconds()) * 1e3);
    int running, count = epoll_wait(loop->events, events, COUNT_OF(events),
                                    isinf(due) ? -1 : (int)MAX(milliseconds, 0));
    for (const struct epoll_event *event = events; event < events + MAX(count, 0); event++) {
        int what = (event->events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                   (event->events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                   (event->events & EPOLLERR ? CURL_CSELECT_ERR : 0);
        if (event->data.fd == loop->wakeup)
            (void)eventfd_read(loop->wakeup, &(eventfd_t){0});
        else
            curl->multi_socket_action(loop->multi, event->data.fd, what, &running);
    }
    if (clock_seconds() >= loop->curl_due) {
        loop->curl_due = INFINITY;
        curl->multi_socket_action(loop->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    }
    for (const CurlMessage *message; (message = curl->multi_info_read(loop->multi, &running));) {
        Transfer *transfer = NULL;
        curl->easy_getinfo(message->easy, CURLINFO_PRIVATE, &transfer);
        end_attempt(loop, transfer, message->code);
    }
}

static void *run_loop(void *context) {
    EventLoop *loop = context;
    while (admit(loop))
        await_events(loop, attend_to_active(loop));
    // Closing a connection may write to it, which on another thread could raise SIGPIPE.
    loop->transport->curl.multi_cleanup(loop->multi);
    return NULL;
}

// ---- Other threads

static void close_descriptors(const EventLoop *loop) {
    if (loop->events >= 0)
        close(loop->events);
    if (loop->wakeup >= 0)
        close(loop->wakeup);
}

static bool start_thread(EventLoop *loop) {
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    bool has_started = pthread_create(&loop->thread, NULL, run_loop, loop) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return has_started;
}

static bool open_loop(const Transport *transport, EventLoop *loop) {
    const Curl *curl = &transport->curl;
    *loop = (EventLoop){.transport = transport,
                        .multi = curl->multi_init(),
                        .events = epoll_create1(EPOLL_CLOEXEC),
                        .wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                        .curl_due = INFINITY,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    struct epoll_event woken = {EPOLLIN, {.fd = loop->wakeup}};
    if (loop->multi && epoll_ctl(loop->events, EPOLL_CTL_ADD, loop->wakeup, &woken) == 0 &&
        !curl->multi_setopt(loop->multi, CURLMOPT_SOCKETFUNCTION, watch_socket) &&
        !curl->multi_setopt(loop->multi, CURLMOPT_SOCKETDATA, loop) &&
        !curl->multi_setopt(loop->multi, CURLMOPT_TIMERFUNCTION, set_timer) &&
        !curl->multi_setopt(loop->multi, CURLMOPT_TIMERDATA, loop) &&
        !curl->multi_setopt(loop->multi, CURLMOPT_MAXCONNECTS, (long)transport->most_active) &&
        start_thread(loop))
        return true;
    curl->multi_cleanup(loop->multi);
    close_descriptors(loop);
    return false;
}

// Each connection's TLS handshake takes a core some milliseconds.
unsigned transport_width(bool uses_tls) {
    enum { TRANSFERS_PER_CORE = 64 };
    unsigned useful = MIN(MAX(available_cores(), 2) * TRANSFERS_PER_CORE, MOST_TRANSFERS);
    return MIN(descriptor_share(), uses_tls ? useful : MOST_TRANSFERS);
}

static bool open_loops(Transport *transport, size_t connections, Error *error) {
    size_t wanted = MIN(available_cores() / CORES_PER_LOOP, MOST_LOOPS);
    wanted = MAX(MIN(wanted, connections / 16), 1);
    transport->most_active = MAX(connections / wanted, 1);
    while (transport->loop_count < wanted &&
           open_loop(transport, &transport->loops[transport->loop_count]))
        transport->loop_count++;
    return transport->loop_count ||
           FAIL(error, "there are too few threads or descriptors left to use the network");
}

Transport *transport_open(unsigned width, double stall_seconds, Error *error) {
    Transport *transport = memory_allocate(NULL, sizeof *transport, error);
    TRY(transport);
    *transport = (Transport){.stall_seconds = stall_seconds};
    if (curl_load(&transport->curl, error) && open_loops(transport, width, error))
        return transport;
    memory_free(NULL, transport, sizeof *transport);
    return NULL;
}

const Curl *transport_curl(const Transport *transport) {
    return &transport->curl;
}

static void wake_for_cancelled(EventLoop *loop, bool *flag) {
    pthread_mutex_lock(&loop->lock);
    __atomic_store_n(flag, true, __ATOMIC_RELAXED);
    loop->has_cancelled = true;
    pthread_mutex_unlock(&loop->lock);
    (void)eventfd_write(loop->wakeup, 1);
}

void transport_close(Transport *transport) {
    if (!transport)
        return;
    for (size_t i = 0; i < transport->loop_count; i++) {
        EventLoop *loop = &transport->loops[i];
        wake_for_cancelled(loop, &loop->is_closing);
        pthread_join(loop->thread, NULL);
        close_descriptors(loop);
    }
    memory_free(NULL, transport, sizeof *transport);
}

// The first loops are preferred, since they have connections open.
static EventLoop *choose_loop(Transport *transport) {
    enum { LIGHT_LOAD = 4 };
    EventLoop *best = transport->loops;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < transport->loop_count && least >= LIGHT_LOAD; i++) {
        size_t load = __atomic_load_n(&transport->loops[i].load, __ATOMIC_RELAXED);
        best = load < least ? &transport->loops[i] : best;
        least = MIN(least, load);
    }
    return best;
}

void transport_start(Transport *transport, Transfer *transfer) {
    EventLoop *loop = choose_loop(transport);
    *transfer = (Transfer){transfer->ops, transfer->can_wait, .loop = loop};
    pthread_mutex_lock(&loop->lock);
    TransferQueue *queue = &loop->queues[transfer->can_wait];
    *(queue->first ? &queue->last->next : &queue->first) = transfer;
    queue->last = transfer;
    __atomic_add_fetch(&loop->load, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&loop->lock);
    (void)eventfd_write(loop->wakeup, 1);
}

void transport_cancel(Transfer *transfer) {
    wake_for_cancelled(transfer->loop, &transfer->is_cancelled);
}
