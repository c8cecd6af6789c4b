#include "verbena/rtl_models/cpu/native_coverage.hpp"

#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>

#include "verbena/rtl_models/cpu/elf_symbols.hpp"

namespace verbena::cpu {
namespace {

// From the start of each call of `hook` to the address after it.
using CallSites = std::map<std::uint64_t, std::uint64_t>;

void find_calls(std::string_view code, std::uint64_t address, std::uint64_t hook,
                CallSites& sites) {
  std::int32_t word = 0;
#if defined(__aarch64__)
  for (std::size_t at = 0; at + 4 <= code.size(); at += 4) {
    std::memcpy(&word, &code[at], sizeof(word));
    const bool is_bl = static_cast<std::uint32_t>(word) >> 26 == 0x25;
    if (is_bl && address + at + (word << 6 >> 4) == hook) {
      sites[address + at] = address + at + 4;
    }
  }
#else
  constexpr char kCallRelative = '\xE8';
  for (std::size_t at = 0; at + 5 <= code.size(); ++at) {
    std::memcpy(&word, &code[at + 1], sizeof(word));
    if (code[at] == kCallRelative && address + at + 5 + word == hook) {
      sites[address + at] = address + at + 5;
    }
  }
#endif
}

// A block that never ran has no count, so the blocks are found in the code.
CallSites blocks_of(Elf* elf) {
  CallSites sites;
  const std::optional<std::uint64_t> hook = symbol_value(elf, "__sanitizer_cov_trace_pc");
  for_each_section(elf, [&](Elf_Scn* section, const GElf_Shdr& header) {
    const Elf_Data* const data = elf_rawdata(section, nullptr);
    if (hook && (header.sh_flags & SHF_EXECINSTR) != 0 && data != nullptr) {
      find_calls({static_cast<const char*>(data->d_buf), data->d_size}, header.sh_addr, *hook,
                 sites);
    }
  });
  return sites;
}

}  // namespace

NativeCoverage::NativeCoverage(const std::filesystem::path& file, std::uintptr_t load_address)
    : load_address_(load_address) {
  std::ifstream stream(file, std::ios::binary);
  image_.assign(std::istreambuf_iterator<char>(stream), {});
}

void NativeCoverage::count(const void* address) {
  ++counts_[reinterpret_cast<std::uintptr_t>(address) - load_address_];
}

LineCoverage NativeCoverage::lines() const {
  std::string bytes = image_;
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(bytes.data(), bytes.size()), elf_end);
  const CallSites blocks = blocks_of(elf.get());
  std::map<std::uint64_t, std::uint64_t> function_ends;
  for_each_symbol(elf.get(), [&](const char* /*name*/, const GElf_Sym& symbol) {
    if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
      function_ends[symbol.st_value] = symbol.st_value + symbol.st_size;
    }
  });
  const auto is_instrumented = [&](std::uint64_t function) {
    const auto first = blocks.lower_bound(function);
    return first != blocks.end() && first->first < function_ends[function];
  };
  // A function's prologue comes before the call of its first block.
  const auto count_at = [&](std::uint64_t function, std::uint64_t address) -> std::uint64_t {
    const auto first = blocks.lower_bound(function);
    const auto block = address < first->first ? first : std::prev(blocks.upper_bound(address));
    const auto counted = counts_.find(block->second);
    return counted != counts_.end() ? counted->second : 0;
  };
  return line_coverage(elf.get(), is_instrumented, count_at);
}

}  // namespace verbena::cpu
