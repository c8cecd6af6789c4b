#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace verbena::driver {

// Those who depend on a host's driver, and so keep it from lending its function.
class FunctionUsers {
 public:
  // Counts a program's device file for as long as this lasts.
  class OpenFile {
   public:
    OpenFile(FunctionUsers& users, std::string_view name)
        : users_(users), name_(users.files_.emplace(name)) {}
    ~OpenFile() { users_.files_.erase(name_); }
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;

   private:
    FunctionUsers& users_;
    std::multiset<std::string>::iterator name_;
  };

  // `cause` answers as why_busy() does, for the users that are not programs.
  void set_scenario_use(std::function<std::string()> cause) { scenario_use_ = std::move(cause); }

  // Such as "the subnet manager runs on it". Empty if there is no user.
  std::string why_busy() const;

 private:
  std::function<std::string()> scenario_use_;
  std::multiset<std::string> files_;
};

}  // namespace verbena::driver
