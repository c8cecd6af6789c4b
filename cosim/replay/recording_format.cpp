#include "verbena/cosim/replay/recording_format.hpp"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <istream>

#include "verbena/host/bridge/message.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::recording {
namespace {

constexpr std::string_view kMagic = "\x89verbena\r\n\x1a\n";
constexpr std::uint16_t kFailed = 1;
constexpr std::uint16_t kEventsDue = 2;

// It has a check of its own, so that a damaged size never passes for a file that was cut short.
struct [[gnu::packed]] Head {
  EntryKind kind;
  std::uint16_t flags;
  Client client;
  std::int64_t picoseconds;
  std::uint32_t body_bytes;
  std::uint32_t body_crc;
  std::uint32_t head_crc;
};
static_assert(sizeof(Head) == 28 && std::endian::native == std::endian::little);

std::uint32_t crc_of(std::string_view bytes) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::uint32_t crc_of(const Head& head) {
  return crc_of({reinterpret_cast<const char*>(&head), offsetof(Head, head_crc)});
}

bool is_known(EntryKind kind) {
  using enum EntryKind;
  return (kind >= kCommandLine && kind <= kStart) || (kind >= kMessage && kind <= kFrameIn) ||
         (kind >= kSent && kind <= kFrameOut);
}

}  // namespace

std::string signature() {
  return std::string(kMagic) + bridge::bytes_of_structure(kFormatVersion);
}

void append_entry(std::string& bytes, const Entry& entry) {
  Head head{.kind = entry.kind,
            .flags = static_cast<std::uint16_t>((entry.failed ? kFailed : 0) |
                                                (entry.events_due ? kEventsDue : 0)),
            .client = entry.client,
            .picoseconds = entry.time.count,
            .body_bytes = static_cast<std::uint32_t>(entry.body.size()),
            .body_crc = crc_of(entry.body)};
  head.head_crc = crc_of(head);
  bytes.append(reinterpret_cast<const char*>(&head), sizeof head).append(entry.body);
}

Reader::Reader(std::istream& bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {
  std::string start;
  const bool whole = read(start, signature().size());
  if (!whole && !start.empty() && signature().starts_with(start)) {
    return;
  }
  if (!whole || !start.starts_with(kMagic)) {
    throw InputError({name_}, fmt::format("is {}not a recording; `verbena up --record` makes one",
                                          start.empty() ? "empty, and so " : ""));
  }
  std::string_view rest = std::string_view(start).substr(kMagic.size());
  version_ = bridge::take_structure<std::uint32_t>(rest);
  if (version_ == 0) {
    throw InputError({name_}, "is damaged: there is no format version 0");
  }
  if (version_ > kFormatVersion) {
    throw InputError({name_}, fmt::format("is a recording of format version {}, and this release "
                                          "reads up to version {}; use a newer Verbena",
                                          version_, kFormatVersion));
  }
  offset_ = start.size();
}

// In pieces, so that memory follows the bytes that are there and not those that are claimed.
bool Reader::read(std::string& bytes, std::size_t count) {
  constexpr std::size_t kPiece = std::size_t{1} << 20;
  while (bytes.size() < count && bytes_.good()) {
    const std::size_t had = bytes.size();
    bytes.resize(std::min(count, had + kPiece));
    bytes_.read(&bytes[had], static_cast<std::streamsize>(bytes.size() - had));
    bytes.resize(had + static_cast<std::size_t>(bytes_.gcount()));
  }
  if (bytes_.bad()) {
    throw InputError({name_}, "cannot be read");
  }
  return bytes.size() == count;
}

void Reader::fail(std::string_view cause) const {
  throw InputError({name_},
                   fmt::format("entry {}, at byte {}, is damaged: {}", count_ + 1, offset_, cause));
}

std::optional<Entry> Reader::next() {
  std::string bytes;
  if (!read(bytes, sizeof(Head))) {
    return std::nullopt;
  }
  std::string_view rest = bytes;
  const auto head = bridge::take_structure<Head>(rest);
  Entry entry{.kind = head.kind,
              .time = {head.picoseconds},
              .client = head.client,
              .failed = (head.flags & kFailed) != 0,
              .events_due = (head.flags & kEventsDue) != 0};
  if (head.head_crc != crc_of(head)) {
    fail("its header's checksum is wrong");
  }
  if (!is_known(entry.kind) || (head.flags & ~(kFailed | kEventsDue)) != 0) {
    fail("it is of an unknown kind");
  }
  if (entry.time < time_ || entry.time > kLatestEntry) {
    fail("its time is out of order");
  }
  if (head.body_bytes > kMaxBodyBytes) {
    fail(fmt::format("it is larger than the limit of {} MiB", kMaxBodyBytes >> 20));
  }
  if (!read(entry.body, head.body_bytes)) {
    return std::nullopt;
  }
  if (head.body_crc != crc_of(entry.body)) {
    fail("its checksum is wrong");
  }
  time_ = entry.time;
  offset_ += sizeof head + entry.body.size();
  ++count_;
  return entry;
}

}  // namespace verbena::recording
