#include <list>
#include <memory>

#include "verbena/cosim/workload/flow_channel.hpp"
#include "verbena/host/driver/iwarp/mpa_connection.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"

namespace verbena::platform {
namespace {

using driver::MpaConnection;

// A QP, which the driver creates, and its connection. Each message is an RDMA write.
class IwarpEnd : public chip::IdleQueuePairHost, public MpaConnection::Observer {
 public:
  explicit IwarpEnd(FlowHost host)
      : host_(host), qp_(host.driver.workload_queues.take_qp_number()) {
    host.nic.host_queues().bind_workload(qp_, *this);
  }
  IwarpEnd(const IwarpEnd&) = delete;
  IwarpEnd& operator=(const IwarpEnd&) = delete;
  virtual ~IwarpEnd() {
    host_.nic.host_queues().unbind_workload(qp_);
    host_.driver.workload_queues.destroy_qp(qp_);
  }

 protected:
  // Calls `then` when firmware has made the QP, unless this end has gone by then.
  void create_qp(std::function<void()> then) {
    host_.driver.workload_queues.create_iwarp_qp(
        qp_, [this, alive = std::weak_ptr(alive_), then = std::move(then)](int error) {
          if (!alive.expired()) {
            error == 0 ? then() : failed();
          }
        });
  }
  // The QP could not be made, or the connection has ended.
  virtual void failed() = 0;
  MpaConnection::Offer offer() const { return {{.qp = qp_}}; }

  FlowHost host_;
  ContextNumber qp_;
  std::optional<MpaConnection> connection_;

 private:
  void ended(MpaConnection&, int /*error*/, wire::ConstBytes /*private_data*/) final { failed(); }

  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class IwarpChannel final : public FlowChannel, IwarpEnd {
 public:
  IwarpChannel(FlowHost host, const Target& target, Writer& writer)
      : IwarpEnd(host), writer_(writer) {
    create_qp([this, target] {
      connection_.emplace(
          host_.driver, static_cast<Observer&>(*this),
          MpaConnection::Target{target.address, target.port, {}, target.sl, target.lid}, offer());
      if (!posted_.empty()) {
        host_.nic.host_queues().ring_doorbell(qp_);
      }
    });
  }

  // Writes wait in the send queue until RDMA_INIT brings the QP to RTS.
  void send(std::uint32_t bytes, bool /*more*/) override {
    posted_.push_back({bytes, host_.calendar.now() + host_.nic.bus().post_to_data()});
    host_.nic.host_queues().ring_doorbell(qp_);
  }
  bool is_full() const override { return posted_.size() >= kSendQueueDepth; }
  TcpPort local_port() const override { return local_port_; }

 private:
  static constexpr std::size_t kSendQueueDepth = 4096;

  struct Write {
    std::uint32_t bytes;
    Picoseconds ready_at;
  };

  std::optional<chip::SendWork> next_send() override {
    if (posted_.empty()) {
      return std::nullopt;
    }
    const auto [bytes, ready_at] = posted_.front();
    posted_.pop_front();
    return chip::SendWork{.opcode = WorkOpcode::kWrite, .length = bytes, .ready_at = ready_at};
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

  void established(MpaConnection& connection, wire::ConstBytes /*private_data*/) override {
    local_port_ = connection.tuple().local_port;
    writer_.opened();
  }
  void failed() override { writer_.failed(); }

  Writer& writer_;
  std::list<Write> posted_;
  TcpPort local_port_{};
};

class IwarpListener final : public FlowListener {
 public:
  IwarpListener(FlowHost host, Reader reader)
      : FlowListener(host, std::move(reader), MpaConnection::socket_options()) {}

 private:
  struct WriteTarget final : IwarpEnd {
    WriteTarget(IwarpListener& owner, driver::SocketPtr socket)
        : IwarpEnd(owner.host_), listener(owner), tuple(socket->tuple()) {
      connection_.emplace(owner.host_.driver, *this, std::move(socket));
    }

    void requested(MpaConnection& connection, wire::ConstBytes /*private_data*/) override {
      create_qp([this, &connection] { connection.accept(offer()); });
    }
    void failed() override { listener.targets_.erase(place); }
    bool permits(const chip::Segment& /*range*/, Access /*access*/) override { return true; }
    bool write(MemoryKey, std::uint64_t /*address*/, wire::ConstBytes data, Access,
               bool /*ends_request*/) override {
      listener.reader_(tuple, static_cast<std::uint32_t>(data.size()));
      return true;
    }

    IwarpListener& listener;
    FourTuple tuple;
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
