# qperf_client COMMAND...: runs a client of qperf's RDS tests, and prints what it says. The server
# names a TCP port before it listens there, so on a busy host a client can fail before it has opened
# any RDS socket. Only that failure is tried again.
qperf_client() {
    local said status tries=10
    while ((tries--)); do
        status=0
        said=$("$@" 2>&1) || status=$?
        [[ $said == *"connect failed: Connection refused"* ]] || break
    done
    echo "$said"
    return "$status"
}
