#include "stress/plan/stop.h"

#include <signal.h>

#include "common/base/number.h"

static const char *cause_text(uint64_t cause)
{
    switch (cause) {
    case SIGINT:
        return "it got SIGINT";
    case SIGTERM:
        return "it got SIGTERM, as at a job's time limit";
    case SIGHUP:
        return "it got SIGHUP, as when an ssh session drops; start long runs under nohup";
    case STOP_OUTPUT_LOST:
        return "it could not write its output";
    default:
        return "it got a signal, or could not write its output";
    }
}

void stop_fail_early(struct verdict *verdict, const char *who, uint64_t cause, uint64_t lasted_ns,
                     uint64_t planned_ns)
{
    char lasted[NUMBER_TEXT], planned[NUMBER_TEXT];
    verdict_fail_as(verdict, REASON_ENDED_EARLY,
                    "%s ended the run early, after %s of the planned %s: %s", who,
                    number_duration_text((int64_t)lasted_ns, lasted),
                    number_duration_text((int64_t)planned_ns, planned), cause_text(cause));
}
