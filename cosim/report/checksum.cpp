#include "verbena/cosim/report/checksum.hpp"

#include <fmt/core.h>
#include <isa-l/crc64.h>

#include <array>
#include <cstdint>
#include <fstream>

namespace verbena::report {
namespace {

std::uint64_t crc_after(std::uint64_t crc, std::string_view bytes) {
  return crc64_ecma_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace

std::string checksum(std::string_view bytes) {
  return fmt::format("{:016x}", crc_after(0, bytes));
}

std::string file_checksum(const std::filesystem::path& path) {
  if (std::error_code absent; !is_regular_file(path, absent)) {
    return "";
  }
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> piece{};
  std::uint64_t crc = 0;
  while (file.read(piece.data(), piece.size()).gcount() > 0) {
    crc = crc_after(crc, {piece.data(), static_cast<std::size_t>(file.gcount())});
  }
  return fmt::format("{:016x}", crc);
}

}  // namespace verbena::report
