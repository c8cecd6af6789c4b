#pragma once

#include "verbena/rtl_models/nic/iwarp/rdmap_sender.hpp"

namespace verbena::chip {

// Checks an RDMAP stream's arriving DDP segments, and places them. One that fails a check changes
// no memory.
class RdmapReceiver {
 public:
  using Fault = RdmapSender::Fault;

  // `most_reads` is the IRD.
  RdmapReceiver(QueuePairHost& host, RdmapSender& sender, std::uint32_t most_reads)
      : host_(host), sender_(sender), most_reads_(most_reads) {}

  // It moves RQ_MSN in `block`. A Terminate is only checked.
  Fault receive(wire::ConstBytes segment, offload::Tcb& block);
  void flush();

 private:
  Fault receive_tagged(wire::ConstBytes segment, const offload::Tcb& block);
  Fault receive_send(wire::ConstBytes segment, offload::Tcb& block);
  Fault receive_read_request(wire::ConstBytes segment, const offload::Tcb& block);
  void end_receive(const Reception& reception);

  QueuePairHost& host_;
  RdmapSender& sender_;
  std::uint32_t most_reads_;
  std::optional<ReceiveWork> buffer_;
  std::uint32_t placed_ = 0;    // in it
  std::uint32_t send_msn_ = 1;  // but for the bits that the TCB has
  std::uint32_t read_msn_ = 1;
};

}  // namespace verbena::chip
