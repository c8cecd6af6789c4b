#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "verbena/cosim/bridge/server.hpp"
#include "verbena/cosim/control/controlled.hpp"

namespace verbena::live {

// Carries out `verbena ctl`.
class Control {
 public:
  explicit Control(Controlled fabric) : fabric_(std::move(fabric)) {}

  // A request is a command's words. Its reply is an exit status, a text and the same as JSON.
  void handle(Server& server, const ClientId& client, const bridge::Message& request);
  // Replies to clients whose `step` has finished, or whose TCB writes the card has completed.
  void answer_finished(Server& server);
  // Executes a recorded request during a replay, and sends no reply.
  void repeat(const bridge::Message& request);
  bool take_stop_request() { return std::exchange(stop_requested_, false); }

 private:
  struct Writing {
    ClientId client;
    bridge::CallId call;
    Answer answer;
  };

  Answer execute(const bridge::Words& words);
  Answer change_link(const std::string& action, const std::string& where);
  Answer set_errors(const bridge::Words& words);

  Controlled fabric_;
  std::vector<std::pair<ClientId, bridge::CallId>> stepping_;
  std::vector<Writing> writing_;
  std::shared_ptr<void> tcb_writes_ = std::make_shared<char>();  // each holds a copy
  bool stop_requested_ = false;
};

}  // namespace verbena::live
