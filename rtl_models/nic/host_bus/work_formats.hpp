#pragma once

#include <array>

#include "verbena/firmware/wire/verbs_commands.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"

// The entries of the rings, which are those of rdma-core's rxe provider.
namespace verbena::chip {

struct ParsedSend {
  SendWork work;
  ContextNumber address_handle{};  // for UD
};

// A slot has at least RingPlace::kSendBytes, or kReceiveBytes, and may hold anything.
ParsedSend parse_send(wire::ConstBytes slot, QpType type);
ReceiveWork parse_receive(wire::ConstBytes slot);

using CompletionEntry = std::array<std::uint8_t, RingPlace::kCompletionBytes>;

CompletionEntry completion_of(Qpn qp, const SendWork& work, WorkStatus status);
CompletionEntry completion_of(Qpn qp, const ReceiveWork& work, const Reception& reception);

}  // namespace verbena::chip
