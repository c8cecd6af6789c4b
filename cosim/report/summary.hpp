#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"

// What people read on the terminal.
namespace verbena::report {

std::string summarise(const formats::Topology& topology);
std::string summarise(const formats::Scenario& scenario, const Results& results);
// Only the lines on the fabric, the subnet, the measured time and the packets.
std::string summarise_run(const formats::Scenario& scenario, const Results& results);

// How many links run at each rate, the commonest first.
std::vector<std::pair<LinkRate, std::size_t>> count_link_rates(const formats::Topology& topology);
// A paragraph for each.
std::string summarise(const std::vector<Finding>& findings);

}  // namespace verbena::report
