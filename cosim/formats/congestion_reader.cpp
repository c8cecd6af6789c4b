#include "verbena/cosim/formats/congestion_reader.hpp"

namespace verbena::formats {

void read_congestion(const Setting* table, Scenario& /*scenario*/) {
  TableReader keys(table);
  keys.reserve("control", {"off", "ib", "receiver-driven"});
  keys.finish();
}

}  // namespace verbena::formats
