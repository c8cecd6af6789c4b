#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "verbena/firmware/wire/sa.hpp"
#include "verbena/host/sm/link_limits.hpp"

// What all kinds of record share: the request, how it picks records, and the answer.
namespace verbena::sm {

using wire::sa::ComponentMask;
using Record = std::array<std::uint8_t, wire::sa::kDataBytes>;

// The SM_Key of a trusted request. It is OpenSM's default for sa_key.
inline constexpr std::uint64_t kSaKey = 1;

struct Query {
  wire::Mad mad{};
  Lid requester = kNoLid;

  wire::Method method() const { return wire::mad::kMethod.get(mad); }
  wire::AttributeId attribute() const { return wire::mad::kAttribute.get(mad); }
  bool has_known_version() const {
    return wire::mad::kBaseVersion.get(mad) == 1 &&
           wire::mad::kClassVersion.get(mad) == wire::sa::kClassVersion;
  }
  bool is_trusted() const { return wire::sa::kSmKey.get(mad) == kSaKey; }
  bool has_wrong_key() const { return wire::sa::kSmKey.get(mad) != 0 && !is_trusted(); }
  wire::ConstBytes record() const { return wire::sa::data(mad); }
  ComponentMask components() const { return wire::sa::kComponentMask.get(mad); }
  bool has(ComponentMask all_of) const { return (components() & all_of) == all_of; }

  template <class Value>
  std::optional<Value> given(wire::Field<Value> field, ComponentMask component) const {
    return has(component) ? std::optional(field.get(record())) : std::nullopt;
  }

  // Copies `field` into a record, if the query gives it.
  template <class Value>
  void echo(wire::Field<Value> field, ComponentMask component, wire::Bytes into) const {
    if (has(component)) {
      field.set(into, field.get(record()));
    }
  }

  // The highest value up to `limit` that the query's selector allows.
  std::optional<Mtu> select(const wire::sa::SelectedField<Mtu>& field, Mtu limit) const;
  std::optional<Rate> select(const wire::sa::SelectedField<Rate>& field, Rate limit) const;
  std::optional<std::uint8_t> select(const wire::sa::SelectedField<std::uint8_t>& field,
                                     std::uint8_t limit) const;
};

// A kind of record, as the width in bits of each of its components in turn.
using Layout = std::span<const std::uint16_t>;

// Compares records with a wanted one in the components that count.
class Matcher {
 public:
  Matcher(Layout layout, wire::ConstBytes wanted, ComponentMask components);

  // Lets a record have further bits set in `field`.
  void allow_more_bits(wire::Field<> field) { field.set(mask_, field.get(wanted_)); }
  bool matches(wire::ConstBytes record) const;

 private:
  Record wanted_{};
  Record mask_{};
};

// The records that answer a query, or the status that takes their place.
class Answer {
 public:
  static constexpr std::size_t kMaxBytes = std::size_t{16} << 20;

  explicit Answer(const Query& query) : query_(query), bytes_(wire::sa::kDataOffset) {}

  // All records have one size, a multiple of 8. One too many fails the answer.
  void add(wire::ConstBytes record);
  void fail(wire::MadStatus status) { status_ = status; }
  bool failed() const { return status_ != wire::MadStatus::kOk; }
  wire::ConstBytes records() const { return std::span(bytes_).subspan(wire::sa::kDataOffset); }

  // A table is as long as its records need, and has its RMPP header active.
  std::vector<std::uint8_t> response() &&;

 private:
  const Query& query_;
  std::vector<std::uint8_t> bytes_;
  std::size_t record_bytes_ = 0;
  wire::MadStatus status_ = wire::MadStatus::kOk;
};

}  // namespace verbena::sm
