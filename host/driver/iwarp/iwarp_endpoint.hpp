#pragma once

#include "verbena/host/driver/cm/endpoint.hpp"
#include "verbena/host/driver/iwarp/mpa_connection.hpp"

namespace verbena::driver::cm {

// An rdma_cm id on the iWARP device. Its port is a TCP port of the card, and its events are those
// of Linux's iw_cm.
class IwarpEndpoint final : public Endpoint, MpaConnection::Observer {
 public:
  IwarpEndpoint(Manager& manager, Channel& its_channel);

  void resolve_route(Picoseconds timeout) override;
  void listen(std::uint32_t backlog) override;
  Agent::Admission admit(Manager& device, CommId id, const wire::Mad& request,
                         const Ends& ends) override;
  void connect(const rdma_ucm_conn_param& parameters) override;
  void accept(const rdma_ucm_conn_param& parameters) override;
  void reject(RejectReason reason, wire::ConstBytes private_data) override;
  void establish() override;
  void disconnect() override;
  ib_uverbs_qp_attr qp_attributes(QpStage stage) const override;

 private:
  void requested(MpaConnection& connection, wire::ConstBytes private_data) override;
  void established(MpaConnection& connection, wire::ConstBytes private_data) override;
  void ended(MpaConnection& connection, int error, wire::ConstBytes private_data) override;

  void take_syn(Driver& driver, SocketPtr socket);
  MpaConnection::Offer offer_from(const rdma_ucm_conn_param& parameters) const;

  std::vector<std::unique_ptr<Listener>> listeners_;  // one on each device that it is bound to
  // A listener's connections whose requests have yet to come.
  std::map<const MpaConnection*, std::unique_ptr<MpaConnection>> callers_;
  std::unique_ptr<MpaConnection> mpa_;
  bool is_bound_to_qp_ = false;
};

}  // namespace verbena::driver::cm
