#include "common/measure/quantile.h"

#include <math.h>
#include <stdlib.h>

static int compare_floats(const void *first, const void *second)
{
    float a = *(const float *)first, b = *(const float *)second;
    return (a > b) - (a < b);
}

void quantile_sort(float *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof(*values), compare_floats);
}

double quantile_at(const float *sorted, size_t count, double share)
{
    return count ? sorted[(size_t)(share * (double)(count - 1))] : NAN;
}

double quantile_from_top(const float *sorted, size_t count, double share)
{
    return count ? sorted[count - 1 - (size_t)(share * (double)(count - 1))] : NAN;
}

double quantile_median(const float *sorted, size_t count)
{
    return count ? ((double)sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : NAN;
}
