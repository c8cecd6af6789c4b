#include "verbena/rtl_models/cpu/register_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "verbena/firmware/regs/catalog.hpp"
#include "verbena/firmware/regs/node.hpp"

namespace verbena::cpu {
namespace {

namespace catalog = regs::catalog;

// The register or memory that holds an address or, if none does, the last one before it.
struct Found {
  std::string name;  // with its block, and without an index
  std::uint32_t instance = 0;
  std::uint32_t within = 0;  // bytes from its start
  std::uint32_t size = 0;
  bool readable = false;
  bool writable = false;
  const catalog::Register* reg = nullptr;  // null for a memory

  std::uint32_t element_bytes() const { return reg->width / 8; }
};

std::optional<Found> find_register(std::span<const catalog::Block> peripherals,
                                   std::uint32_t address) {
  std::optional<Found> found;
  const bool is_peripheral = std::ranges::any_of(
      peripherals, [&](const catalog::Block& block) { return block.window.holds(address); });
  for (const catalog::Block& block : is_peripheral ? peripherals : catalog::kBlocks) {
    if (!block.window.holds(address)) {
      continue;
    }
    const std::uint32_t offset = block.window.offset(address);
    const auto consider = [&](const auto& entry, std::uint32_t size, const catalog::Register* reg) {
      if (entry.offset <= offset && (!found || offset - entry.offset < found->within)) {
        found = {entry.name,
                 block.window.instance(address),
                 offset - entry.offset,
                 size,
                 entry.readable,
                 entry.writable,
                 reg};
      }
    };
    for (const catalog::Register& reg : block.registers) {
      consider(reg, reg.width / 8 * reg.count, &reg);
    }
    for (const catalog::Memory& memory : block.memories) {
      consider(memory, memory.size, nullptr);
    }
    if (found) {
      found->name = block.window.instances > 1
                        ? fmt::format("{}[{}].{}", block.name, found->instance, found->name)
                        : fmt::format("{}.{}", block.name, found->name);
    }
  }
  return found;
}

std::string past_the_end(const Found& array, std::uint32_t index) {
  return fmt::format("index {}, past the end of {}, which has {} {}", index, array.name,
                     array.reg->count, array.reg->count == 1 ? "element" : "elements");
}

std::string describe_unmapped(std::uint32_t address) {
  constexpr std::uint32_t kNullPage = 0x1000;
  const std::uint32_t chip_base = regs::node::kWindow.base;
  const bool is_offset = address < chip_base && find_register({}, chip_base + address);
  return fmt::format(
      "the unmapped register address {:#x}{}{}", address,
      address < kNullPage ? ", as through a null pointer" : "",
      is_offset ? fmt::format(" (the chip's registers start at {:#x}, so an image from Verbena "
                              "0.1.0 must be rebuilt)",
                              chip_base)
                : "");
}

// Empty if the word has none.
std::string describe_reserved_code(const catalog::Register& reg, const std::string& name,
                                   const Access& access) {
  for (const catalog::Field& field : reg.fields) {
    const std::uint32_t code = access.word >> field.lsb & UINT32_MAX >> (32 - field.width);
    if (field.legal_codes == 0 || regs::is_legal_code(code, field.legal_codes)) {
      continue;
    }
    std::vector<unsigned> legal;
    for (unsigned other = 0; other < 64; ++other) {
      if (regs::is_legal_code(other, field.legal_codes)) {
        legal.push_back(other);
      }
    }
    return fmt::format("the reserved code {} to {}.{}, which takes {}", code, name, field.name,
                       legal.back() - legal.front() < legal.size()
                           ? fmt::format("{} to {}", legal.front(), legal.back())
                           : fmt::format("{}", fmt::join(legal, ", ")));
  }
  return "";
}

}  // namespace

// What follows "firmware read" or "firmware wrote".
std::optional<std::string> RegisterNames::fault_in(const Access& access) const {
  const std::optional<Found> found = find_register(peripherals_, access.address);
  if (!found || (found->within >= found->size && found->reg != nullptr && found->reg->count == 1)) {
    return describe_unmapped(access.address);
  }
  if (found->reg == nullptr && found->within + access.bytes > found->size) {
    return fmt::format("up to byte {}, past the end of {}, which has {} bytes",
                       found->within + access.bytes - 1, found->name, found->size);
  }
  if (found->within >= found->size) {
    return past_the_end(*found, found->within / found->element_bytes());
  }
  const std::string name = this->name(access.address);
  if (!(access.write ? found->writable : found->readable)) {
    return fmt::format("{}, which is {}", name, access.write ? "read-only" : "write-only");
  }
  if (found->reg != nullptr) {
    const std::uint32_t width = std::min(found->element_bytes(), 4U);
    if (access.bytes != width || access.address % width != 0) {
      return fmt::format(
          "{} with the wrong width or alignment: {} bits at {:#x}, where it takes {}", name,
          access.bytes * 8, access.address,
          width == 1 ? "single bytes" : "aligned words of 32 bits");
    }
    if (std::string code = access.write ? describe_reserved_code(*found->reg, name, access) : "";
        !code.empty()) {
      return code;
    }
  }
  return std::nullopt;
}

std::vector<catalog::Block> RegisterNames::blocks() const {
  std::vector<catalog::Block> all(catalog::kBlocks.begin(), catalog::kBlocks.end());
  all.insert(all.end(), peripherals_.begin(), peripherals_.end());
  return all;
}

std::string RegisterNames::name(std::uint32_t address) const {
  const std::optional<Found> found = find_register(peripherals_, address);
  if (!found || found->within >= found->size) {
    return fmt::format("{:#x}", address);
  }
  if (found->reg == nullptr) {
    return found->within == 0 ? found->name : fmt::format("{}+{:#x}", found->name, found->within);
  }
  const std::uint32_t bytes = found->element_bytes();
  return fmt::format("{}{}{}", found->name,
                     found->reg->count > 1 ? fmt::format("[{}]", found->within / bytes) : "",
                     found->within % bytes != 0 ? fmt::format("+{}", found->within % bytes) : "");
}

std::string RegisterNames::describe_refusal(const Access& access) const {
  const bool is_ours = find_register({}, access.address).has_value();
  return fmt::format("firmware {} {}", access.write ? "wrote" : "read",
                     fault_in(access).value_or(name(access.address) +
                                               (is_ours ? ", which this chip does not have"
                                                        : ", and the peripheral refused that")));
}

std::string RegisterNames::describe_bad_index(std::uint32_t array, std::uint32_t index) const {
  const std::optional<Found> found = find_register(peripherals_, array);
  return "firmware used " + (found && found->reg != nullptr
                                 ? past_the_end(*found, index)
                                 : fmt::format("index {}, past the end of {:#x}", index, array));
}

}  // namespace verbena::cpu
