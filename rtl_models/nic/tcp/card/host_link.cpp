#include "verbena/rtl_models/nic/tcp/card/host_link.hpp"

#include <algorithm>

namespace verbena::offload {

namespace cpl = wire::cpl;

std::uint32_t HostLink::payload_in(entries::Queue /*queue*/, wire::ConstBytes request) {
  const bool has_data =
      request.size() > cpl::tx_data::kBytes && cpl::wr::kOp.get(request) == cpl::wr::Op::kTxData;
  return has_data ? static_cast<std::uint32_t>(request.size()) - cpl::tx_data::kBytes : 0;
}

bool HostLink::take(entries::Queue /*queue*/, const entries::Entry& /*entry*/,
                    wire::ConstBytes request) {
  if (request.size() < cpl::wr::kBytes) {
    return false;
  }
  if (!server_.serve(request)) {
    stalled_request_.assign(request.begin(), request.end());
    server_.stalled();
  }
  return true;
}

void HostLink::resume(bool request_was_refused) {
  if (request_was_refused) {
    function_.report(entries::Error::kBadWorkRequest, cpl::bytes(0, 4).get(stalled_request_), 0);
  }
  stalled_request_.clear();
  function_.to_nic(entries::Queue::kOffloadToNic).resume();
}

wire::Bytes HostLink::respond(cpl::Opcode opcode, Tid tid, std::size_t size,
                              std::uint32_t payload) {
  const wire::Bytes message = responses_.add({.length = static_cast<std::uint32_t>(size)}, payload);
  cpl::kOpcode.set(message, opcode);
  cpl::kId.set(message, raw(tid));
  return message;
}

std::uint32_t HostLink::largest_payload() const {
  return responses_.is_enabled() ? std::min(cpl::rx_data::kMostPayload, responses_.ring_bytes() / 4)
                                 : cpl::rx_data::kMostPayload;
}

void HostLink::reset() {
  stalled_request_.clear();
  responses_.discard_waiting();
}

}  // namespace verbena::offload
