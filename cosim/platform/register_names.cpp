#include "verbena/cosim/platform/register_names.hpp"

#include <fmt/core.h>

#include "verbena/firmware/regs/catalog.hpp"

namespace verbena::platform {
namespace {

std::string name_within(const regs::catalog::Block& block, std::uint32_t offset) {
  for (const regs::catalog::Register& reg : block.registers) {
    const std::uint32_t bytes = reg.width / 8;
    if (const std::uint32_t within = offset - reg.offset; within < bytes * reg.count) {
      return fmt::format("{}{}{}", reg.name,
                         reg.count > 1 ? fmt::format("[{}]", within / bytes) : "",
                         within % bytes != 0 ? fmt::format("+{}", within % bytes) : "");
    }
  }
  for (const regs::catalog::Memory& memory : block.memories) {
    if (const std::uint32_t within = offset - memory.offset; within < memory.size) {
      return within == 0 ? memory.name : fmt::format("{}+{:#x}", memory.name, within);
    }
  }
  return {};
}

}  // namespace

std::string register_name(std::uint32_t address) {
  for (const regs::catalog::Block& block : regs::catalog::kBlocks) {
    const regs::Window& window = block.window;
    const std::string name =
        window.holds(address) ? name_within(block, window.offset(address)) : "";
    if (!name.empty()) {
      return window.instances > 1
                 ? fmt::format("{}[{}].{}", block.name, window.instance(address), name)
                 : fmt::format("{}.{}", block.name, name);
    }
  }
  return fmt::format("{:#x}", address);
}

}  // namespace verbena::platform
