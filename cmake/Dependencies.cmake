find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

# verbena_find(NAME MODULES...): makes PkgConfig::NAME.
macro(verbena_find name)
  set(VERBENA_MODULES_${name} ${ARGN})
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${ARGN})
endmacro()
verbena_find(systemc systemc)
verbena_find(toml tomlplusplus)
verbena_find(isal libisal)
verbena_find(zmq libzmq)
verbena_find(umad libibumad)
verbena_find(rdmacm librdmacm libibverbs)
verbena_find(pcap libpcap)
verbena_find(elfutils libdw libelf)

# SystemC checks at link time that it was built for this standard of C++. Debian's is for C++17.
set(VERBENA_SYSTEMC_CPLUSPLUS 201703L CACHE STRING "__cplusplus of the SystemC library's build")
# SystemC 2.3 needs SC_HAS_PROCESS, which 3.0 deprecates.
target_compile_definitions(PkgConfig::systemc INTERFACE SC_CPLUSPLUS=${VERBENA_SYSTEMC_CPLUSPLUS}
                           SC_ALLOW_DEPRECATED_IEEE_API)

# The system's interpreter first: it is the one that sees the distribution's Jinja2 and pytest.
find_program(VERBENA_PYTHON python3 HINTS /usr/bin REQUIRED)
