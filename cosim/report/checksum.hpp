#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// CRC-64/XZ, as 16 hexadecimal digits.
namespace verbena::report {

std::string checksum(std::string_view bytes);
// Empty for what is no regular file, which might never end.
std::string file_checksum(const std::filesystem::path& path);

}  // namespace verbena::report
