/* No virtual interface counts pauses or damaged frames, so its first statistic stands in. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>

#include "tests/inject/inject.h"

int __real_ioctl(int fd, unsigned long request, void *argument);

int __wrap_ioctl(int fd, unsigned long request, void *argument)
{
    static uint64_t readings;
    int result = __real_ioctl(fd, request, argument);
    const char *name = getenv("STATISTIC");
    if (result || request != SIOCETHTOOL || !name)
        return result;
    void *answer = ((struct ifreq *)argument)->ifr_data;
    if (*(uint32_t *)answer == ETHTOOL_GSTRINGS)
        snprintf((char *)((struct ethtool_gstrings *)answer)->data, ETH_GSTRING_LEN, "%s", name);
    else if (*(uint32_t *)answer == ETHTOOL_GSTATS)
        ((struct ethtool_stats *)answer)->data[0] += 5 * readings++;
    return 0;
}
