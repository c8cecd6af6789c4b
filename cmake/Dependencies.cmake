find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(umad REQUIRED IMPORTED_TARGET libibumad)
pkg_check_modules(rdmacm REQUIRED IMPORTED_TARGET librdmacm libibverbs)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw libelf)

# Debian builds SystemC as C++17, and SystemC checks that at link time.
target_compile_definitions(PkgConfig::systemc INTERFACE SC_CPLUSPLUS=201703L)

# The system's interpreter first: it is the one that sees the distribution's Jinja2 and pytest.
find_program(VERBENA_PYTHON python3 HINTS /usr/bin REQUIRED)
