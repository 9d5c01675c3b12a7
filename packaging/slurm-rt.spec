# In a checkout:  rpmbuild -bb --build-in-place packaging/slurm-rt.spec
# Where the distribution lacks libraries, add:  --define 'library_sources DIR'  (see docs/building.md)

# The mock has libslurm's soname, and must not satisfy a dependency on it.
%global __provides_exclude_from ^%{_prefix}/lib/slurm-rt/.*$

Name:           slurm-rt
Version:        0.2.0
Release:        1%{?dist}
Summary:        Tells a Slurm site which nodes are good
License:        GPL-3.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 4.4, gcc-c++ >= 16, make, pkgconfig, python3, scdoc, systemd-rpm-macros
BuildRequires:  slurm-devel >= 22.05, pkgconfig(sqlite3), pkgconfig(libpcre2-8), libstdc++-static
%if %{undefined library_sources}
BuildRequires:  cmake(fmt) >= 9, cmake(tomlplusplus), cmake(CLI11) >= 2, cmake(nlohmann_json) >= 3.11, cmake(simdjson)
BuildRequires:  cmake(cereal), cmake(SQLiteCpp), cmake(pugixml), pkgconfig(muparser)
%endif
Suggests:       %{name}-hook

%description
Runs tests on every node through libslurm, and drains and returns nodes.

%package hook
Summary:        Health checks for Slurm's Prolog, Epilog and HealthCheckProgram
# Not Requires: the hook must outlive a change of libslurm, or every prolog would fail.
Recommends:     %{name}

%description hook
Checks a node around each job and periodically. It needs slurm-rt only to drain or return the node.

%prep
%autosetup

%build
%{?set_build_flags}
cmake -S . -B build-rpm -DCMAKE_INSTALL_PREFIX=%{_prefix} -DBUILD_TESTING=OFF -DSLURM_RT_LIBRARY_SOURCES=%{?library_sources}
cmake --build build-rpm %{?_smp_mflags} --target installable

%install
DESTDIR=%{buildroot} cmake --install build-rpm --prefix %{_prefix}
mkdir -p %{buildroot}%{_sysconfdir}/slurm-rt

%preun
%{?systemd_preun:%systemd_preun slurm-rt.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart slurm-rt.service}

%files
%dir %{_sysconfdir}/slurm-rt
%{_bindir}/slurm-rt
%{_bindir}/mock-slurm
%{_prefix}/lib/slurm-rt/
%{_prefix}/lib/systemd/system/slurm-rt.service
%{_datadir}/slurm-rt/
%exclude %{_datadir}/slurm-rt/health.toml
%{_datadir}/bash-completion/completions/slurm-rt
%{_datadir}/zsh/site-functions/_slurm-rt
%{_datadir}/doc/slurm-rt/
%{_mandir}/man1/slurm-rt.1*
%{_mandir}/man5/slurm-rt-site.5*
%{_mandir}/man5/slurm-rt-suite.5*
%{_mandir}/man8/slurm-rt-service.8*

%files hook
%dir %{_sysconfdir}/slurm-rt
%{_bindir}/slurm-rt-hook
%dir %{_datadir}/slurm-rt
%{_datadir}/slurm-rt/health.toml
%{_datadir}/doc/slurm-rt-hook/
%{_mandir}/man5/slurm-rt-health.5*
%{_mandir}/man8/slurm-rt-hook.8*
