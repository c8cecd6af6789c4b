#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "verbena/host/sm/adaptive_options.hpp"
#include "verbena/host/sm/mad_port.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/smp_queue.hpp"

namespace verbena::sm {

// Sets adaptive routing up beside a subnet manager that knows nothing of it, such as OpenSM. Each
// pass discovers the subnet, reads the forwarding tables, and writes the groups that have changed.
// It uses directed-route SMPs, and writes nothing that the subnet manager owns.
class AdaptiveManager {
 public:
  using Warn = std::function<void(const std::string&)>;

  // Starts the first pass. `warn` gets each warning once.
  AdaptiveManager(MadPort& port, const AdaptiveOptions& options, Warn warn);
  ~AdaptiveManager();

  // Whether the first pass has ended.
  bool has_configured() const { return has_configured_; }
  // Takes each MAD that the subnet manager sends. If it changes a route or a port, a pass follows
  // once the subnet manager has paused.
  void manager_sent(wire::ConstBytes mad);

  void receive(const wire::Mad& response);
  void wake();

 private:
  class Pass;

  void schedule_pass(Picoseconds delay);
  void advance();

  MadPort& port_;
  AdaptiveOptions options_;
  Warn warn_;
  SmpQueue queue_;
  std::unique_ptr<Pass> pass_;  // the one under way
  Picoseconds next_pass_;
  std::unordered_map<Guid, AdaptiveTable> written_;  // by switch
  std::set<std::string> warned_;
  bool has_configured_ = false;
};

}  // namespace verbena::sm
