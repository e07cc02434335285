/* Cleanup that runs when a variable goes out of scope, so that a function can return early. */
#pragma once

#include <pthread.h>
#include <stdlib.h>

/* `SCOPED(buffer_free) struct buffer text = {0};` The function gets the variable's address. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* `SCOPED_FREE char *name = location_name(location);` Use STEAL() to hand the pointer on. */
#define SCOPED_FREE SCOPED(scope_free)

static inline void scope_free(void *pointer)
{
    free(*(void **)pointer);
}

/* The pointer's value, leaving NULL in its place. */
#define STEAL(pointer)                          \
    ({                                          \
        __typeof__(pointer) stolen = (pointer); \
        (pointer) = NULL;                       \
        stolen;                                 \
    })

/* Holds a mutex until the end of the enclosing block. */
#define LOCK_SCOPE(mutex) \
    SCOPED(scope_unlock)  \
    __attribute__((unused)) pthread_mutex_t *SCOPE_NAME(__LINE__) = scope_lock(mutex)
#define SCOPE_NAME(line) SCOPE_PASTE(line)
#define SCOPE_PASTE(line) held_from_line_##line

static inline pthread_mutex_t *scope_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void scope_unlock(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
