#include "verbena/host/sm/sa/query.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "verbena/firmware/wire/sa_records.hpp"

namespace verbena::sm {
namespace {

namespace mad = wire::mad;
namespace sa = wire::sa;

// `size` orders the values, and `below` gives the next smaller one, if any.
template <class Value, class Size, class Below>
std::optional<Value> select_by(const Query& query, const sa::SelectedField<Value>& field,
                               Value limit, Size size, Below below) {
  if (!query.has(field.components())) {
    return limit;
  }
  const Value bound = field.value.get(query.record());
  switch (field.selector.get(query.record())) {
    case sa::Selector::kGreaterThan:
      return size(limit) > size(bound) ? std::optional(limit) : std::nullopt;
    case sa::Selector::kLessThan:
      return size(limit) < size(bound) ? limit : below(bound);
    case sa::Selector::kExactly:
      return size(limit) >= size(bound) ? std::optional(bound) : std::nullopt;
    case sa::Selector::kBest:
      break;
  }
  return limit;
}

bool asks_for_table(const Query& query) {
  return query.method() == wire::Method::kGetTable || query.method() == sa::kGetMulti;
}

wire::Method response_to(wire::Method request) {
  return request == wire::Method::kSet ? wire::Method::kGetResponse
                                       : static_cast<wire::Method>(raw(request) | 0x80);
}

}  // namespace

std::optional<Mtu> Query::select(const sa::SelectedField<Mtu>& field, Mtu limit) const {
  const auto mtu = select_by(*this, field, limit, std::identity{}, [](Mtu bound) {
    return bound > Mtu::k256 ? std::optional(static_cast<Mtu>(raw(bound) - 1)) : std::nullopt;
  });
  return mtu >= Mtu::k256 ? mtu : std::nullopt;
}

std::optional<Rate> Query::select(const sa::SelectedField<Rate>& field, Rate limit) const {
  const auto rate = select_by(*this, field, limit, data_rate_of, rate_below);
  return rate && speed_of(*rate) > BitRate{} ? rate : std::nullopt;
}

std::optional<std::uint8_t> Query::select(const sa::SelectedField<std::uint8_t>& field,
                                          std::uint8_t limit) const {
  return select_by(*this, field, limit, std::identity{}, [](std::uint8_t bound) {
    return bound > 0 ? std::optional(static_cast<std::uint8_t>(bound - 1)) : std::nullopt;
  });
}

Matcher::Matcher(Layout layout, wire::ConstBytes wanted, ComponentMask components) {
  std::ranges::copy(wanted, wanted_.begin());
  unsigned offset = 0;
  for (const unsigned width : layout) {
    for (unsigned bit = offset; (components & 1) != 0 && bit < offset + width; ++bit) {
      wire::Field<bool>{bit, 1}.set(mask_, true);
    }
    offset += width;
    components >>= 1;
  }
}

bool Matcher::matches(wire::ConstBytes record) const {
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (((record[i] ^ wanted_[i]) & mask_[i]) != 0) {
      return false;
    }
  }
  return true;
}

void Answer::add(wire::ConstBytes record) {
  if (!asks_for_table(query_) && record_bytes_ != 0) {
    fail(sa::kTooManyRecords);
  } else if (bytes_.size() - sa::kDataOffset + record.size() > kMaxBytes) {
    fail(sa::kNoResources);
  } else {
    record_bytes_ = record.size();
    bytes_.insert(bytes_.end(), record.begin(), record.end());
  }
}

std::vector<std::uint8_t> Answer::response() && {
  const bool is_table = asks_for_table(query_);
  if (!is_table && !failed() && record_bytes_ == 0) {
    fail(sa::kNoRecords);
  }
  if (failed()) {
    bytes_.clear();
    record_bytes_ = 0;
  }
  if (is_table && !failed()) {
    wire::rmpp::kVersion.set(bytes_, 1);
    wire::rmpp::kType.set(bytes_, wire::rmpp::Type::kData);
    wire::rmpp::kActive.set(bytes_, true);
  } else {
    bytes_.resize(wire::kMadBytes);
  }
  std::copy_n(query_.mad.begin(), mad::kHeaderBytes, bytes_.begin());
  mad::kMethod.set(bytes_, response_to(query_.method()));
  mad::kStatus.set(bytes_, status_);
  if (query_.method() == sa::kGetMulti && !failed()) {
    mad::kAttribute.set(bytes_, sa::path_record::kId);
  }
  sa::kAttributeOffset.set(bytes_, static_cast<std::uint32_t>(record_bytes_ / 8));
  sa::kComponentMask.set(bytes_, query_.components());
  return std::move(bytes_);
}

}  // namespace verbena::sm
