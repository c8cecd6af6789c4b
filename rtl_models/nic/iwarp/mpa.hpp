#pragma once

#include <optional>
#include <vector>

#include "verbena/firmware/wire/iwarp.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c.hpp"

namespace verbena::chip {

// One direction of an MPA stream (RFC 5044), at the start of an FPDU.
class MpaFramer {
 public:
  struct Fpdu {
    std::size_t bytes = 0;  // on the wire
    wire::ConstBytes ulpdu;
    std::optional<wire::rdmap::Cause> fault;
  };

  // Without `crc` that field is sent as zero, and not checked. `position` is the distance from the
  // stream's first FPDU, modulo any multiple of 512.
  MpaFramer(blocks::Crc32c* crc, bool markers, std::uint32_t position)
      : crc_(crc), markers_(markers), position_(position) {}

  // The MULPDU: what fits a TCP segment of this size, wherever the markers fall.
  std::uint32_t largest_ulpdu(std::uint32_t segment_bytes) const;
  // Whether the next FPDU would hold a marker, and end just before another.
  bool ends_at_marker(std::size_t ulpdu_bytes) const;

  // Makes the next FPDU in `out`, of a ULPDU that comes in two parts.
  void frame(wire::ConstBytes header, wire::ConstBytes payload, std::vector<std::uint8_t>& out);
  // The FPDU that `stream` begins with, once it is whole. Its ULPDU lies in `stream` or `room`.
  std::optional<Fpdu> unframe(wire::ConstBytes stream, std::vector<std::uint8_t>& room);

 private:
  // Both count from the start of the FPDU.
  std::size_t first_marker() const;
  std::size_t length_offset() const;
  std::size_t fpdu_bytes(std::size_t ulpdu_bytes) const;
  std::uint32_t pointer_at(std::size_t marker) const;
  std::uint32_t crc_of(wire::ConstBytes bytes) const;

  blocks::Crc32c* crc_;
  bool markers_;
  std::uint32_t position_;
};

}  // namespace verbena::chip
