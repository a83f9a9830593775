# systemd-rpm-macros has these, except where Debian's rpmbuild is used.
%{!?_unitdir: %global _unitdir %{_prefix}/lib/systemd/system}
%{!?_tmpfilesdir: %global _tmpfilesdir %{_prefix}/lib/tmpfiles.d}

Name:           urds
Version:        0.2.0
Release:        1%{?dist}
Summary:        Ping, stress and inspect InfiniBand and RoCE fabrics with RDS
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

# On Enterprise Linux 8, scdoc comes from EPEL.
BuildRequires:  gcc >= 8
BuildRequires:  make scdoc systemd-rpm-macros
BuildRequires:  glibc-devel >= 2.28
BuildRequires:  kernel-headers >= 4.18
BuildRequires:  json-c-devel >= 0.13
BuildRequires:  libmicrohttpd-devel >= 0.9.59
BuildRequires:  rdma-core-devel >= 35
BuildRequires:  openmpi-devel mpich-devel pkgconf-pkg-config
BuildRequires:  userspace-rcu-devel >= 0.10

# Oracle's package has epoch 5, which outranks any version without one.
Obsoletes:      rds-tools < 5:3
Provides:       rds-tools = 5:3

%description
Reliable Datagram Sockets in userspace, over RDMA queue pairs, with no kernel
module and no privileges. rds-ping, rds-stress and rds-info keep the options
and output of rds-tools, and work with kernel RDS too. rdsd answers pings; its
service is not enabled. urds-run runs unchanged AF_RDS programs on urds.

%package -n liburds
Summary:        Reliable Datagram Sockets in userspace

%description -n liburds
liburds delivers datagrams once, whole and in order, through link failures,
over RDMA queue pairs, shared memory, TCP or kernel RDS.

%package -n liburds-devel
Summary:        Development files for liburds
Requires:       liburds%{?_isa} = %{version}-%{release}

%description -n liburds-devel
The headers, the static library and the manual of the calls.

%prep
%setup -q

# Each MPI keeps its files out of the usual paths.
%global mpi_path PKG_CONFIG_PATH=%{_libdir}/openmpi/lib/pkgconfig:%{_libdir}/mpich/lib/pkgconfig

%build
export %{mpi_path}
%set_build_flags
%make_build

%install
export %{mpi_path}
%make_install PREFIX=%{_prefix} LIBDIR=%{_libdir} UNITDIR=%{_unitdir} TMPFILESDIR=%{_tmpfilesdir}

%post
systemd-tmpfiles --create urds.conf || :
%{?systemd_post:%systemd_post rdsd.service}

%preun
%{?systemd_preun:%systemd_preun rdsd.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart rdsd.service}

%files
%license LICENSE NOTICE
%doc %{_datadir}/doc/urds
%{_bindir}/*
%{_prefix}/lib/urds
%{_unitdir}/rdsd.service
%{_tmpfilesdir}/urds.conf
%{_datadir}/urds
%{_datadir}/bash-completion/completions/*
%{_mandir}/man[178]/*

%files -n liburds
%license LICENSE NOTICE
%{_libdir}/liburds.so.*

%files -n liburds-devel
%{_includedir}/urds*.h
%{_libdir}/liburds.a
%{_libdir}/liburds.so
%{_libdir}/pkgconfig/urds.pc
%{_mandir}/man3/*
