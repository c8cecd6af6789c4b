#pragma once

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/warnings.hpp"

// What the tests of every input format need.
namespace verbena::test {

inline void check_message(const std::string& message, const std::string& place,
                          const std::string& cause) {
  BOOST_TEST((message.starts_with(place + ": ") && message.find(cause) != std::string::npos),
             "expected [" << place << ": ..." << cause << "...], got [" << message << ']');
}

template <class Action>
void check_error(Action action, const std::string& place, const std::string& cause) {
  std::string message = "no error";
  try {
    action();
  } catch (const InputError& error) {
    message = error.what();
  }
  check_message(message, place, cause);
}

inline void check_one_warning(const Warnings& warnings, const std::string& place,
                              const std::string& cause) {
  BOOST_TEST_REQUIRE(warnings.size() == 1U, warnings.size() << " warnings for " << cause);
  check_message(warnings.front(), place, cause);
}

// A fixture: the case runs in an empty folder of its own.
class InScratchFolder {
 public:
  InScratchFolder() {
    BOOST_REQUIRE(mkdtemp(folder_.data()) != nullptr);
    std::filesystem::current_path(folder_);
  }
  InScratchFolder(const InScratchFolder&) = delete;
  InScratchFolder& operator=(const InScratchFolder&) = delete;
  ~InScratchFolder() {
    std::error_code ignored;
    std::filesystem::current_path(previous_, ignored);
    std::filesystem::remove_all(folder_, ignored);
  }

  static void write(const std::filesystem::path& path, std::string_view content) {
    std::filesystem::create_directories(absolute(path).parent_path());
    std::ofstream(path, std::ios::binary) << content;
  }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::string folder_ = std::filesystem::temp_directory_path() / "verbena-XXXXXX";
};

}  // namespace verbena::test
