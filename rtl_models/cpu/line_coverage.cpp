#include "verbena/rtl_models/cpu/line_coverage.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <tuple>
#include <utility>

#include "verbena/rtl_models/cpu/elf_symbols.hpp"

namespace verbena::cpu {
namespace {

struct CountedFunction {
  std::string symbol;
  std::uint64_t end = 0;
  bool is_placed = false;  // its first line has been seen
};

// One row of a line table that starts a statement.
struct Statement {
  std::uint64_t address = 0;
  std::string file;
  int line = 0;
};

template <class Visit>
void for_each_statement(Dwarf* dwarf, Visit visit) {
  Dwarf_CU* at = nullptr;
  for (Dwarf_Die unit; dwarf_get_units(dwarf, at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
    Dwarf_Attribute attribute;
    const char* const folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    Dwarf_Lines* rows = nullptr;
    std::size_t count = 0;
    dwarf_getsrclines(&unit, &rows, &count);
    for (std::size_t i = 0; i < count; ++i) {
      Dwarf_Line* const row = dwarf_onesrcline(rows, i);
      const char* const file = dwarf_linesrc(row, nullptr, nullptr);
      Statement statement;
      bool starts_statement = false;
      bool ends_sequence = false;
      dwarf_linebeginstatement(row, &starts_statement);
      dwarf_lineendsequence(row, &ends_sequence);
      dwarf_lineaddr(row, &statement.address);
      dwarf_lineno(row, &statement.line);
      if (file != nullptr && starts_statement && !ends_sequence && statement.line > 0) {
        statement.file = std::filesystem::path(folder != nullptr ? folder : "") / file;
        visit(statement);
      }
    }
  }
}

}  // namespace

// A line counts as its most frequent statement does, summed over the functions that have it.
LineCoverage line_coverage(Elf* image, const std::function<bool(std::uint64_t)>& is_counted,
                           const ExecutionCount& count_at) {
  std::map<std::uint64_t, CountedFunction> functions;
  for_each_symbol(image, [&](const char* name, const GElf_Sym& symbol) {
    if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && is_counted(symbol.st_value)) {
      functions.try_emplace(symbol.st_value,
                            CountedFunction{name, symbol.st_value + symbol.st_size});
    }
  });
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(image, DWARF_C_READ, nullptr),
                                                      dwarf_end);
  LineCoverage coverage;
  std::map<std::tuple<std::uint64_t, const FileCoverage*, int>, std::uint64_t> most_in_function;
  for_each_statement(dwarf.get(), [&](const Statement& statement) {
    const auto after = functions.upper_bound(statement.address);
    // The compiler's own routines name sources that only its builder had.
    if (after == functions.begin() || statement.address >= std::prev(after)->second.end ||
        std::string_view(statement.file).find("/libgcc/") != std::string_view::npos) {
      return;
    }
    auto& [start, function] = *std::prev(after);
    FileCoverage& file = coverage[statement.file];
    const std::uint64_t count = count_at(start, statement.address);
    std::uint64_t& most = most_in_function[{start, &file, statement.line}];
    file.lines[statement.line] += std::max(most, count) - most;
    most = std::max(most, count);
    if (!std::exchange(function.is_placed, true)) {
      file.functions[function.symbol] = {statement.line, count};
    }
  });
  return coverage;
}

}  // namespace verbena::cpu
