#pragma once

#include <CLI/CLI.hpp>
#include <span>
#include <string>
#include <vector>

// The man page and bash's completions come from the parser, so they cannot fall behind it.
namespace verbena::cli {

std::string man_page(const CLI::App& app);

// What may stand for the last of `words`. If nothing does, a file's name may.
std::vector<std::string> completions(const CLI::App& app, std::span<const std::string> words);

}  // namespace verbena::cli
