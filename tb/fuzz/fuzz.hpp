#pragma once

#include <string_view>
#include <vector>

#include "verbena/firmware/wire/field.hpp"

// Each target gives one input to a parser and to what lies behind it. A refusal is a good answer.
namespace verbena::fuzz {

void topology(std::string_view input);
void routes(std::string_view input);
void name_map(std::string_view input);
void qos(std::string_view input);
void goal(std::string_view input);
void matrix(std::string_view input);
void mad(std::string_view input);
void infiniband(std::string_view input);
void iwarp(std::string_view input);
void tcp(std::string_view input);
void cpl(std::string_view input);
void host(std::string_view input);
void bridge(std::string_view input);
void recording(std::string_view input);
void gdb(std::string_view input);

// Aborts unless it holds, so that libFuzzer keeps the input.
void require(bool holds, std::string_view what);

// An input of several files or messages has "====" between them. Unlike a length, that survives
// the insertion of bytes. Empty pieces are left out.
std::vector<std::string_view> pieces_of(std::string_view input);

// Takes the byte that says what to do with the rest of a piece. It is 0 if there is none.
std::uint8_t take_byte(std::string_view& piece);

inline wire::ConstBytes octets(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

}  // namespace verbena::fuzz
