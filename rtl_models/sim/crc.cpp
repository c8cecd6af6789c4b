#include "verbena/rtl_models/sim/crc.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>

#include "verbena/firmware/wire/headers.hpp"

namespace verbena::sim {

using namespace wire;

std::uint32_t icrc(ConstBytes packet) {
  const bool global = lrh::kNextHeader.get(packet) == NextHeader::kGrh;
  std::array<std::uint8_t, lrh::kBytes + grh::kBytes + bth::kBytes> copy{};
  const Bytes headers = Bytes(copy).first(copy.size() - (global ? 0 : grh::kBytes));
  std::copy_n(packet.begin(), headers.size(), headers.begin());

  // What switches and routers may change counts as all ones.
  if (global) {
    std::fill_n(headers.begin(), lrh::kBytes, 0xFF);
    for (const Field<> field : {grh::kTrafficClass, grh::kFlowLabel, grh::kHopLimit}) {
      field.set(headers.subspan(lrh::kBytes), ~0U);
    }
  } else {
    lrh::kVl.set(headers, Vl{15});
  }
  bth::kCongestion.set(headers.last(bth::kBytes), ~0U);

  const ConstBytes rest = packet.subspan(headers.size());
  return crc32_gzip_refl(crc32_gzip_refl(0, headers.data(), headers.size()), rest.data(),
                         rest.size());
}

// ISA-L lacks this polynomial.
std::uint16_t vcrc(ConstBytes bytes) {
  return static_cast<std::uint16_t>(
      boost::crc<16, 0x100B, 0xFFFF, 0xFFFF, true, true>(bytes.data(), bytes.size()));
}

}  // namespace verbena::sim
