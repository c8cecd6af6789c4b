#pragma once

#include <array>

#include "verbena/firmware/regs/entries.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"

// Between the entries of the rings and the transport's terms.
namespace verbena::chip {

struct ParsedSend {
  SendWork work;
  ContextNumber address_handle{};  // for UD
};

// A slot is at least as long as the request that starts it, and may hold anything.
ParsedSend parse_send(wire::ConstBytes slot, QpType type);
ReceiveWork parse_receive(wire::ConstBytes slot);

using CompletionEntry = std::array<std::uint8_t, entries::kBytesOf<entries::Completion>>;

CompletionEntry completion_of(Qpn qp, const SendWork& work, WorkStatus status);
CompletionEntry completion_of(Qpn qp, const ReceiveWork& work, const Reception& reception);

}  // namespace verbena::chip
