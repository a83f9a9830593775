#pragma once

/* Runs a command to its end, passing on the signals that other processes send us. Returns what a
 * shell would: its status, 128 plus its fatal signal, or 127 or 126 if it could not begin. */
int job_run(char *const *command);
