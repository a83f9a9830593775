/* Runs the conformance suite on one back end, transport and address. */
#include <stdio.h>
#include <string.h>

#include "tests/conformance/conformance.h"

static int usage(const char *program)
{
    fprintf(stderr,
            "usage: %1$s verbs|shm|tcp LOCAL-ADDRESS [CASE-PATTERN]\n"
            "       %1$s --kernel-peers verbs|tcp FIRST-LOCAL-ADDRESS [CASE-PATTERN]\n"
            "       %1$s [--unreachable UNUSED-ADDRESS] kernel LOCAL-ADDRESS [CASE-PATTERN]\n",
            program);
    return 2;
}

int main(int argc, char **argv)
{
    struct conformance_target target = {0};
    int first = 1;
    if (argc > 1 && !strcmp(argv[1], "--kernel-peers")) {
        target.kernel_peers = true;
        first = 2;
    } else if (argc > 2 && !strcmp(argv[1], "--unreachable")) {
        target.unreachable = argv[2];
        first = 3;
    }
    int operands = argc - first;
    int transport = operands == 2 || operands == 3 ? urds_transport_parse(argv[first]) : -1;
    if (transport <= URDS_TRANSPORT_AUTO)
        return usage(argv[0]);
    target.transport = transport;
    target.address = argv[first + 1];
    target.filter = argv[first + 2];
    return conformance_run(&target) != 0;
}
