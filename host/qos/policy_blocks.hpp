#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "verbena/host/qos/statement.hpp"

namespace verbena::qos {

// Walks the nested blocks of a policy file. A misplaced statement throws InputError.
class PolicyBlocks {
 public:
  using Read = std::function<void(const Statement&)>;

  enum class Kind : std::uint8_t { kBlock, kOnce, kRequired, kRepeated };

  struct Entry {
    std::string_view key;
    Kind kind;
    Read read;
  };

  explicit PolicyBlocks(const TextFile& file) : statements_(Statement::all_of(file)) {}

  // Reads up to the end of the block that `opening` began, or of the file if that is null.
  // Each returns how many statements were directly inside.
  std::size_t read(const Statement* opening, std::initializer_list<Entry> entries);
  std::size_t read_lines(const Statement* opening, const Read& read);

 private:
  std::vector<Statement> statements_;
  std::size_t next_ = 0;
};

}  // namespace verbena::qos
