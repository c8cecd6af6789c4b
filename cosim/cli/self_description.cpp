#include "verbena/cosim/cli/self_description.hpp"

#include <algorithm>
#include <utility>

namespace verbena::cli {
namespace {

std::vector<const CLI::App*> commands_of(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

// CLI11 shows them in the type's name, as in TEXT:{up,down}.
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t open = type.find('{');
  if (open == std::string::npos) {
    return {};
  }
  return CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
}

std::string roff(const std::string& text) {
  return "\\&" + CLI::detail::find_and_replace(text, "-", "\\-") + '\n';
}

std::string value_of(const CLI::Option& option) {
  const std::vector<std::string> choices = choices_of(option);
  const std::string type = option.get_type_name();
  return choices.empty() ? type.substr(0, type.find(':')) : CLI::detail::join(choices, "|");
}

void describe(const CLI::App& command, const std::string& parent, std::string& page) {
  const std::string name = parent + ' ' + command.get_name();
  std::string heading = name;
  std::string items;
  for (const CLI::Option* option : command.get_options()) {
    std::string label = option->get_name();
    if (option->get_positional()) {
      const std::string word = choices_of(*option).empty() ? label : value_of(*option);
      heading += option->get_required() ? ' ' + word : " [" + word + ']';
    } else if (option->get_expected_max() > 0) {
      label += ' ' + value_of(*option);
    }
    if (option != command.get_help_ptr() && !option->get_description().empty()) {
      items += ".TP\n.B " + roff(label) + roff(option->get_description());
    }
  }
  page += ".SS " + roff(heading) + roff(command.get_description() + '.') +
          roff(command.get_footer()) + items;
  for (const CLI::App* inner : commands_of(command)) {
    describe(*inner, name, page);
  }
}

}  // namespace

std::string man_page(const CLI::App& app) {
  std::string page = ".TH VERBENA 1 \"\" \"" + app.version() + R"("
.SH NAME
verbena \- a virtual platform for InfiniBand fabrics
.SH SYNOPSIS
.B verbena
.IR COMMAND " [" OPTIONS ]
.br
.BR verbena " " \-\-help " | " \-\-version
.SH DESCRIPTION
Verbena models every switch and adapter of a fabric in SystemC, boots firmware on each, and runs
traffic or unmodified host programs on them.
.SH COMMANDS
)";
  for (const CLI::App* command : commands_of(app)) {
    describe(*command, app.get_name(), page);
  }
  return page + R"(.SH EXIT STATUS
0 for success, 1 if a run found a failure such as a deadlock, and 2 for bad input.
A command that runs a program passes its status on.
.SH ENVIRONMENT
.TP
.B VERBENA_FABRIC
The live fabric that exec and ctl use.
.TP
.B SIM_HOST
The host on which exec runs a program.
.SH SEE ALSO
The manual and the examples, in share/doc/verbena under the prefix.
)";
}

std::vector<std::string> completions(const CLI::App& app, std::span<const std::string> words) {
  const CLI::App* command = &app;
  const CLI::Option* wants_value = nullptr;
  std::size_t positionals = 0;
  for (const std::string& word : words.first(words.size() - 1)) {
    const std::vector<const CLI::App*> inner = commands_of(*command);
    const auto named = std::ranges::find(inner, word, &CLI::App::get_name);
    if (word == "--") {
      return {};
    }
    if (std::exchange(wants_value, nullptr) != nullptr) {
      continue;
    }
    if (named != inner.end()) {
      command = *named;
    } else if (!word.starts_with('-')) {
      ++positionals;
    } else if (const CLI::Option* option = command->get_option_no_throw(word)) {
      wants_value = option->get_expected_max() > 0 ? option : nullptr;
    }
  }

  std::vector<std::string> all;
  if (wants_value != nullptr) {
    all = choices_of(*wants_value);
  } else {
    for (const CLI::Option* option : command->get_options()) {
      if (!option->get_positional() && words.back().starts_with('-')) {
        all.push_back(option->get_name());
      } else if (option->get_positional() && positionals-- == 0) {
        std::ranges::copy(choices_of(*option), std::back_inserter(all));
      }
    }
    std::ranges::transform(commands_of(*command), std::back_inserter(all), &CLI::App::get_name);
  }
  std::erase_if(all, [&](const std::string& word) { return !word.starts_with(words.back()); });
  return all;
}

}  // namespace verbena::cli
