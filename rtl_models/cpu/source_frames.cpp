#include "verbena/rtl_models/cpu/source_frames.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

namespace verbena::cpu {
namespace {

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* name =
      dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  name = name != nullptr ? name : dwarf_diename(&function);
  return name != nullptr ? function_name(name) : "";
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

// Not dwarf_addrdie: the functions that the linker dropped leave holes that spoil .debug_aranges.
bool find_unit(Dwarf* dwarf, std::uint64_t address, Dwarf_Die& unit) {
  Dwarf_CU* at = nullptr;
  while (dwarf_get_units(dwarf, at, &at, nullptr, nullptr, &unit, nullptr) == 0) {
    if (dwarf_haspc(&unit, address) == 1) {
      return true;
    }
  }
  return false;
}

// The inlined calls that `address` is in, outermost first.
void find_inlined(Dwarf_Die& parent, std::uint64_t address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const bool inside = dwarf_haspc(&child, address) == 1;
    if (inside && dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
      calls.push_back(child);
    }
    if (inside || dwarf_tag(&child) == DW_TAG_namespace) {
      find_inlined(child, address, calls);
    }
    if (inside) {
      return;
    }
  }
}

bool is_plumbing(const SourceFrame& frame) {
  const auto in = [&](std::string_view folder) {
    return frame.file.find(folder) != std::string::npos;
  };
  return frame.function.starts_with("verbena::hal::") || in("firmware/hal/") ||
         in("firmware/riscv/") || in("firmware/native/") || in("firmware/regs/access.h") ||
         in("firmware/wire/field.hpp") || in("/include/c++/") || in("picolibc") || in("/libgcc/");
}

std::string describe(const SourceFrame& frame) {
  if (frame.function.empty()) {
    return fmt::format("the code at {:#x}", frame.address);
  }
  return frame.line == 0
             ? fmt::format("{} (at {:#x})", frame.function, frame.address)
             : fmt::format("{} ({}:{})", frame.function,
                           std::filesystem::path(frame.file).filename().string(), frame.line);
}

}  // namespace

std::string function_name(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> full(
      std::strncmp(symbol, "_Z", 2) == 0 ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
                                         : nullptr,
      std::free);
  std::string name = full ? full.get() : symbol;
  int depth = 0;
  for (std::size_t i = name.rfind(')'); i != std::string::npos; --i) {
    depth += static_cast<int>(name[i] == ')') - static_cast<int>(name[i] == '(');
    if (depth == 0) {
      name.resize(i);
      break;
    }
  }
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) {
    name.erase(at, kAnonymous.size());
  }
  return name;
}

void add_source_frames(Dwarf* dwarf, std::uint64_t address, std::string function,
                       std::vector<SourceFrame>& frames) {
  SourceFrame frame{.address = address};
  const auto set_place = [&](const char* file, int line) {
    frame.file = file != nullptr ? file : "";
    frame.line = line;
  };
  if (Dwarf_Die unit; dwarf != nullptr && find_unit(dwarf, address, unit)) {
    if (Dwarf_Line* const line = dwarf_getsrc_die(&unit, address)) {
      dwarf_lineno(line, &frame.line);
      set_place(dwarf_linesrc(line, nullptr, nullptr), frame.line);
    }
    std::vector<Dwarf_Die> calls;
    find_inlined(unit, address, calls);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);
    for (; !calls.empty(); calls.pop_back()) {
      frame.function = name_of(calls.back());
      frames.push_back(frame);
      set_place(dwarf_filesrc(files, number_of(calls.back(), DW_AT_call_file), nullptr, nullptr),
                static_cast<int>(number_of(calls.back(), DW_AT_call_line)));
    }
  }
  frame.function = std::move(function);
  frames.push_back(frame);
}

std::string describe_frames(std::vector<SourceFrame> frames) {
  constexpr std::size_t kShown = 3;
  if (!std::ranges::all_of(frames, is_plumbing)) {
    std::erase_if(frames, is_plumbing);
  }
  std::string text = describe(frames.front());
  for (std::size_t i = 1; i < std::min(frames.size(), kShown); ++i) {
    text += ", called from " + describe(frames[i]);
  }
  return text;
}

}  // namespace verbena::cpu
