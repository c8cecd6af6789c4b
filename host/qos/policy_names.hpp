#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "verbena/host/qos/statement.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos {

// Finds a policy's port groups or QoS levels by name. As in OpenSM, names ignore case, and the
// first definition of a name wins.
class NameIndex {
 public:
  explicit NameIndex(const char* kind) : kind_(kind) {}

  void define(const Statement& statement, const Name& name, std::size_t index, Warnings& warnings);
  std::optional<std::size_t> find(const std::string& compared) const;
  // Throws InputError at `statement` if the name is undefined.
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
