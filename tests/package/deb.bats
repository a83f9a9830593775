# The Debian packages, built as they ship: from the tarball, with no git, optimised and hardened.
load ../lib/package

setup_file() {
    local command
    open_sandbox
    inside 'mkdir -p /stock/DEBIAN /stock/usr/bin; touch /stock/usr/bin/rds-ping
        printf "%s\n" "Package: rds-tools" "Version: 1.4.1" "Architecture: all" "Maintainer: none" \
            "Description: a stand-in" >/stock/DEBIAN/control
        dpkg-deb --build /stock /stock.deb; dpkg -i /stock.deb'
    command=$(readme_command 'packaging/build deb')
    inside "rm -r .git \$(which -a git | xargs realpath | sort -u); $command"
}

@test "the packages have the version of urds.h, and have replaced rds-tools" {
    run -0 inside "dpkg-query -W -f '\${Version} ' urds liburds0 liburds-dev"
    assert_equal "$output" "$VERSION $VERSION $VERSION "
    run -0 inside 'dpkg -S /usr/bin/rds-ping; dpkg -s urds'
    assert_equal "${lines[0]}" "urds: /usr/bin/rds-ping"
    assert_contains "$output" "Provides: rds-tools"
    run -1 inside 'dpkg -l rds-tools | grep ^ii'
}

@test "ping, stress and info run from the Debian package" {
    assert_tools_work /usr/bin
    assert_mpi_is_counted /usr/bin
}

@test "the example builds with pkg-config from the Debian packages" {
    assert_example_works /usr
}

@test "each package has the licence and the notices" {
    inside 'for package in urds liburds0 liburds-dev; do
        cmp LICENSE /usr/share/doc/$package/copyright; zcat -f /usr/share/doc/$package/NOTICE* | cmp NOTICE -
    done'
}

@test "the unit is installed, and left for the operator to enable" {
    run -1 inside 'systemctl is-enabled rdsd'
    assert_equal "$output" disabled
}

@test "lintian finds no error in the source or binary packages" {
    inside 'lintian --allow-root --fail-on error build/packages/*.changes'
}

@test "purging the packages leaves none of their files" {
    run -0 inside 'dpkg -L urds liburds0 liburds-dev | grep -e urds -e /rds >/files
        dpkg --purge urds liburds0 liburds-dev urds-dbgsym liburds0-dbgsym &>/dev/null
        while read -r file; do [[ ! -e $file && ! -L $file ]] || echo "$file"; done </files'
    assert_equal "$output" ""
}
