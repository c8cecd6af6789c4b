#pragma once

#include <sstream>
#include <string>
#include <type_traits>

#include "verbena/cosim/testing/firmware_bench.hpp"

// Unit tests of firmware against the model. The library has main(), which runs each case in a
// process of its own, since SystemC builds only one fabric in each.
//
//   VERBENA_TEST(the_switch_names_itself) {
//     verbena::testing::FirmwareBench bench("sw0");
//     VERBENA_CHECK_EQUAL(bench.get(verbena::wire::node_description::kId).data[0], 's');
//   }
#define VERBENA_TEST(name)                                                       \
  static void name();                                                            \
  static const bool name##_is_known = ::verbena::testing::add_case(#name, name); \
  static void name()

// Each ends the case as failed, unless what it states holds.
#define VERBENA_CHECK(...) \
  ((__VA_ARGS__) ? void() : ::verbena::testing::fail(__FILE__, __LINE__, #__VA_ARGS__))
#define VERBENA_CHECK_EQUAL(actual, expected)                               \
  ::verbena::testing::check_equal((actual), (expected), __FILE__, __LINE__, \
                                  #actual " == " #expected)

namespace verbena::testing {

bool add_case(const char* name, void (*body)());
[[noreturn]] void fail(const char* file, int line, const std::string& statement);

template <class Value>
std::string to_text(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return std::to_string(raw(value));
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return std::to_string(value);
  } else {
    return (std::ostringstream() << value).str();
  }
}

template <class Value>
void check_equal(const Value& actual, const std::type_identity_t<Value>& expected, const char* file,
                 int line, const std::string& statement) {
  if (actual != expected) {
    fail(file, line, statement + " (" + to_text(actual) + " is not " + to_text(expected) + ")");
  }
}

}  // namespace verbena::testing
