#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "verbena/cosim/platform/flows.hpp"

namespace verbena::platform {

// Has senders ask the subnet administrator for their paths, and hands those to `flows`. Without a
// policy, partitions or a query of its own, a flow asks nothing. It must last as long as the
// platform runs.
class PathQueries {
 public:
  // `finished` is not called if there are none. Throws InputError if there are too many.
  PathQueries(const Platform& platform, Hosts& hosts, Flows& flows,
              std::function<void()> finished = {});
  ~PathQueries();

  bool done() const;
  std::vector<std::string> failures() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace verbena::platform
