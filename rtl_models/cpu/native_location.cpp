#include "verbena/rtl_models/cpu/native_location.hpp"

#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <memory>

#include "verbena/rtl_models/cpu/source_frames.hpp"

namespace verbena::cpu {
namespace {

bool is_firmware_image(Dwfl_Module* module) {
  for (int i = dwfl_module_getsymtab(module) - 1; i > 0; --i) {
    GElf_Sym symbol;
    const char* const name = dwfl_module_getsym(module, i, &symbol, nullptr);
    if (name != nullptr && std::string_view(name) == "verbena_firmware") {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string describe_native_location(std::span<const std::uintptr_t> calls) {
  // Only what is in the files themselves: the standard search may ask servers.
  static constexpr Dwfl_Callbacks kCallbacks{
      .find_elf = dwfl_linux_proc_find_elf,
      .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                           GElf_Word, char**) { return -1; }};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> process(dwfl_begin(&kCallbacks), dwfl_end);
  dwfl_linux_proc_report(process.get(), getpid());
  dwfl_report_end(process.get(), nullptr, nullptr);

  std::vector<SourceFrame> frames;
  for (const std::uintptr_t address : calls) {
    Dwfl_Module* const module = dwfl_addrmodule(process.get(), address);
    if (module == nullptr) {
      continue;
    }
    const char* const symbol = dwfl_module_addrname(module, address);
    std::string function = symbol != nullptr ? function_name(symbol) : "";
    if (function.starts_with("verbena::firmware::") || is_firmware_image(module)) {
      Dwarf_Addr bias = 0;
      dwfl_module_getelf(module, &bias);
      Dwarf* const dwarf = dwfl_module_getdwarf(module, &bias);
      add_source_frames(dwarf, address - bias, std::move(function), frames);
    }
  }
  return frames.empty() ? "an unknown place" : describe_frames(std::move(frames));
}

}  // namespace verbena::cpu
