#pragma once

#include <boost/container/deque.hpp>

#include "verbena/rtl_models/nic/iwarp/fpdu_writer.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"

namespace verbena::chip {

// What an RDMAP stream sends: its QP's requests, in order, and responses to the peer's reads.
class RdmapSender {
 public:
  using Fault = std::optional<wire::rdmap::Cause>;

  struct ReadResponse {
    MessageHeader header;
    Segment source;
    std::uint32_t sent = 0;
    Picoseconds ready_at;  // as for a SendWork
  };

  // `most_reads` is the ORD.
  RdmapSender(IwarpResources& resources, QueuePairHost& host, std::uint32_t most_reads)
      : resources_(resources), host_(host), most_reads_(most_reads) {}

  void respond(ReadResponse response);
  std::size_t responses_owed() const { return responses_.size(); }
  // Places a segment of the response to our oldest read.
  Fault place_response(const Segment& sink, wire::ConstBytes data, bool ends);

  Fault transmit(FpduWriter& writer);
  // When what transmit() stopped for will have crossed the host's bus, or kNever.
  Picoseconds waits_until() const { return waits_until_; }
  // Call it before each transmit().
  void stop_waiting() { waits_until_ = kNever; }
  // Ends the requests that TCP has delivered or the peer has answered. A request that could not be
  // sent fails in its turn, which is a fault.
  Fault complete(offload::Sequence acknowledged);
  // The peer has terminated for the segment that had this DDP header, if it says.
  void blame(wire::ConstBytes header, WorkStatus status);
  void flush();

 private:
  struct Request {
    SendWork work;
    MessageHeader header;
    std::uint32_t moved = 0;  // bytes sent, or for a read received
    offload::Sequence end;
    bool answered = false;
  };

  Request* next_request();
  bool has_fetched(Picoseconds ready_at, pcie::Transfer transfer);
  void send_request(Request& request, FpduWriter& writer);
  Fault send_response(FpduWriter& writer);
  void retire(WorkStatus status);

  IwarpResources& resources_;
  QueuePairHost& host_;
  std::uint32_t most_reads_;
  // Unlike std::deque these take no memory until they are used, and a fabric has many idle streams.
  boost::container::deque<Request> requests_;
  std::size_t sent_ = 0;                       // of them, wholly
  boost::container::deque<Request*> reading_;  // those that wait for a response
  boost::container::deque<ReadResponse> responses_;
  std::uint32_t sends_numbered_ = 0;
  std::uint32_t reads_numbered_ = 0;
  Picoseconds waits_until_ = kNever;
  Picoseconds fetch_ends_at_ = kNever;  // of the burst that has been booked on the bus
  bool responses_turn_ = false;
};

}  // namespace verbena::chip
