#pragma once

#include <boost/preprocessor/repetition/repeat.hpp>
#include <boost/test/unit_test.hpp>

// Makes the cases property_0, property_1 and so on, each of which calls property(seed). Each is a
// case of its own because each needs a process of its own.
#define VERBENA_SEEDED_CASES(property, count) BOOST_PP_REPEAT(count, VERBENA_SEEDED_CASE, property)
#define VERBENA_SEEDED_CASE(unused, seed, property) \
  BOOST_AUTO_TEST_CASE(property##_##seed) {         \
    property(seed);                                 \
  }
