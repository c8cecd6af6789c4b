#include "verbena/host/driver/offload/adapter.hpp"

#include <utility>

namespace verbena::driver {

OffloadDriver* OffloadDriver::of(Driver& driver) {
  if (!driver.offload) {
    if (OffloadDevice* const card = driver.device.offload()) {
      driver.offload = std::make_shared<toe::Adapter>(driver, *card);
    }
  }
  return driver.offload.get();
}

}  // namespace verbena::driver

namespace verbena::driver::toe {

namespace cpl = wire::cpl;

namespace {

constexpr std::uint32_t kLowestPort = 1024;
constexpr std::uint32_t kFirstPort = 49'152;
constexpr std::uint32_t kPorts = 65'536 - kLowestPort;

template <class Callback>
Callback take_oldest(std::multimap<Tid, Callback>& waiting, Tid tid) {
  const auto [oldest, end] = waiting.equal_range(tid);
  return oldest == end ? Callback{} : std::move(waiting.extract(oldest).mapped());
}

}  // namespace

class Adapter::Server final : public Listener {
 public:
  Server(Adapter& adapter, std::uint32_t stid)
      : adapter_(adapter), stid_(stid), listening_(adapter.by_stid_.at(stid)) {}
  ~Server() override { adapter_.stop_listening(stid_, listening_.get()); }

  TcpPort port() const override { return listening_->port; }

 private:
  Adapter& adapter_;
  std::uint32_t stid_;
  std::shared_ptr<Listening> listening_;
};

Adapter::Adapter(Driver& driver, OffloadDevice& card)
    : device_(driver.device),
      card_(card),
      interface_(driver, card),
      neighbours_(device_, card, interface_),
      next_hops_(card),
      page_pods_(card) {
  card.set_response_handler([this](wire::ConstBytes message) { response_arrived(message); });
}

void Adapter::bring_up(Done done) {
  interface_.when_up(std::move(done));
}

SocketPtr Adapter::connect(Ipv4Address peer, TcpPort port, Socket::Handler& handler,
                           const SocketOptions& options, TcpPort local_port) {
  constexpr Ipv4Address kLocalHost{0x7F00'0001};
  return OffloadedConnection::open(
      *this, {address(), peer == kLocalHost ? address() : peer, local_port, port}, options,
      handler);
}

TcpPort Adapter::take_port() {
  TcpPort port{};
  for (std::uint32_t tried = 0; tried == 0 || (tried < kPorts && listened_to_.contains(port));
       ++tried) {
    port = static_cast<TcpPort>(kLowestPort + (kFirstPort - kLowestPort + ports_taken_++) % kPorts);
  }
  return port;
}

TcpPort Adapter::take_distant_port() {
  constexpr std::uint32_t kLeap = 7'918;  // with the usual step, a prime
  ports_taken_ += kLeap;
  return take_port();
}

std::optional<std::uint32_t> Adapter::take_atid(std::shared_ptr<OffloadedConnection> connection) {
  if (free_atids_.empty()) {
    if (by_atid_.size() == cpl::kHostIds) {
      return std::nullopt;
    }
    free_atids_.push_back(static_cast<std::uint32_t>(by_atid_.size()));
    by_atid_.emplace_back();
  }
  const std::uint32_t atid = free_atids_.back();
  free_atids_.pop_back();
  by_atid_[atid] = std::move(connection);
  return atid;
}

void Adapter::bind(Tid tid, std::shared_ptr<OffloadedConnection> connection) {
  by_tid_.resize(std::max<std::size_t>(by_tid_.size(), raw(tid) + 1U));
  by_tid_[raw(tid)] = std::move(connection);
}

// Whatever the card still has to say of it comes before its next use, and finds nobody.
void Adapter::release(Tid tid) {
  if (raw(tid) < by_tid_.size() && std::exchange(by_tid_[raw(tid)], nullptr)) {
    card_.post(cpl::request<cpl::kShortRequestBytes>(cpl::Opcode::kTidRelease, raw(tid)));
  }
}

std::unique_ptr<Listener> Adapter::listen(TcpPort port, Listener::Callbacks callbacks,
                                          const SocketOptions& options) {
  port = port == TcpPort{} ? take_port() : port;
  if (!listened_to_.insert(port).second) {
    return nullptr;
  }
  // They go round, so that a late message about a closed one finds nobody.
  do {
    last_stid_ = (last_stid_ + 1) % cpl::kHostIds;
  } while (by_stid_.contains(last_stid_));
  by_stid_[last_stid_] =
      std::make_shared<Listening>(Listening{port, options, std::move(callbacks)});
  bring_up([this, stid = last_stid_](OffloadStatus status) { start_listening(stid, status); });
  return std::make_unique<Server>(*this, last_stid_);
}

void Adapter::start_listening(std::uint32_t stid, OffloadStatus interface_status) {
  namespace open = cpl::pass_open_req;
  const auto found = by_stid_.find(stid);
  if (found == by_stid_.end() || interface_status != OffloadStatus::kNone) {
    return listening_changed(stid, interface_status);
  }
  found->second->on_card = true;
  auto request = cpl::request<open::kBytes>(cpl::Opcode::kPassOpenReq, stid);
  open::kTuple.set(request, {.local_address = address(), .local_port = found->second->port});
  open::kPolicy.set(request, open::Policy::kAsk);
  // The SYN's offers are weighed against these, before PASS_ACCEPT_RPL gives the rest.
  cpl::opt0::kMtuIndex.set(request, wire::tcp::kMtuTable.size() - 1);
  card_.post(request);
}

void Adapter::listening_changed(std::uint32_t stid, OffloadStatus status) {
  const auto found = by_stid_.find(stid);
  if (found == by_stid_.end()) {
    return;
  }
  const std::shared_ptr<Listening> listening = found->second;
  if (status != OffloadStatus::kNone) {
    listening->on_card = false;
    stop_listening(stid, listening.get());
  }
  if (listening->callbacks.changed) {
    listening->callbacks.changed(status);
  }
}

void Adapter::stop_listening(std::uint32_t stid, const Listening* listening) {
  const auto found = by_stid_.find(stid);
  if (found == by_stid_.end() || found->second.get() != listening) {
    return;
  }
  if (listening->on_card) {
    card_.post(cpl::request<cpl::kShortRequestBytes>(cpl::Opcode::kCloseListsrvReq, stid));
  }
  listened_to_.erase(listening->port);
  by_stid_.erase(found);
}

// Even a refusal needs a next hop, which is where the SYN came from.
void Adapter::syn_arrived(Tid tid, wire::ConstBytes message) {
  namespace syn = cpl::pass_accept_req;
  const std::optional<L2tIndex> next_hop = next_hops_.hold(syn::kFrom.get(message));
  const auto found = by_stid_.find(syn::kStid.get(message));
  const std::shared_ptr<Listening> listening = found != by_stid_.end() ? found->second : nullptr;
  SocketPtr socket =
      OffloadedConnection::offer(*this, syn::kTuple.get(message),
                                 listening ? listening->options : SocketOptions{}, tid, next_hop);
  if (listening && next_hop) {
    listening->callbacks.offered(std::move(socket));
  }
}

void Adapter::get_tcb(Tid tid, TcbAnswer answer) {
  tcb_readers_.emplace(tid, std::move(answer));
  card_.post(cpl::request<cpl::kShortRequestBytes>(cpl::Opcode::kGetTcb, raw(tid)));
}

void Adapter::set_tcb(Tid tid, const regs::tcb::Update& update, Done done) {
  namespace set = cpl::set_tcb_field;
  auto request = cpl::request<set::kBytes>(cpl::Opcode::kSetTcbField, raw(tid));
  set::kNoReply.set(request, !done);
  set::kWord.set(request, update.word);
  set::kMask.set(request, update.mask);
  set::kValue.set(request, update.value);
  if (done) {
    tcb_writers_.emplace(tid, std::move(done));
  }
  card_.post(request);
}

void Adapter::tcb_answered(Tid tid, wire::ConstBytes message) {
  namespace reply = cpl::get_tcb_rpl;
  if (const TcbAnswer answer = take_oldest(tcb_readers_, tid)) {
    regs::tcb::Words words{};
    for (unsigned word = 0; word < words.size() && message.size() >= reply::kBytes; ++word) {
      words[word] = reply::word(word).get(message);
    }
    answer(reply::kStatus.get(message), words);
  }
}

void Adapter::open_answered(std::uint32_t atid, wire::ConstBytes message) {
  if (atid >= by_atid_.size() || !by_atid_[atid]) {
    return;
  }
  const std::shared_ptr<OffloadedConnection> connection = std::move(by_atid_[atid]);
  free_atids_.push_back(atid);
  if (cpl::kOpcode.get(message) == cpl::Opcode::kActEstablish) {
    connection->opened(connection, static_cast<Tid>(cpl::kId.get(message)), message);
  } else {
    connection->open_failed(connection, cpl::open_rpl::kStatus.get(message));
  }
}

void Adapter::response_arrived(wire::ConstBytes message) {
  using enum cpl::Opcode;
  const std::uint32_t id = cpl::kId.get(message);
  const auto tid = static_cast<Tid>(id);
  switch (cpl::kOpcode.get(message)) {
    case kRxPkt:
      if (cpl::rx_pkt::kType.get(message) == EtherType::kArp) {
        neighbours_.packet_arrived(cpl::rx_pkt::kFrom.get(message),
                                   message.subspan(cpl::rx_pkt::kBytes));
      }
      return;
    case kActEstablish:
      return open_answered(cpl::establish::kHostId.get(message), message);
    case kActOpenRpl:
      return open_answered(cpl::open_rpl::kAtid.get(message), message);
    case kPassOpenRpl:
      return listening_changed(id, cpl::open_rpl::kStatus.get(message));
    case kCloseListsrvRpl:
      return;
    case kPassAcceptReq:
      return syn_arrived(tid, message);
    case kGetTcbRpl:
      return tcb_answered(tid, message);
    case kSetTcbRpl:
      if (const Done done = take_oldest(tcb_writers_, tid)) {
        done(cpl::short_rpl::kStatus.get(message));
      }
      return;
    default:
      if (const std::shared_ptr<OffloadedConnection> owner =
              id < by_tid_.size() ? by_tid_[id] : nullptr) {
        owner->message_arrived(message);
      }
  }
}

// The card has forgotten everything, so nothing is released.
void Adapter::chip_was_reset() {
  constexpr OffloadStatus kStatus = OffloadStatus::kGeneralError;
  const std::array connections{std::exchange(by_tid_, {}), std::exchange(by_atid_, {})};
  const auto readers = std::exchange(tcb_readers_, {});
  const auto writers = std::exchange(tcb_writers_, {});
  std::vector<std::uint32_t> stids;
  for (const auto& [stid, listening] : by_stid_) {
    if (std::exchange(listening->on_card, false)) {
      stids.push_back(stid);
    }
  }
  free_atids_.clear();
  interface_.chip_was_reset();
  for (const auto& table : connections) {
    for (const std::shared_ptr<OffloadedConnection>& connection : table) {
      if (connection) {
        connection->finish(kStatus);
      }
    }
  }
  next_hops_.chip_was_reset();
  for (const std::uint32_t stid : stids) {
    listening_changed(stid, kStatus);
  }
  for (const auto& [tid, answer] : readers) {
    answer(kStatus, {});
  }
  for (const auto& [tid, done] : writers) {
    done(kStatus);
  }
}

}  // namespace verbena::driver::toe
