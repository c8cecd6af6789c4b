# The Debian package. dpkg-shlibdeps adds the shared libraries to what it depends on.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME verbena)
set(CPACK_PACKAGE_CONTACT "The Verbena project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "virtual platform for InfiniBand switches and offload NICs")
set(CPACK_PACKAGE_DESCRIPTION "\
Verbena builds a SystemC model of a fabric, boots firmware on every chip and
runs traffic. Unmodified OpenSM, diagnostics and RDMA programs run against it,
and so do your own RTL blocks, firmware and SystemC modules.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# Users' RTL shares our copy of Verilator's runtime, so it needs the same release.
find_package(verilator REQUIRED)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "verilator (>= ${verilator_VERSION})" "verilator (<< ${verilator_VERSION}.1)" g++
    ibverbs-providers python3-jinja2)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    infiniband-diags rdmacm-utils ibverbs-utils perftest parallel
    # OpenSM's libraries. Never opensm itself: installing it starts a manager on every real port.
    libopensm9 libosmcomp5 libosmvendor5 libwrap0
    # for users' firmware
    cmake make gcc-riscv64-unknown-elf libnewlib-dev gdb-multiarch
    # for users' SystemC modules
    pkg-config libsystemc-dev libfmt-dev libtomlplusplus-dev libisal-dev libpcap-dev libibumad-dev
    libdw-dev libelf-dev libzmq3-dev)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion gtkwave mpich openmpi-bin slurm-client ucx-utils
    wireshark)
foreach(field DEPENDS RECOMMENDS SUGGESTS)
  list(JOIN CPACK_DEBIAN_PACKAGE_${field} ", " CPACK_DEBIAN_PACKAGE_${field})
endforeach()
include(CPack)
