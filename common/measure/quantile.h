/* Quantiles of a set of figures. Every median that the programs print comes from here. */
#pragma once

#include <stddef.h>

/* None of the values may be NAN. */
void quantile_sort(float *values, size_t count);
/* Of sorted values: the one that lies this share (0 to 1) of the way up, or the lower of the two
 * if the share falls between them. NAN if there are none. */
double quantile_at(const float *sorted, size_t count, double share);
/* The same, counted down from the greatest. */
double quantile_from_top(const float *sorted, size_t count, double share);
/* Of sorted values: the middle one, or the mean of the middle two. NAN if there are none. */
double quantile_median(const float *sorted, size_t count);
