#pragma once

#include "verbena/host/text/text_file.hpp"
#include "verbena/host/workload/size_distribution.hpp"

namespace verbena::formats {

// Reads lines of a message size and its cumulative probability, in fractions or in percent. Throws
// InputError.
traffic::SizeDistribution read_size_cdf(const TextFile& file);

}  // namespace verbena::formats
