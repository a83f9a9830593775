/* The conformance suite on the fake provider: fake_conformance [PATTERN]. */
#include "tests/conformance/conformance.h"

int main(int argc, char **argv)
{
    return conformance_run(&(struct conformance_target){.transport = URDS_TRANSPORT_VERBS,
                                                        .address = "127.0.0.1",
                                                        .filter = argc > 1 ? argv[1] : NULL,
                                                        .one_process = true}) != 0;
}
