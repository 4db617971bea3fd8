#include "host/io/remote/upload_pool.h"

#include "host/base/environment.h"
#include "host/io/remote/network.h"

UploadPool *upload_pool(void) {
    return &environment()->network->uploads;
}

bool uploads_are_stopping(void) {
    return __atomic_load_n(&upload_pool()->is_stopping, __ATOMIC_SEQ_CST);
}

void upload_pool_enter(UploadPool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (uploads_are_stopping())
        pthread_cond_wait(&pool->changed, &pool->lock);
}

void uploads_guard(void) {
    UploadPool *pool = upload_pool();
    upload_pool_enter(pool);
    pool->guards++;
    pthread_mutex_unlock(&pool->lock);
}

void uploads_unguard(void) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    pool->guards--;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

bool upload_pool_has_begun(void) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    bool has_begun = pool->begun;
    pthread_mutex_unlock(&pool->lock);
    return has_begun;
}

void uploads_await_guards(void) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    while (pool->guards)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

bool upload_pool_check(const UploadPool *pool, Error *error) {
    if (pool->has_failed)
        *error = pool->failure;
    return !pool->has_failed;
}

void upload_pool_begin_probe(void) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    pool->probes++;
    pthread_mutex_unlock(&pool->lock);
}

void upload_pool_end_probe(const Error *failure) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    if (failure && !pool->has_failed)
        pool->failure = *failure;
    pool->has_failed |= failure != NULL;
    pool->probes--;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

bool upload_pool_await_probes(Error *error) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    while (pool->probes)
        pthread_cond_wait(&pool->changed, &pool->lock);
    bool have_passed = upload_pool_check(pool, error);
    pthread_mutex_unlock(&pool->lock);
    return have_passed;
}
