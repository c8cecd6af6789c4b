#pragma once

#include <gelf.h>

#include <cstdint>
#include <optional>
#include <string_view>

// Walks over the sections and the defined symbols of an ELF file.
namespace verbena::cpu {

template <class Visit>
void for_each_section(Elf* elf, Visit visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    if (GElf_Shdr header; gelf_getshdr(section, &header) != nullptr) {
      visit(section, header);
    }
  }
}

template <class Visit>
void for_each_symbol(Elf* elf, Visit visit) {
  for_each_section(elf, [&](Elf_Scn* section, const GElf_Shdr& header) {
    Elf_Data* const table = header.sh_type == SHT_SYMTAB ? elf_getdata(section, nullptr) : nullptr;
    GElf_Sym symbol;
    for (int i = 0; table != nullptr && gelf_getsym(table, i, &symbol) != nullptr; ++i) {
      const char* const name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name != nullptr && symbol.st_shndx != SHN_UNDEF) {
        visit(name, symbol);
      }
    }
  });
}

inline std::optional<std::uint64_t> symbol_value(Elf* elf, std::string_view name) {
  std::optional<std::uint64_t> value;
  for_each_symbol(elf, [&](const char* candidate, const GElf_Sym& symbol) {
    if (candidate == name) {
      value = symbol.st_value;
    }
  });
  return value;
}

}  // namespace verbena::cpu
