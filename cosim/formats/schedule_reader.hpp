#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "verbena/firmware/wire/units.hpp"
#include "verbena/host/text/text_stream.hpp"
#include "verbena/host/text/warnings.hpp"
#include "verbena/host/workload/schedule.hpp"

namespace verbena::formats {

// Reads a GOAL schedule or an htsim connection matrix, whichever the file holds, for a job with
// this many hosts. `start_unit` is the time that "start 1" means in a matrix. Throws InputError.
std::shared_ptr<const traffic::Schedule> read_schedule(TextStream file, std::size_t hosts,
                                                       std::optional<Picoseconds> start_unit,
                                                       Warnings& warnings);

}  // namespace verbena::formats
