#pragma once

#include "verbena/host/driver/file.hpp"

namespace verbena::driver {

class FunctionDriver;

// Lends the function to the program until the file closes; function_abi.hpp has its calls. Throws
// EBUSY, with the cause, if the host's driver has a user.
std::unique_ptr<File> open_function_file(FunctionDriver& function, Process& process,
                                         Descriptor descriptor);

}  // namespace verbena::driver
