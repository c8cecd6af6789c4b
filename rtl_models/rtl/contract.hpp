#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string_view>

namespace verbena::rtl {

// A port of a block. Its name ends in _o if it is an output.
struct Pin {
  std::string_view name;
  unsigned width;
  bool is_optional = false;  // a module may leave it out, and such an output then reads as 0

  constexpr bool is_output() const { return name.ends_with("_o"); }
  // As Verilator stores it.
  constexpr std::size_t bytes() const {
    return width <= 8 ? 1 : width <= 16 ? 2 : std::size_t{(width + 31) / 32} * 4;
  }
};

struct PinId {
  unsigned index;
  unsigned width;
};

// What RTL must look like to stand for a block: a module of this name with these ports,
// beside clk_i and rst_ni.
struct Contract {
  std::string_view name;
  std::span<const Pin> pins;
  std::string_view manual;  // the page that describes it

  consteval PinId operator[](std::string_view pin) const { return find(pin); }

  constexpr PinId find(std::string_view pin) const {
    for (unsigned index = 0; index < pins.size(); ++index) {
      if (pins[index].name == pin) {
        return {index, pins[index].width};
      }
    }
    throw std::out_of_range("no such pin");
  }
};

}  // namespace verbena::rtl
