#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "bench.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_model.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_pins.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_rtl.hpp"

namespace verbena::tb {
namespace {

using blocks::Crc32c;
using blocks::kCrc32cContract;

std::uint32_t bitwise_crc(std::uint32_t crc, wire::ConstBytes bytes) {
  crc = ~crc;
  for (const std::uint8_t byte : bytes) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1) ^ (((crc ^ (byte >> bit)) & 1) != 0 ? 0x82F6'3B78 : 0);
    }
  }
  return ~crc;
}

std::vector<std::uint8_t> random_bytes(Run& run, std::size_t count) {
  std::vector<std::uint8_t> bytes(count);
  std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(run.random()); });
  return bytes;
}

// RFC 3720, appendix B.4.
void check_published_vectors(Crc32c& crc) {
  const auto check = [&](wire::ConstBytes bytes, std::uint32_t published) {
    crc.resume(Crc32c::kEmpty);
    crc.append(bytes);
    Run::expect(crc.value() == published, "the CRC is the one in RFC 3720");
  };
  std::array<std::uint8_t, 32> bytes{};
  check(bytes, 0x8A91'36AA);
  bytes.fill(0xFF);
  check(bytes, 0x62A8'AB43);
  std::iota(bytes.begin(), bytes.end(), 0);
  check(bytes, 0x46DD'794E);
  std::ranges::reverse(bytes);
  check(bytes, 0x113F'DB5C);
}

void interleave_streams(Run& run, Crc32c& crc) {
  std::array<std::uint32_t, 4> saved{};
  for (int turn = 0; turn < 100; ++turn) {
    std::uint32_t& stream = saved[run.draw(0, saved.size() - 1)];
    crc.resume(stream);
    for (auto pieces = run.draw(0, 3); pieces > 0; --pieces) {
      const auto bytes = random_bytes(run, run.draw(0, run.chance(0.05) ? 1500 : 20));
      crc.append(bytes);
      stream = bitwise_crc(stream, bytes);
    }
    Run::expect(crc.value() == stream, "a resumed stream has the CRC of all its bytes");
  }
}

// The adapter drives zeros on what the block should ignore, so this goes to the pins.
void drive_ignored_inputs(Run& run, std::uint32_t expected) {
  for (int cycle = 0; cycle < 300; ++cycle) {
    const bool load = run.chance(0.1);
    const auto saved = static_cast<std::uint32_t>(run.random());
    const std::size_t count = run.draw(0, 8);
    const auto bytes = random_bytes(run, 8);
    std::uint64_t data = 0;
    for (std::size_t lane = 0; lane < bytes.size(); ++lane) {
      data |= std::uint64_t{bytes[lane]} << (8 * lane);
    }
    run.core.set(kCrc32cContract["load_i"], load ? 1 : 0);
    run.core.set(kCrc32cContract["crc_i"], saved);
    run.core.set(kCrc32cContract["count_i"], count);
    run.core.set(kCrc32cContract["data_i"], data);
    run.wait_until_taken();
    // A block that can stall owes its CRC only when no bytes are presented.
    Run::expect(run.core.get(kCrc32cContract["crc_o"]) == expected ||
                    (run.core.has(kCrc32cContract["stall_o"]) && (load || count > 0)),
                "only a load or the counted bytes change the CRC, a cycle later");
    run.core.tick();
    expected = load ? saved : bitwise_crc(expected, std::span(bytes).first(count));
  }
}

}  // namespace

void bench_crc32c(Run& run) {
  const auto device = blocks::make_crc32c_rtl(run.core);
  // Lockstep feeds its model a beat at a time, and ISA-L takes other paths for long spans.
  blocks::Crc32cModel model;
  for (Crc32c* crc : std::array<Crc32c*, 2>{device.get(), &model}) {
    Run::expect(crc->value() == Crc32c::kEmpty, "reset begins a stream");
    check_published_vectors(*crc);
    interleave_streams(run, *crc);
  }
  drive_ignored_inputs(run, device->value());
}

}  // namespace verbena::tb
