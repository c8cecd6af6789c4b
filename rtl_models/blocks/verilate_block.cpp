// For the build: verilate_block NAME SOURCE LIBRARY

#include <iostream>

#include "verbena/rtl_models/blocks/contracts.hpp"
#include "verbena/rtl_models/rtl/verilate.hpp"

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv, argv + argc);
    verbena::rtl::verilate(
        {verbena::blocks::contract_of(arguments.at(1)), verbena::rtl::project_of(arguments.at(2))},
        arguments.at(3));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
