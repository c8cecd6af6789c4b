#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/rtl_models/cpu/riscv/memory.hpp"

struct Elf;

namespace verbena::riscv {

struct Function {
  AddressRange code;
  std::string name;
};

// An executable that the hart can run. It keeps a copy, so the file may be rebuilt during a run.
class ElfFile {
 public:
  // Throws std::invalid_argument with a clause that says what the file is instead.
  ElfFile(const std::filesystem::path& file, std::uint32_t ram_bytes);

  Elf* handle() const { return elf_.get(); }
  const Program& program() const { return *program_; }
  std::optional<std::uint32_t> symbol(std::string_view name) const;
  // By address.
  const std::vector<Function>& functions() const { return functions_; }
  // Null if there is none.
  const Function* function_at(std::uint32_t address) const;

 private:
  void check_header() const;
  void check_extensions() const;
  void load();
  AddressRange code_sections() const;
  void list_functions();

  std::string bytes_;
  std::uint32_t ram_bytes_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::optional<Program> program_;
  std::vector<Function> functions_;
};

}  // namespace verbena::riscv
