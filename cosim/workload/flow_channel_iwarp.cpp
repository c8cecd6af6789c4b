#include <list>

#include "verbena/cosim/workload/flow_channel.hpp"
#include "verbena/host/driver/iwarp/mpa_connection.hpp"

namespace verbena::platform {
namespace {

using driver::MpaConnection;

// iWARP's QP numbers are on no wire, so those of flows can lie above all that programs get.
Qpn next_flow_qp() {
  constexpr std::uint32_t kFirst = 1U << 24;
  static std::uint32_t taken = 0;
  return Qpn{kFirst + taken++};
}

// A QP and its connection. Each message is an RDMA write.
class IwarpEnd : public chip::IdleQueuePairHost, public MpaConnection::Observer {
 public:
  explicit IwarpEnd(chip::NicChip& nic) : queue_pairs_(nic.queue_pairs()) {
    queue_pairs_.create(qp_, QpType::kIwarp, *this);
  }
  IwarpEnd(const IwarpEnd&) = delete;
  IwarpEnd& operator=(const IwarpEnd&) = delete;
  virtual ~IwarpEnd() { queue_pairs_.destroy(qp_); }

 protected:
  MpaConnection::Offer offer() const { return {{.qp = static_cast<ContextNumber>(qp_)}}; }

  chip::QueuePairs& queue_pairs_;
  Qpn qp_ = next_flow_qp();
  std::optional<MpaConnection> connection_;
};

class IwarpChannel final : public FlowChannel, IwarpEnd {
 public:
  IwarpChannel(FlowHost host, const Target& target, Writer& writer)
      : IwarpEnd(host.nic), writer_(writer) {
    connection_.emplace(
        host.driver, static_cast<Observer&>(*this),
        MpaConnection::Target{target.address, target.port, {}, target.sl, target.lid}, offer());
  }

  // Writes wait in the send queue until RDMA_INIT brings the QP to RTS.
  void send(std::uint32_t bytes, bool /*more*/) override {
    posted_.push_back(bytes);
    queue_pairs_.ring_doorbell(qp_);
  }
  bool is_full() const override { return posted_.size() >= kSendQueueDepth; }

 private:
  static constexpr std::size_t kSendQueueDepth = 4096;

  std::optional<chip::SendWork> next_send() override {
    if (posted_.empty()) {
      return std::nullopt;
    }
    const std::uint32_t bytes = posted_.front();
    posted_.pop_front();
    return chip::SendWork{.opcode = WorkOpcode::kWrite, .length = bytes};
  }
  bool gather(const chip::SendWork&, std::uint32_t /*offset*/, wire::Bytes data) override {
    std::ranges::fill(data, 0);
    return true;
  }
  void send_done(const chip::SendWork& work, WorkStatus status) override {
    if (status == WorkStatus::kSuccess) {
      writer_.acknowledged(work.length);
    }
  }

  void established(MpaConnection&, wire::ConstBytes /*private_data*/) override { writer_.opened(); }
  void ended(MpaConnection&, int /*error*/, wire::ConstBytes /*private_data*/) override {
    writer_.failed();
  }

  Writer& writer_;
  std::list<std::uint32_t> posted_;
};

class IwarpListener final : public FlowListener {
 public:
  IwarpListener(FlowHost host, Reader reader)
      : FlowListener(host, std::move(reader), MpaConnection::socket_options()) {}

 private:
  struct WriteTarget final : IwarpEnd {
    WriteTarget(IwarpListener& owner, driver::SocketPtr socket)
        : IwarpEnd(owner.host_.nic), listener(owner), peer(socket->tuple().peer_address) {
      connection_.emplace(owner.host_.driver, *this, std::move(socket));
    }

    void requested(MpaConnection& connection, wire::ConstBytes /*private_data*/) override {
      connection.accept(offer());
    }
    void ended(MpaConnection&, int /*error*/, wire::ConstBytes /*private_data*/) override {
      listener.targets_.erase(place);
    }
    bool permits(const chip::Segment& /*range*/, Access /*access*/) override { return true; }
    bool write(MemoryKey, std::uint64_t /*address*/, wire::ConstBytes data, Access,
               bool /*ends_request*/) override {
      listener.reader_(peer, static_cast<std::uint32_t>(data.size()));
      return true;
    }

    IwarpListener& listener;
    Ipv4Address peer;
    std::list<WriteTarget>::iterator place;
  };

  void accept(driver::SocketPtr socket) override {
    targets_.emplace_front(*this, std::move(socket));
    targets_.front().place = targets_.begin();
  }

  std::list<WriteTarget> targets_;
};

}  // namespace

std::unique_ptr<FlowChannel> open_iwarp_channel(FlowHost host, const FlowChannel::Target& target,
                                                FlowChannel::Writer& writer) {
  return std::make_unique<IwarpChannel>(host, target, writer);
}

std::unique_ptr<FlowListener> listen_for_iwarp(FlowHost host, FlowListener::Reader reader) {
  return std::make_unique<IwarpListener>(host, std::move(reader));
}

}  // namespace verbena::platform
