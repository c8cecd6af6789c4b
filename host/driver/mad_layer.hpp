#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "verbena/host/driver/device.hpp"
#include "verbena/host/driver/rmpp.hpp"

namespace verbena::driver {

// The upper half of the transaction ids of an agent's requests.
enum class AgentId : std::uint32_t {};

struct AgentSpec {
  PortNumber port{};
  // The requests that it takes. Without methods it gets only the responses to its own.
  wire::MadClass mad_class{};
  std::uint8_t class_version = 0;
  std::bitset<128> methods;
  std::uint32_t oui = 0;
  bool rmpp = false;       // the layer cuts and joins its long messages
  bool user_rmpp = false;  // it does that itself
};

struct Arrival {
  wire::ConstBytes mad;
  wire::MadAddress peer;
  bool timed_out = false;  // then `mad` is the header of what the agent sent
};

struct Patience {
  Picoseconds timeout;  // 0 if no response is expected
  unsigned retries = 0;
};

// One host's MAD agents, as in Linux: it hands each MAD to the agent that it is for, repeats
// requests that go unanswered, and runs RMPP.
class MadLayer {
 public:
  // It may send, but must not remove its own agent.
  using Handler = std::function<void(const Arrival&)>;

  // Of one agent, each way. Past it, a send times out at once and a new transfer is dropped.
  static constexpr std::size_t kMostUnfinished = 16384;

  explicit MadLayer(Device& device) : device_(device) {}

  // Nothing if another agent takes one of those requests.
  std::optional<AgentId> add_agent(const AgentSpec& spec, Handler handler);
  void remove_agent(AgentId agent);
  // `mad` has at least the common and the RMPP header. It replaces an unfinished one with its id.
  void send(AgentId agent, wire::ConstBytes mad, const wire::MadAddress& to, Patience patience);
  // `observer` sees each MAD that any agent sends from now on, and must not send one itself.
  void snoop_sends(std::function<void(wire::ConstBytes)> observer) { snoop_ = std::move(observer); }

  void receive(PortNumber port, const wire::Mad& mad, const wire::MadAddress& from);
  void wake();

  std::size_t agent_count() const { return agents_.size(); }
  std::size_t unfinished_count() const { return timers_.size(); }

 private:
  struct Key {
    std::uint64_t transaction;
    wire::MadClass mad_class;
    bool is_response;
    Lid peer;  // only where the other end chose the transaction id

    auto operator<=>(const Key&) const = default;
  };

  struct Timer {
    Picoseconds time;
    AgentId agent;
    Key key;
    bool inbound;

    auto operator<=>(const Timer&) const = default;
  };
  using Timers = std::set<Timer>;

  struct Outbound {
    MadMessage message;
    wire::MadAddress to;
    Patience patience;
    std::optional<RmppSender> rmpp;
    unsigned retried = 0;
    Timers::iterator timer;
  };

  struct Inbound {
    RmppReceiver rmpp;
    Timers::iterator timer;
  };

  struct Agent {
    AgentId id;
    AgentSpec spec;
    Handler handler;
    std::map<Key, Outbound> outbound;
    // A finished transfer stays for a while, to acknowledge a repeat of its last segments.
    std::map<Key, Inbound> inbound;
    std::size_t unfinished_inbound = 0;
  };

  Agent* agent_for(PortNumber port, const wire::Mad& mad);
  void refuse(PortNumber port, wire::Mad request, const wire::MadAddress& from);
  void deliver(Agent& agent, wire::ConstBytes mad, const wire::MadAddress& from);
  void receive_rmpp(Agent& agent, const wire::Mad& mad, const wire::MadAddress& from);
  void receive_segment(Agent& agent, const wire::Mad& mad, const wire::MadAddress& from);
  void transmit(Agent& agent, const Key& key, Outbound& outbound);
  void time_out(Agent& agent, const Key& key);
  bool finish(Agent& agent, const Key& key);
  void set_timer(Timers::iterator& timer, const Timer& value);
  void ask_for_wake();

  Device& device_;
  std::map<AgentId, Agent> agents_;
  std::function<void(wire::ConstBytes)> snoop_;
  std::uint32_t agents_added_ = 0;
  Timers timers_;
  Picoseconds wake_time_ = kNever;
};

}  // namespace verbena::driver
