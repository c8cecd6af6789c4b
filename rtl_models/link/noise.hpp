#pragma once

#include <cstdint>
#include <optional>
#include <random>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/rtl_models/sim/link_frame.hpp"

namespace verbena::link {

// What befalls the frames that arrive at one port.
struct Noise {
  double bit_error_rate = 0;
  double mad_loss = 0;  // the share of MADs that are struck
  // Narrows `mad_loss` to requests for this attribute and, of directed routes, those that end here.
  std::optional<wire::AttributeId> attribute;

  bool operator==(const Noise&) const = default;
};

// Flips bits of packets and flow-control packets.
class NoiseSource {
 public:
  // Throws std::invalid_argument unless both rates lie in 0 to 1.
  NoiseSource(const Noise& noise, std::uint64_t seed);

  const Noise& noise() const { return noise_; }
  // The bits that were flipped in a frame whose CRCs now fail, or else 0.
  unsigned strike(const sim::LinkFrame& frame);

 private:
  bool is_target(const sim::Packet& packet) const;
  double uniform();
  std::uint64_t draw_gap();

  Noise noise_;
  std::mt19937_64 random_;
  std::uint64_t clean_bits_ = 0;  // before the next error, so that a clean frame costs no draw
};

}  // namespace verbena::link
