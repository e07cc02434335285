/* Rarely needed numbers, which come from the environment. */
#pragma once

#include <stdint.h>

/* `fallback` if the variable is not set; also, with a warning, if it is not a number in range. */
uint32_t setting_number(const char *variable, uint32_t fallback, uint32_t least, uint32_t most);
