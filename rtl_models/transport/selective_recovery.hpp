#pragma once

#include <optional>

#include "verbena/rtl_models/transport/psn_ranges.hpp"
#include "verbena/rtl_models/transport/reorder_window.hpp"
#include "verbena/rtl_models/transport/requester.hpp"

namespace verbena::chip {

// The part of an RC requester that takes responses ahead of their turn, and sends again only what
// was lost. It is made for the first early response or selective NAK.
//
// The oldest read's data goes to memory at once, but for its last packet. All other responses are
// held and taken in PSN order.
class Requester::SelectiveRecovery final : public ReorderWindow::Owner {
 public:
  explicit SelectiveRecovery(Requester& requester)
      : requester_(requester), window_(requester.qp_, *this) {}

  void clear();
  // The requester goes back, and so sends everything again.
  void cancel_repairs();

  // For a response that has overtaken that to an earlier read or atomic. False if it is dropped.
  bool take(const sim::Packet& response, Psn psn);
  // The requester has dealt with `response`, whose PSN is `psn`. Takes all that waited for it.
  void catch_up(const sim::Packet& response, Psn psn);
  void take_selective_nak(const sim::Packet& nak, Psn psn);

  bool has_repairs() const { return !lost_requests_.empty() || !lost_responses_.empty(); }
  // The next packet to send again, or null.
  sim::Packet* next_repair();

 private:
  struct Nak {
    Psn psn = 0;
    wire::Syndrome syndrome{};
  };

  void check_gaps() override;
  void expect_responses_before(Psn end);
  bool place(const sim::Packet& response, Psn psn);
  bool take_next();
  std::size_t index_of(Psn psn) const;
  std::optional<PsnRange> lowest_of(PsnRanges& lost) const;
  sim::Packet* repeat_request(Psn psn);
  sim::Packet& ask_again(const Request& request, PsnRange range);

  Requester& requester_;
  ReorderWindow window_;    // all requests before its end have been executed
  std::optional<Nak> nak_;  // that waits for its turn
  PsnRanges lost_requests_;
  PsnRanges lost_responses_;
};

}  // namespace verbena::chip
