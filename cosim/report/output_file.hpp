#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

// Both throw InputError, as it is the user's choice of place that fails.
namespace verbena::report {

// Makes the folder if need be, and checks that it can be written to.
void prepare_output_folder(const std::filesystem::path& folder);

// The file appears whole or not at all, and an older one stays until then.
void write_whole_file(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& write);

}  // namespace verbena::report
