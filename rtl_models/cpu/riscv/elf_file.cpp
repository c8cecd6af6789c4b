#include "verbena/rtl_models/cpu/riscv/elf_file.hpp"

#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "verbena/rtl_models/cpu/elf_symbols.hpp"
#include "verbena/rtl_models/cpu/source_frames.hpp"

namespace verbena::riscv {
namespace {

using cpu::for_each_section;
using cpu::for_each_symbol;

constexpr std::uintmax_t kLargestFile = 256 << 20;

void require(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw std::invalid_argument(otherwise);
  }
}

std::string read_whole(const std::filesystem::path& file) {
  std::error_code error;
  const auto status = std::filesystem::status(file, error);
  require(!error, "it cannot be read: " + error.message());
  require(is_regular_file(status), is_directory(status) ? "it is a folder" : "it is not a file");
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  require(size <= kLargestFile, "it is larger than 256 MiB");
  std::string bytes(size, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw std::invalid_argument(std::string("it cannot be read: ") + std::strerror(errno));
  }
  return bytes;
}

std::string machine_name(unsigned machine) {
  switch (machine) {
    case EM_X86_64:
      return "x86-64";
    case EM_386:
      return "x86";
    case EM_AARCH64:
      return "AArch64";
    case EM_ARM:
      return "ARM";
    default:
      return fmt::format("machine {}", machine);
  }
}

// From the Tag_RISCV_arch attribute, such as "rv32i2p1_m2p0_zicsr2p0". None if it has no such tag.
std::vector<std::string> extensions_of(Elf* elf) {
  constexpr GElf_Word kAttributesSection = 0x7000'0003;
  constexpr std::string_view kTagAndBase = "\x05rv32";
  std::vector<std::string> names;
  for_each_section(elf, [&](Elf_Scn* section, const GElf_Shdr& header) {
    const Elf_Data* const data =
        header.sh_type == kAttributesSection ? elf_rawdata(section, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr) {
      return;
    }
    std::string_view text(static_cast<const char*>(data->d_buf), data->d_size);
    const std::size_t tag = text.find(kTagAndBase);
    text = tag == std::string_view::npos ? "" : text.substr(tag + kTagAndBase.size());
    std::istringstream list{std::string(text.substr(0, text.find('\0')))};
    for (std::string name; std::getline(list, name, '_');) {
      const auto drop_digits = [&] { name.erase(name.find_last_not_of("0123456789") + 1); };
      drop_digits();
      if (name.size() > 2 && name.back() == 'p' && std::isdigit(name[name.size() - 2]) != 0) {
        name.pop_back();
        drop_digits();
      }
      names.push_back(name);
    }
  });
  return names;
}

bool is_code(Elf_Scn* section) {
  GElf_Shdr header;
  return gelf_getshdr(section, &header) != nullptr && (header.sh_flags & SHF_EXECINSTR) != 0;
}

// Grows `range` to hold some more of RAM, in whole halfwords.
void extend(AddressRange& range, std::uint64_t address, std::uint64_t size) {
  auto begin = static_cast<std::uint32_t>(address) & ~1U;
  auto end = static_cast<std::uint32_t>(address + size + 1) & ~1U;
  if (range.size != 0) {
    end = std::max(end, range.begin + range.size);
    begin = std::min(begin, range.begin);
  }
  range = {begin, end - begin};
}

}  // namespace

ElfFile::ElfFile(const std::filesystem::path& file, std::uint32_t ram_bytes)
    : bytes_(read_whole(file)), ram_bytes_(ram_bytes), elf_(nullptr, elf_end) {
  require(!bytes_.empty(), "it is empty");
  require(bytes_.starts_with(ELFMAG), "it is not an ELF file");
  require(bytes_.size() >= sizeof(Elf32_Ehdr), "it is truncated");
  elf_version(EV_CURRENT);
  elf_.reset(elf_memory(bytes_.data(), bytes_.size()));
  check_header();
  check_extensions();
  load();
  list_functions();
}

void ElfFile::check_header() const {
  GElf_Ehdr header;
  require(gelf_getehdr(handle(), &header) != nullptr, "its ELF header is damaged or truncated");
  require(header.e_ident[EI_DATA] == ELFDATA2LSB, "it is big-endian");
  require(header.e_machine == EM_RISCV,
          fmt::format("it is for {}, not for RISC-V", machine_name(header.e_machine)));
  require(header.e_ident[EI_CLASS] == ELFCLASS32,
          "it is 64-bit, and the core is RV32IMAC (-march=rv32imac -mabi=ilp32)");
  require(header.e_type == ET_EXEC, "it is an object file or a library, not a linked executable");
  require((header.e_flags & EF_RISCV_FLOAT_ABI) == EF_RISCV_FLOAT_ABI_SOFT,
          "it uses a floating-point ABI, and the core has no FPU (-march=rv32imac -mabi=ilp32)");
  require(header.e_phoff + header.e_phnum * sizeof(Elf32_Phdr) <= bytes_.size() &&
              header.e_shoff + header.e_shnum * sizeof(Elf32_Shdr) <= bytes_.size(),
          "it is truncated");
}

void ElfFile::check_extensions() const {
  constexpr std::array<std::string_view, 19> kImplemented{
      "i",     "e",     "m",      "a",   "c",   "b",   "zicsr", "zifencei",    "zicntr",   "zihpm",
      "zmmul", "zaamo", "zalrsc", "zca", "zba", "zbb", "zbs",   "zihintpause", "zihintntl"};
  std::vector<std::string> missing = extensions_of(handle());
  std::erase_if(missing, [&](const std::string& name) {
    return std::ranges::find(kImplemented, name) != kImplemented.end();
  });
  // Test suites are built for RV32G whatever they test, and look at misa before they use the FPU.
  const bool is_test_for_rv32g = missing == std::vector<std::string>{"f", "d"} && symbol("tohost");
  require(missing.empty() || is_test_for_rv32g,
          fmt::format("it was built for extensions that the core lacks ({}); the core has "
                      "-march=rv32imac_zba_zbb_zbs",
                      fmt::join(missing, ", ")));
}

void ElfFile::load() {
  GElf_Ehdr header;
  gelf_getehdr(handle(), &header);
  std::vector<Program::Segment> segments;
  AddressRange loaded;
  for (int i = 0; i < header.e_phnum; ++i) {
    GElf_Phdr segment;
    require(gelf_getphdr(handle(), i, &segment) != nullptr, "its program headers are damaged");
    if (segment.p_type != PT_LOAD || segment.p_memsz == 0) {
      continue;
    }
    require(segment.p_filesz <= segment.p_memsz, "its program headers are damaged");
    require(segment.p_filesz == 0 || segment.p_offset + segment.p_filesz <= bytes_.size(),
            "it is truncated");
    for (const auto address : {segment.p_vaddr, segment.p_paddr}) {
      require(in_ram(ram_bytes_, static_cast<std::uint32_t>(address), segment.p_memsz),
              fmt::format("its segment of {} bytes at {:#x} lies outside RAM ({} KiB at {:#x}, "
                          "which firmware.ram sets)",
                          segment.p_memsz, address, ram_bytes_ / 1024, kRamBase));
    }
    if (segment.p_filesz != 0) {
      segments.push_back({static_cast<std::uint32_t>(segment.p_paddr),
                          {&bytes_[segment.p_offset], segment.p_filesz}});
    }
    extend(loaded, segment.p_vaddr, segment.p_memsz);
  }
  const auto entry = static_cast<std::uint32_t>(header.e_entry);
  // A segment may mix code with data, whose stores would then be slow. Not every linker script
  // marks its segments as executable, either.
  const AddressRange sections = code_sections();
  const AddressRange code = sections.size != 0 ? sections : loaded;
  require(loaded.size != 0, "it has no code");
  require(code.holds(entry) && entry % 2 == 0,
          fmt::format("its entry point {:#x} is not in its code", entry));
  program_.emplace(ram_bytes_, segments, code, entry);
}

AddressRange ElfFile::code_sections() const {
  AddressRange code;
  for_each_section(handle(), [&](Elf_Scn* section, const GElf_Shdr& header) {
    if (is_code(section) &&
        in_ram(ram_bytes_, static_cast<std::uint32_t>(header.sh_addr), header.sh_size)) {
      extend(code, header.sh_addr, header.sh_size);
    }
  });
  return code;
}

void ElfFile::list_functions() {
  const AddressRange code = code_sections();
  for_each_symbol(handle(), [&](const char* name, const GElf_Sym& symbol) {
    const auto address = static_cast<std::uint32_t>(symbol.st_value);
    const bool is_label = GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE &&
                          is_code(elf_getscn(handle(), symbol.st_shndx)) &&
                          std::strchr("$.", *name) == nullptr;
    if (code.holds(address) && (GELF_ST_TYPE(symbol.st_info) == STT_FUNC || is_label)) {
      functions_.push_back(
          {{address, static_cast<std::uint32_t>(symbol.st_size)}, cpu::function_name(name)});
    }
  });
  std::ranges::stable_sort(functions_, {}, [](const Function& function) {
    return std::pair(function.code.begin, ~function.code.size);
  });
  // Aliases and labels inside a function go. A label of no size reaches to whatever comes next.
  std::vector<Function> kept;
  for (Function& function : functions_) {
    if (kept.empty() || (function.code.begin != kept.back().code.begin &&
                         !kept.back().code.holds(function.code.begin))) {
      kept.push_back(std::move(function));
    }
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (AddressRange& range = kept[i].code; range.size == 0) {
      range.size =
          (i + 1 < kept.size() ? kept[i + 1].code.begin : code.begin + code.size) - range.begin;
    }
  }
  functions_ = std::move(kept);
}

std::optional<std::uint32_t> ElfFile::symbol(std::string_view name) const {
  return std::optional<std::uint32_t>(cpu::symbol_value(handle(), name));
}

const Function* ElfFile::function_at(std::uint32_t address) const {
  const auto after = std::ranges::upper_bound(
      functions_, address, {}, [](const Function& function) { return function.code.begin; });
  return after != functions_.begin() && after[-1].code.holds(address) ? &after[-1] : nullptr;
}

}  // namespace verbena::riscv
