#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {

// Has senders ask the subnet administrator for their paths, and hands those to `flows`. A flow asks
// nothing if every answer would be SL 0 at the link's rate. It must last as long as the platform
// runs.
class PathQueries {
 public:
  // `routing` is the engine that made the tables, or empty if that is not known. `finished` is not
  // called if there are no queries. Throws InputError if there are too many.
  PathQueries(const Platform& platform, Hosts& hosts, Flows& flows, std::string_view routing,
              std::function<void()> finished = {});
  ~PathQueries();

  bool done() const;
  std::vector<std::string> failures() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace verbena::platform
