#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "verbena/host/driver/driver.hpp"

namespace verbena::driver {

// A failed system call. The text, if any, is for the user.
class FileError : public std::runtime_error {
 public:
  explicit FileError(int error_number, const std::string& text = {})
      : std::runtime_error(text), number(error_number) {}

  int number;
};

// An open file of /dev/infiniband, with Linux's structures. Its calls throw FileError.
class File {
 public:
  // Takes each record that the program can read.
  using Reader = std::function<void(std::string record)>;

  virtual ~File() = default;

  virtual void write(wire::ConstBytes data);
  virtual void ioctl(std::uint32_t request, wire::Bytes argument);
};

// `name` is such as "umad0". The driver's state must be known.
std::unique_ptr<File> open_file(Driver& driver, std::string_view name, File::Reader reader);

}  // namespace verbena::driver
