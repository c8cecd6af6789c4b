#include "verbena/firmware/agents/directed_route.hpp"

namespace verbena::firmware {
namespace {

using namespace wire::smp;
using Kind = NextHop::Kind;

// Only a switch passes on what it did not make, and an adapter only through the port that it uses.
NextHop out_of(PortNumber port, const MadDescriptor& descriptor, bool starts_here, bool is_switch) {
  const bool allowed = is_switch ? port != kManagementPort : starts_here && port == descriptor.port;
  return allowed ? NextHop{Kind::kOutOfPort, port} : NextHop{};
}

NextHop end_of_path(Lid onward, bool is_switch) {
  if (onward == kPermissiveLid) {
    return {Kind::kHere};
  }
  return is_switch ? NextHop{.kind = Kind::kToLid, .lid = onward} : NextHop{};
}

}  // namespace

NextHop advance_directed_route(MadDescriptor& descriptor, bool starts_here, bool is_switch) {
  wire::Mad& mad = descriptor.mad;
  const unsigned hops = kHopCount.get(mad);
  const unsigned pointer = kHopPointer.get(mad);
  const bool returning = kReturning.get(mad);
  if (hops > kMaxHops || pointer > hops + 1) {
    return {};
  }
  if (starts_here && (returning ? kDrDlid : kDrSlid).get(mad) != kPermissiveLid) {
    return {.kind = Kind::kToLid, .lid = descriptor.peer.lid};
  }

  if (returning) {
    if (pointer == 0) {
      return {Kind::kHere};
    }
    kHopPointer.set(mad, pointer - 1);
    return pointer == 1
               ? end_of_path(kDrSlid.get(mad), is_switch)
               : out_of(kReturnPath[pointer - 1].get(mad), descriptor, starts_here, is_switch);
  }

  if (pointer == hops + 1) {
    return {Kind::kHere};
  }
  if (pointer > 0) {
    kReturnPath[pointer].set(mad, descriptor.port);
  }
  kHopPointer.set(mad, pointer + 1);
  return pointer == hops
             ? end_of_path(kDrDlid.get(mad), is_switch)
             : out_of(kInitialPath[pointer + 1].get(mad), descriptor, starts_here, is_switch);
}

}  // namespace verbena::firmware
