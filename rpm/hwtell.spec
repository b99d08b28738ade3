# SPDX-License-Identifier: GPL-2.0
# rpm/build gives the version, from dkms.conf.
Name:           hwtell
Version:        %{hwtell_version}
Release:        1%{?dist}
Summary:        Last branches, direct counters and RoCE congestion control
License:        MIT
Source0:        hwtell-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64
BuildRequires:  gcc make scdoc binutils-devel
BuildRequires:  pkgconfig(capstone) pkgconfig(json-c) pkgconfig(libdw) pkgconfig(libelf)
BuildRequires:  pkgconfig(libkmod) pkgconfig(libmnl) pkgconfig(smartcols)
Requires(pre):  /usr/sbin/groupadd
Recommends:     hwtell-dkms = %{version}-%{release}

%global settings PREFIX=%{_prefix} LIBDIR=%{_libdir}

%description
The hwtell command puts the hardware's own signals to use on a stock kernel:
the CPU's last branches before a crash, arm64 counters read with no system
call, and ECN congestion control for Soft-RoCE.

%package dkms
Summary:        Kernel modules of hwtell, for DKMS to build
License:        GPL-2.0-only AND MIT
BuildArch:      noarch
Requires:       dkms gcc make

%description dkms
The source of the three modules. DKMS builds those that apply to each
installed kernel. Installing it loads none of them.

%package libs
Summary:        Library for last branches and direct counters

%description libs
This library gives a program its own last branches on x86-64, and its own
performance counters with no system call on arm64.

%package devel
Summary:        Headers and manual of the hwtell library
Requires:       hwtell-libs%{?_isa} = %{version}-%{release}

%description devel
The headers, the manual pages and examples of the hwtell library.

%prep
%setup -q
chmod -x docs/examples/*

%build
%make_build tools %{settings} CFLAGS='%{optflags} -fPIE' LDFLAGS='%{?build_ldflags} -pie'

%install
make install-tools install-dkms DESTDIR=%{buildroot} %{settings}
rm %{buildroot}%{_libdir}/*.a
chmod 755 %{buildroot}%{_libdir}/*.so.%{version} %{buildroot}%{_prefix}/lib/hwtell/*.so

%check
%{buildroot}%{_bindir}/hwtell --version

%pre
groupadd --force --system hwtell

%post libs -p /sbin/ldconfig

%postun libs -p /sbin/ldconfig

%posttrans dkms
# A kernel with no headers must not fail the transaction: hwtell doctor names it.
dkms add hwtell/%{version} --rpm_safe_upgrade || :
for headers in /lib/modules/*/build/Makefile; do
	[ -e "$headers" ] || continue
	dkms install hwtell/%{version} -k "$(echo "$headers" | cut -d/ -f4)" || :
done

%preun dkms
dkms remove hwtell/%{version} --all --rpm_safe_upgrade || :

%files
%license LICENSES/MIT
%doc README.md CHANGELOG.md docs/*.md docs/performance
%{_bindir}/hwtell
%dir %{_prefix}/lib/hwtell
%attr(755,root,root) %{_prefix}/lib/hwtell/*.so
%{_mandir}/man[147]/*
%{_datadir}/bash-completion/completions/hwtell
%{_prefix}/lib/udev/rules.d/*
%{_prefix}/lib/systemd/system/*

%files dkms
%license COPYING LICENSES/*
%{_usrsrc}/hwtell-%{version}

%files libs
%license LICENSES/MIT
%{_libdir}/*.so.0
%attr(755,root,root) %{_libdir}/*.so.%{version}

%files devel
%doc docs/examples
%{_includedir}/hwtell
%{_libdir}/*.so
%{_libdir}/pkgconfig/hwtell.pc
%{_mandir}/man3/*
