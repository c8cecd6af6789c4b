#pragma once

#include "verbena/cosim/formats/generator_parts.hpp"
#include "verbena/cosim/formats/topology_builder.hpp"

namespace verbena::formats {

// A rail-optimised tree of two levels: adapter r of every server goes to a leaf of rail r.
void generate_rails(const GeneratorParameters& parameters, TopologyBuilder& builder);

}  // namespace verbena::formats
