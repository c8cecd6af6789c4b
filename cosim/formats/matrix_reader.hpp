#pragma once

#include <cstddef>
#include <optional>

#include "verbena/cosim/formats/schedule_scanner.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/host/text/warnings.hpp"
#include "verbena/host/workload/connection_matrix.hpp"

namespace verbena::formats {

// Reads htsim's connection matrix, for a job with this many hosts. The scanner stands at its first
// line. `start_unit` is the time that "start 1" means. Throws InputError.
traffic::ConnectionMatrix read_matrix(ScheduleScanner& scanner, std::size_t hosts,
                                      std::optional<Picoseconds> start_unit, Warnings& warnings);

}  // namespace verbena::formats
