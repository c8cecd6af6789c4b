#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "verbena/host/qos/statement.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos {

// A policy's groups, or its levels. As in OpenSM, case does not matter and the first of a name
// counts.
class NameIndex {
 public:
  explicit NameIndex(const char* kind) : kind_(kind) {}

  void define(const Statement& statement, const Name& name, std::size_t index, Warnings& warnings);
  std::optional<std::size_t> find(const std::string& compared) const;
  // Fails `statement` if there is no such name.
  std::size_t at(const Statement& statement, const Name& name) const;

 private:
  struct Known {
    std::size_t index;
    std::string shown;
    std::size_t line;
  };

  const char* kind_;
  std::map<std::string, Known> known_;
};

}  // namespace verbena::qos
