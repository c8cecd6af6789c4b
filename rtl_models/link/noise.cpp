#include "verbena/rtl_models/link/noise.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "verbena/rtl_models/sim/serialize.hpp"

namespace verbena::link {

using namespace wire;

NoiseSource::NoiseSource(const Noise& noise, std::uint64_t seed) : noise_(noise), random_(seed) {
  for (const double share : {noise.bit_error_rate, noise.mad_loss}) {
    if (std::isnan(share) || share < 0 || share > 1) {
      throw std::invalid_argument("an error rate lies between 0 and 1");
    }
  }
  clean_bits_ = draw_gap();
}

unsigned NoiseSource::strike(const sim::LinkFrame& frame) {
  const sim::Packet* packet = frame.packet;
  const std::uint64_t bits =
      std::uint64_t{packet != nullptr ? packet->bytes : flow_control::kBytes} * 8;
  const bool aimed_at = packet != nullptr && is_target(*packet) && uniform() < noise_.mad_loss;
  if (clean_bits_ >= bits && !aimed_at) {
    clean_bits_ -= bits;
    return 0;
  }

  std::vector<std::uint8_t> bytes =
      packet != nullptr ? sim::serialize(*packet) : sim::serialize(frame.flow_control);
  unsigned flipped = 0;
  const auto flip = [&](std::uint64_t bit) {
    bytes[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
    ++flipped;
  };
  for (; clean_bits_ < bits; clean_bits_ += 1 + draw_gap()) {
    flip(clean_bits_);
  }
  clean_bits_ -= bits;
  if (flipped == 0) {
    flip(random_() % bits);
  }
  return sim::crcs_hold(bytes) ? 0 : flipped;
}

bool NoiseSource::is_target(const sim::Packet& packet) const {
  if (packet.destination_qp > kGeneralServicesQp || !packet.payload ||
      packet.payload_bytes != kMadBytes) {
    return false;
  }
  if (!noise_.attribute) {
    return true;
  }
  const ConstBytes bytes(packet.payload.get(), kMadBytes);
  const bool passes_through = mad::kClass.get(bytes) == MadClass::kDirectedRoute &&
                              smp::kHopPointer.get(bytes) < smp::kHopCount.get(bytes);
  return mad::kAttribute.get(bytes) == *noise_.attribute && !is_response(mad::kMethod.get(bytes)) &&
         !passes_through;
}

// From 0 up to but not 1. The standard distributions differ between libraries.
double NoiseSource::uniform() {
  return static_cast<double>(random_() >> 11) * 0x1p-53;
}

// The gaps between independent errors are geometric.
std::uint64_t NoiseSource::draw_gap() {
  constexpr double kLongerThanAnyRun = 0x1p62;
  const double gap = noise_.bit_error_rate == 0
                         ? kLongerThanAnyRun
                         : std::log1p(-uniform()) / std::log1p(-noise_.bit_error_rate);
  return static_cast<std::uint64_t>(std::min(gap, kLongerThanAnyRun));
}

}  // namespace verbena::link
