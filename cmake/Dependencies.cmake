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

# Debian builds SystemC as C++17, and SystemC checks that at link time.
target_compile_definitions(PkgConfig::systemc INTERFACE SC_CPLUSPLUS=201703L)

# The system's interpreter first: it is the one that sees the distribution's Jinja2 and pytest.
find_program(VERBENA_PYTHON python3 HINTS /usr/bin REQUIRED)
