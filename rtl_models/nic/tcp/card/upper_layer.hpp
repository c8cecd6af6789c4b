#pragma once

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"

namespace verbena::offload {

// What takes a connection's bytes in the host's place from RDMA_INIT on: iWARP. It may call the
// TCP engine and the card from any of these, and ignores a TID that it has not bound.
class UpperLayer {
 public:
  struct Binding {
    Qpn qp{};
    unsigned ord = 0;
    unsigned ird = 0;
  };

  // Firmware has filled the TCB's RDMA overlay. False ends the connection.
  virtual bool bind(Tid tid, const Binding& binding) = 0;
  // The connection has failed, or the host has aborted or released it.
  virtual void unbind(Tid tid) = 0;
  virtual void data_arrived(Tid tid) = 0;
  virtual void data_acknowledged(Tid tid) = 0;
  // The host hears of it after this.
  virtual void peer_closed(Tid tid) = 0;

 protected:
  ~UpperLayer() = default;
};

}  // namespace verbena::offload
