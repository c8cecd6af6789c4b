#pragma once

// For clang-tidy only. Boost 1.74's numeric traits cast enums out of range, which Clang now
// refuses, so this stands in for the one that Boost.Test uses.
#define BOOST_NUMERIC_CONVERSION_CONVERSION_TRAITS_FLC_12NOV2002_HPP

#include <type_traits>

// NOLINTBEGIN(readability-identifier-naming)
namespace boost::numeric {
template <class Left, class Right>
struct conversion_traits {
  using supertype = std::common_type_t<Left, Right>;
};
}  // namespace boost::numeric
// NOLINTEND(readability-identifier-naming)
