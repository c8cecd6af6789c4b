#include "verbena/host/workload/connection_matrix.hpp"

#include <string>
#include <utility>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"

namespace verbena::traffic {
namespace {

// Tokens and tags are indices of connections. As in htsim, a trigger belongs to no host: it starts
// its connections at once, wherever they are.
class MatrixProgram final : public JobProgram {
 public:
  explicit MatrixProgram(const ConnectionMatrix& matrix)
      : matrix_(matrix), open_ends_(matrix.nodes), progress_(matrix.connections.size()) {
    triggers_.reserve(matrix.triggers.size());
    for (const ConnectionMatrix::Trigger& trigger : matrix.triggers) {
      triggers_.push_back({0, trigger.first_connection});
    }
    for (const Connection& connection : matrix.connections) {
      ++open_ends_[raw(connection.from)];
      ++open_ends_[raw(connection.to)];
    }
  }

  void start(JobHosts& hosts) override {
    hosts_ = &hosts;
    for (std::uint32_t rank = 0; rank < matrix_.nodes; ++rank) {
      if (open_ends_[rank] == 0) {
        hosts.rank_done(Rank{rank});
      }
    }
    for (std::uint32_t index = 0; index < matrix_.connections.size(); ++index) {
      const Connection& connection = matrix_.connections[index];
      if (connection.trigger != kNone) {
        continue;
      }
      if (connection.start == Picoseconds{}) {
        send(index);
      } else {
        hosts.set_timer(connection.from, hosts.now() + connection.start, Token{index});
      }
    }
  }

  void acknowledged(Rank from, Token token) override {
    progress_[raw(token)].is_acknowledged = true;
    fire(matrix_.connections[raw(token)].send_done_trigger);
    close_end(from);
  }

  void received(Rank to, Rank /*from*/, std::uint64_t /*bytes*/, MessageTag tag) override {
    progress_[raw(tag)].is_received = true;
    fire(matrix_.connections[raw(tag)].recv_done_trigger);
    close_end(to);
  }

  void timer_expired(Rank /*rank*/, Token token) override {
    send(static_cast<std::uint32_t>(token));
  }

  std::vector<Wait> waits() const override {
    std::vector<std::string> awaited(matrix_.nodes);
    // A rank's own first connection says more than one that it is to receive.
    for (std::uint32_t index = 0; index < progress_.size(); ++index) {
      std::string& text = awaited[raw(matrix_.connections[index].from)];
      if (text.empty() && !progress_[index].is_acknowledged) {
        text = awaited_by_sender(index);
      }
    }
    for (std::uint32_t index = 0; index < progress_.size(); ++index) {
      const Connection& connection = matrix_.connections[index];
      std::string& text = awaited[raw(connection.to)];
      if (text.empty() && !progress_[index].is_received) {
        text = "a message from rank " + std::to_string(raw(connection.from));
      }
    }
    std::vector<Wait> all;
    for (std::uint32_t rank = 0; rank < matrix_.nodes; ++rank) {
      if (open_ends_[rank] > 0) {
        all.push_back({Rank{rank}, std::move(awaited[rank])});
      }
    }
    return all;
  }

 private:
  using Connection = ConnectionMatrix::Connection;
  static constexpr std::uint32_t kNone = ConnectionMatrix::kNone;

  struct Progress {
    bool is_sent = false;
    bool is_received = false;
    bool is_acknowledged = false;
  };
  struct TriggerState {
    std::uint32_t firings;
    std::uint32_t next_connection;
  };

  void send(std::uint32_t index) {
    const Connection& connection = matrix_.connections[index];
    progress_[index].is_sent = true;
    hosts_->send(connection.from, connection.to, connection.bytes, MessageTag{index}, Token{index});
  }

  void fire(std::uint32_t index) {
    if (index == kNone) {
      return;
    }
    const ConnectionMatrix::Trigger& trigger = matrix_.triggers[index];
    TriggerState& state = triggers_[index];
    if (++state.firings < trigger.count) {
      return;
    }
    while (state.next_connection != kNone) {
      send(state.next_connection);
      state.next_connection = matrix_.connections[state.next_connection].next_of_trigger;
      if (trigger.is_multishot) {
        return;
      }
    }
  }

  void close_end(Rank rank) {
    if (--open_ends_[raw(rank)] == 0) {
      hosts_->rank_done(rank);
    }
  }

  std::string awaited_by_sender(std::uint32_t index) const {
    const Connection& connection = matrix_.connections[index];
    const std::string message = "its message to rank " + std::to_string(raw(connection.to));
    if (progress_[index].is_sent) {
      return "the acknowledgement of " + message;
    }
    if (connection.trigger == kNone) {
      return "the start time of " + message;
    }
    const ConnectionMatrix::Trigger& trigger = matrix_.triggers[connection.trigger];
    std::string text = "trigger " + std::to_string(trigger.id) + " to start " + message;
    if (trigger.count > 1) {
      text += " (fired " + std::to_string(triggers_[connection.trigger].firings) + " of " +
              std::to_string(trigger.count) + " times)";
    }
    return text;
  }

  const ConnectionMatrix& matrix_;
  JobHosts* hosts_ = nullptr;
  std::vector<std::uint32_t> open_ends_;  // by rank: unfinished sends and receives
  std::vector<Progress> progress_;        // by connection
  std::vector<TriggerState> triggers_;
};

}  // namespace

std::unique_ptr<JobProgram> ConnectionMatrix::make_program() const {
  return std::make_unique<MatrixProgram>(*this);
}

}  // namespace verbena::traffic
