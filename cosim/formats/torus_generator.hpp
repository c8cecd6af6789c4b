#pragma once

#include "verbena/cosim/formats/generator_parts.hpp"
#include "verbena/cosim/formats/topology_builder.hpp"

namespace verbena::formats {

// Switches are numbered with the first dimension running fastest. After its hosts, each has two
// ports for each dimension: to the next switch of that ring, and to the previous.
void generate_torus(const GeneratorParameters& parameters, TopologyBuilder& builder);

}  // namespace verbena::formats
