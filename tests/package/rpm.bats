# The RPMs, with Debian's rpm. They are also the test of a whole build with clang.
load ../lib/package

# The stub of rds-tools has the epoch of Oracle's package.
setup_file() {
    local command
    open_sandbox
    inside 'printf "%s\n" "Name: rds-tools" "Epoch: 5" "Version: 2.3.11" "Release: 1" "Summary: a stand-in" "License: MIT" \
            %description %install "install -D /dev/null %{buildroot}/usr/bin/rds-ping" \
            %files /usr/bin/rds-ping >/stock.spec
        rpmbuild -bb --define "_topdir /stock" /stock.spec; rpm -i --nodeps /stock/RPMS/*/*.rpm'
    command=$(readme_command 'packaging/build rpm')
    inside "export CC=clang CFLAGS=-O0 WERROR=-Werror; $command >/build.log"
    # rpm knows nothing of the libraries that dpkg installed, and this loader nothing of lib64.
    inside 'rpm -U --nodeps build/packages/*.$(uname -m).rpm
        echo "$(rpm --eval %_libdir)" >/etc/ld.so.conf.d/rpm.conf; ldconfig
        ln -s "$(rpm --eval %_libdir)/pkgconfig/urds.pc" /usr/share/pkgconfig'
}

@test "the RPMs have the version of urds.h, and have replaced rds-tools" {
    run -0 inside "rpm -q --qf '%{VERSION} ' urds liburds liburds-devel"
    assert_equal "$output" "$VERSION $VERSION $VERSION "
    run -1 inside 'rpm -q rds-tools'
    run -0 inside "rpm -q --qf '%{NAME}' --whatprovides rds-tools"
    assert_equal "$output" urds
}

@test "the library's RPM provides its symbol version, and has the licence and the notices" {
    run -0 inside 'rpm -q --provides --licensefiles liburds'
    assert_contains "$output" "liburds.so.0(URDS_0.1)"
    assert_contains "$output" /LICENSE
    assert_contains "$output" /NOTICE
}

@test "ping, stress and info run from the RPM, as clang built them with no warning" {
    inside 'grep -q "^clang .* -Werror .* ping/main.c" /build.log'
    assert_tools_work /usr/bin
    assert_mpi_is_counted /usr/bin
}

@test "the example builds with pkg-config from the RPMs" {
    assert_example_works /usr
}
