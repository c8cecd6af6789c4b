#include "verbena/rtl_models/blocks/crc32c/crc32c_rtl.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "verbena/rtl_models/blocks/block_clock.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_model.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_pins.hpp"

namespace verbena::blocks {
namespace {

constexpr rtl::PinId kLoad = kCrc32cContract["load_i"];
constexpr rtl::PinId kSaved = kCrc32cContract["crc_i"];
constexpr rtl::PinId kCount = kCrc32cContract["count_i"];
constexpr rtl::PinId kData = kCrc32cContract["data_i"];
constexpr rtl::PinId kCrc = kCrc32cContract["crc_o"];

// A beat is what the RTL takes in one cycle.
template <class Visit>
void for_each_beat(wire::ConstBytes bytes, Visit visit) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), std::size_t{kData.width / 8});
    visit(bytes.first(count));
    bytes = bytes.subspan(count);
  }
}

class Adapter final : public Crc32c {
 public:
  explicit Adapter(rtl::Core& core) : core_(core), clock_(core) { core.power_on(); }

  void resume(std::uint32_t crc) override {
    core_.set(kSaved, crc);
    present(true, {});
    finish();
  }

  void append(wire::ConstBytes bytes) override {
    for_each_beat(bytes, [this](wire::ConstBytes beat) {
      present(false, beat);
      finish();
    });
  }

  std::uint32_t value() override {
    present(false, {});
    const auto crc = static_cast<std::uint32_t>(core_.get(kCrc));
    clock_.finish_lookup();
    return crc;
  }

  Picoseconds busy_until() const override { return clock_.busy_until(); }

 private:
  void present(bool load, wire::ConstBytes beat) {
    std::uint64_t data = 0;
    for (std::size_t lane = 0; lane < beat.size(); ++lane) {
      data |= std::uint64_t{beat[lane]} << (8 * lane);
    }
    clock_.begin();
    core_.set(kLoad, load ? 1 : 0);
    core_.set(kCount, beat.size());
    core_.set(kData, data);
    clock_.wait_until_taken();
  }

  void finish() {
    clock_.finish();
    core_.set(kLoad, 0);
    core_.set(kCount, 0);
  }

  rtl::Core& core_;
  BlockClock clock_;
};

class Lockstep final : public Crc32c {
 public:
  explicit Lockstep(rtl::Core& core) : core_(core), rtl_(core) {}

  void resume(std::uint32_t crc) override {
    model_.resume(crc);
    rtl_.resume(crc);
    compare([crc] { return fmt::format("the CRC after resume({:#010x})", crc); });
  }

  void append(wire::ConstBytes bytes) override {
    for_each_beat(bytes, [this](wire::ConstBytes beat) {
      model_.append(beat);
      rtl_.append(beat);
      compare([beat] { return fmt::format("the CRC after append({:02x})", fmt::join(beat, " ")); });
    });
  }

  std::uint32_t value() override {
    return compare([] { return std::string("value()"); });
  }

  Picoseconds busy_until() const override { return rtl_.busy_until(); }

 private:
  template <class Describe>
  std::uint32_t compare(Describe describe) {
    return core_.compare(model_.value(), rtl_.value(), describe,
                         [](std::uint32_t crc) { return fmt::format("{:#010x}", crc); });
  }

  rtl::Core& core_;
  Crc32cModel model_;
  Adapter rtl_;
};

}  // namespace

std::unique_ptr<Crc32c> make_crc32c_rtl(rtl::Core& core) {
  if (core.in_lockstep()) {
    return std::make_unique<Lockstep>(core);
  }
  return std::make_unique<Adapter>(core);
}

}  // namespace verbena::blocks
