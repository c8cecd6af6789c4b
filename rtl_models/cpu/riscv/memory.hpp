#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "verbena/rtl_models/cpu/riscv/instruction.hpp"

namespace verbena::riscv {

inline constexpr std::uint32_t kRamBase = 0x8000'0000;

constexpr bool in_ram(std::uint32_t ram_bytes, std::uint32_t address, std::uint64_t bytes) {
  return address - kRamBase < ram_bytes && bytes <= ram_bytes - (address - kRamBase);
}

struct AddressRange {
  constexpr bool holds(std::uint32_t address) const { return address - begin < size; }
  constexpr bool meets(AddressRange other) const {
    return holds(other.begin) || other.holds(begin);
  }

  std::uint32_t begin = 0;
  std::uint32_t size = 0;
};

// What RAM holds at power-on, with its code decoded. Any number of cores share one.
class Program {
 public:
  struct Segment {
    std::uint32_t address;
    std::span<const char> bytes;
  };

  // The rest of RAM is zero. Instructions outside `code` run too, but are decoded each time.
  Program(std::uint32_t ram_bytes, std::span<const Segment> segments, AddressRange code,
          std::uint32_t entry);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::uint32_t entry() const { return entry_; }

 private:
  friend class Memory;

  int file_;
  std::uint32_t ram_bytes_;
  AddressRange code_;
  std::uint32_t entry_;
  std::vector<Packed> decoded_;  // one for each halfword, then the end marks
};

// One core's RAM. It owns only the pages that it has written, and decoded code only if it has
// changed that.
class Memory {
 public:
  explicit Memory(const Program& program);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  void reset();

  // Both return false unless all of it is RAM.
  bool read(std::uint32_t address, std::span<std::uint8_t> data) const;
  bool write(std::uint32_t address, std::span<const std::uint8_t> data);
  Instruction fetch(std::uint32_t address) const;
  Instruction fetch_quickly(std::uint32_t address) const {
    return code_.holds(address) ? decoded(address)->unpack() : fetch(address);
  }
  std::uint32_t size() const { return size_; }
  bool holds(std::uint32_t address, std::uint64_t bytes) const {
    return in_ram(size_, address, bytes);
  }

  // For the hart's inner loop. A store within `code_bytes` must go through write(), which may move
  // `decoded`.
  std::uint8_t* bytes() const { return bytes_; }
  AddressRange code() const { return code_; }
  AddressRange code_bytes() const { return code_bytes_; }
  const Packed* decoded(std::uint32_t address) const {
    return decoded_ + (address - code_.begin) / 2;
  }

 private:
  const Program& program_;
  std::uint8_t* bytes_;
  std::uint32_t size_ = program_.ram_bytes_;
  AddressRange code_ = program_.code_;
  AddressRange code_bytes_{code_.begin - 3, code_.size + 5};
  const Packed* decoded_ = program_.decoded_.data();
  std::vector<Packed> own_decoded_;
};

}  // namespace verbena::riscv
