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
