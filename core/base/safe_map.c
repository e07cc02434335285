#include "base/safe_map.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/threads.h"
#include "base/util.h"

/* It is ignored by default, so a stray one harms nobody. */
enum { LEASE_SIGNAL = SIGURG };

struct safe_maps {
    pthread_mutex_t lock;
    LIST_HEAD(, safe_map) leased;
    struct pool *guard; /* one thread, started with the first map */
    pid_t guard_id;
    sem_t guard_started;
    bool closing;
};

struct safe_maps *safe_maps_create(void)
{
    struct safe_maps *maps = xcalloc(1, sizeof *maps);
    pthread_mutex_init(&maps->lock, NULL);
    sem_init(&maps->guard_started, 0, 0);
    return maps;
}

void safe_maps_destroy(struct safe_maps *maps)
{
    pthread_mutex_lock(&maps->lock);
    maps->closing = true;
    if (maps->guard)
        tgkill(getpid(), maps->guard_id, LEASE_SIGNAL);
    pthread_mutex_unlock(&maps->lock);
    pool_destroy(maps->guard);
    sem_destroy(&maps->guard_started);
    pthread_mutex_destroy(&maps->lock);
    free(maps);
}

/* The map was the file's last user, so this also gives up the lease. */
static void turn_into_copy(struct safe_map *map)
{
    void *copy = mmap(NULL, map->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED || mremap(memcpy(copy, map->bytes, map->size), map->size, map->size,
                                     MREMAP_MAYMOVE | MREMAP_FIXED, map->bytes) == MAP_FAILED)
        out_of_memory();
    LIST_REMOVE(map, link);
    map->link.le_prev = NULL;
}

/* The signal names a descriptor that is long closed, so all maps go. */
static void guard(void *argument)
{
    struct safe_maps *maps = argument;
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, LEASE_SIGNAL);
    maps->guard_id = gettid();
    sem_post(&maps->guard_started);
    for (bool closing = false; !closing;) {
        int received;
        sigwait(&awaited, &received);
        pthread_mutex_lock(&maps->lock);
        while (!LIST_EMPTY(&maps->leased))
            turn_into_copy(LIST_FIRST(&maps->leased));
        closing = maps->closing;
        pthread_mutex_unlock(&maps->lock);
    }
}

/* Other machines heed no lease, and a map through overlayfs does not keep one. */
static bool keeps_leases(int file)
{
    static const uint32_t sure[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
                                    TMPFS_MAGIC,      F2FS_SUPER_MAGIC, 0x2fc12fc1 /* ZFS */};
    struct statfs filesystem;
    if (fstatfs(file, &filesystem) == 0)
        for (size_t i = 0; i < COUNT_OF(sure); i++)
            if ((uint32_t)filesystem.f_type == sure[i])
                return true;
    return false;
}

static bool take_lease(struct safe_maps *maps, int file)
{
    pthread_mutex_lock(&maps->lock);
    if (!maps->guard) {
        pool_submit(maps->guard = pool_create(1), guard, maps);
        TEMP_FAILURE_RETRY(sem_wait(&maps->guard_started));
    }
    struct f_owner_ex owner = {F_OWNER_TID, maps->guard_id};
    pthread_mutex_unlock(&maps->lock);
    return fcntl(file, F_SETOWN_EX, &owner) == 0 && fcntl(file, F_SETSIG, LEASE_SIGNAL) == 0 &&
           fcntl(file, F_SETLEASE, F_RDLCK) == 0;
}

struct safe_map *safe_map_open(struct safe_maps *maps, int file, size_t size)
{
    struct stat status;
    if (!keeps_leases(file) || !take_lease(maps, file) || fstat(file, &status) != 0 ||
        (size_t)status.st_size != size)
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    struct safe_map *map = xmalloc(sizeof *map);
    *map = (struct safe_map){.bytes = bytes, .size = size};
    pthread_mutex_lock(&maps->lock);
    LIST_INSERT_HEAD(&maps->leased, map, link);
    if (fcntl(file, F_GETLEASE) != F_RDLCK) /* a writer came before the guard could see this map */
        turn_into_copy(map);
    pthread_mutex_unlock(&maps->lock);
    return map;
}

void safe_map_close(struct safe_maps *maps, struct safe_map *map)
{
    pthread_mutex_lock(&maps->lock);
    if (map->link.le_prev)
        LIST_REMOVE(map, link);
    pthread_mutex_unlock(&maps->lock);
    munmap(map->bytes, map->size);
    free(map);
}
