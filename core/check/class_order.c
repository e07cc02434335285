#include "check/class_order.h"

#include <math.h>

static const double FALSE_ALARMS = 1e-3;

static double log_factorial(uint64_t count)
{
    int sign;
    return lgamma_r((double)count + 1, &sign);
}

struct class_order class_order_of(const struct tally *labels, uint32_t runs)
{
    struct class_order order = {.classes = (uint32_t)labels->count, .runs = runs};
    for (size_t i = 0; i < labels->count; i++) {
        order.samples += labels->items[i].count;
        order.log_grouping += log_factorial(labels->items[i].count);
    }
    order.log_grouping += log_factorial(order.classes) - log_factorial(order.samples);
    return order;
}

struct class_odds class_odds_of(const struct tally *labels, size_t shards)
{
    struct class_odds odds = {.shards = shards};
    double total = 0;
    for (size_t i = 0; i < labels->count; i++)
        total += (double)labels->items[i].count;
    for (size_t i = 0; i < labels->count; i++) {
        double share = (double)labels->items[i].count / total;
        odds.same += share * share;
        odds.largest = fmax(odds.largest, share);
    }
    return odds;
}

/* Chernoff's bound, halved because neighbouring pairs share a sample. */
static double log_chance_of_few_changes(double pairs, double seen, double expected)
{
    return -pairs / 2 *
           (seen * log(seen / expected) + (1 - seen) * log((1 - seen) / (1 - expected)));
}

bool class_order_is_sorted(const struct class_order *order, const struct class_odds *odds)
{
    if (order->samples < 2)
        return false;
    double unlikely = log(FALSE_ALARMS / (double)odds->shards), pairs = order->samples - 1;
    if (order->classes == 1)
        return pairs * log(odds->largest) < unlikely;
    if (order->runs == order->classes && order->log_grouping < unlikely)
        return true;
    double seen = (order->runs - 1) / pairs, expected = 1 - odds->same;
    return seen < expected / 2 && log_chance_of_few_changes(pairs, seen, expected) < unlikely;
}
