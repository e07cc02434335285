/* mount_image IMAGE POINT OPTIONS: mounts EROFS from a file, for which mount(8) would use a loop.
 */
#include <stdio.h>
#include <sys/mount.h>

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    if (mount(words[1], words[2], "erofs", MS_RDONLY, words[3]) == 0)
        return 0;
    perror(words[1]);
    return 1;
}
