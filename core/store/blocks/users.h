/*
 * The programs that share a directory of blocks, each with its own bound. A program holds a shared
 * lock on as many bytes of the directory as its bound has, so the kernel keeps the list, and
 * strikes from it a program that is killed.
 */
#pragma once

#include <stdint.h>

/* Returns a descriptor that stands for this user until it is closed; -1 without the directory. */
int block_users_join(const char *directory, uint64_t bound);

/* The largest of `bound` and the bounds of those who use the directory now. */
uint64_t block_users_largest_bound(const char *directory, uint64_t bound);
