#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "verbena/firmware/wire/units.hpp"

// The bytes of a recording. docs/recordings.md has the format; no number here may change.
namespace verbena::recording {

inline constexpr std::uint32_t kFormatVersion = 2;
// Large enough for any message of the bridge.
inline constexpr std::size_t kMaxBodyBytes = std::size_t{65} << 20;
inline constexpr Picoseconds kLatestEntry = milliseconds(std::int64_t{51} * 24 * 60 * 60 * 1000);

enum class EntryKind : std::uint16_t {
  // Setup: what the fabric was built from.
  kCommandLine = 1,
  kTextFile,
  kReference,
  kStart,
  // Inputs, which arrive between runs of the calendar.
  kMessage = 16,
  kClientLeft,
  kSubnetUp,
  kTrafficStart,
  kTimePassed,
  kEnd,
  kFrameIn,
  // Outputs: what the fabric did to a program or a TAP device.
  kSent = 64,
  kDmaRead,
  kDmaWrite,
  kSysfs,
  kFrameOut,
};

constexpr bool is_setup(EntryKind kind) {
  return kind < EntryKind::kMessage;
}
constexpr bool is_output(EntryKind kind) {
  return kind >= EntryKind::kSent;
}

// Clients are numbered from 1, in the order of their first messages.
enum class Client : std::uint32_t {};

struct Entry {
  EntryKind kind{};
  Picoseconds time;
  Client client{};
  bool failed = false;      // of a DMA: the memory was not there
  bool events_due = false;  // of an input: it came before events of its own time
  std::string body;
};

// The magic bytes and format version that start a recording.
std::string signature();
void append_entry(std::string& bytes, const Entry& entry);

class Reader {
 public:
  // Throws InputError if it is no recording, or of a later version. `name` is for errors.
  Reader(std::istream& bytes, std::string name);

  // Returns nothing when no whole entry is left. Throws InputError if the next one is damaged.
  std::optional<Entry> next();
  std::uint32_t version() const { return version_; }
  const std::string& name() const { return name_; }

 private:
  bool read(std::string& bytes, std::size_t count);
  [[noreturn]] void fail(std::string_view cause) const;

  std::istream& bytes_;
  std::string name_;
  std::uint32_t version_ = 0;
  std::uint64_t offset_ = 0;  // of the next entry
  std::uint64_t count_ = 0;
  Picoseconds time_;
};

}  // namespace verbena::recording
