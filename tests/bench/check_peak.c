/*
 * check_peak FILE PROGRAM...: runs it, and writes its peak resident KiB and its seconds to FILE.
 * A child of Python would inherit Python's own peak.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    double start = clock_seconds();
    pid_t child = fork();
    if (child == 0) {
        execv(words[2], words + 2);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return 1;
    FILE *file = fopen(words[1], "w");
    if (!file)
        return 1;
    fprintf(file, "%ld %f\n", usage.ru_maxrss, clock_seconds() - start);
    return fclose(file) != 0 || status != 0;
}
