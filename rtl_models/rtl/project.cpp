// Reads file lists, in the form that most simulators share.

#include "verbena/rtl_models/rtl/project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iomanip>
#include <regex>
#include <sstream>

#include "verbena/host/text/text.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::rtl {
namespace {

namespace fs = std::filesystem;

// Options for other simulators, or ones that Verbena sets itself.
bool has_no_effect(std::string_view option) {
  constexpr std::array<std::string_view, 8> kPrefixes{
      "-sv", "--sv", "-W", "-timescale=", "+v2k", "+systemverilogext+", "-full64", "--assert"};
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return option.starts_with(prefix); });
}

class FileList {
 public:
  FileList(Project& project, const fs::path& file, unsigned depth)
      : project_(project), file_(fs::absolute(file).lexically_normal()), depth_(depth) {}

  // NOLINTNEXTLINE(misc-no-recursion): lists name lists
  void read() {
    split_into_words();
    project_.lists.push_back(file_);
    while (next_ < words_.size()) {
      const std::string word = take_word();
      if (word == "-f" || word == "-F") {
        constexpr unsigned kDeepest = 16;
        const fs::path inner = existing(take_word());
        if (depth_ == kDeepest) {
          fail("file lists name each other without end");
        }
        FileList(project_, inner, depth_ + 1).read();
      } else if (word.starts_with('+') || word.starts_with('-')) {
        read_option(word);
      } else {
        project_.files.push_back(existing(word));
      }
    }
  }

 private:
  struct Word {
    std::string text;
    unsigned line;
  };

  [[noreturn]] void fail(const std::string& cause) const {
    throw SourceError(fmt::format("{}:{}: {}", file_.string(), words_[next_ - 1].line, cause));
  }

  void split_into_words() {
    const TextFile text = TextFile::read(file_.string());
    bool in_comment = false;
    for (const TextFile::Line& line : text.lines()) {
      std::istringstream rest{std::string(line.text)};
      for (std::string word; rest >> std::quoted(word);) {
        if (in_comment || word.starts_with("/*")) {
          in_comment = !word.ends_with("*/");
        } else if (word.starts_with("//") || word.starts_with('#')) {
          break;
        } else if (word != "\\") {
          words_.push_back({word, static_cast<unsigned>(line.number)});
        }
      }
    }
  }

  // With $NAME, ${NAME} and $(NAME) replaced from the environment.
  std::string take_word() {
    if (next_ == words_.size()) {
      fail(words_.back().text + " needs a value");
    }
    std::string rest = words_[next_++].text;
    std::string word;
    const std::regex variable(R"(\$(?:\{(\w+)\}|\((\w+)\)|(\w+)))");
    for (std::smatch found; std::regex_search(rest, found, variable); rest = found.suffix()) {
      const std::string name = found.format("$1$2$3");
      const char* value = std::getenv(name.c_str());
      if (value == nullptr) {
        fail("the environment has no variable " + name);
      }
      word += found.prefix().str() + value;
    }
    return word + rest;
  }

  fs::path existing(const std::string& name) const {
    fs::path path = (file_.parent_path() / name).lexically_normal();
    if (std::error_code absent; !fs::exists(path, absent)) {
      fail(path.string() + " does not exist; a list's paths start from its own folder");
    }
    return path;
  }

  static void assign(std::map<std::string, std::string>& values, const std::string& text) {
    const std::size_t equals = std::min(text.find('='), text.size());
    values[text.substr(0, equals)] = text.substr(std::min(equals + 1, text.size()));
  }

  // +incdir+A+B and its like.
  bool read_plus_option(const std::string& option) {
    std::istringstream parts(option.substr(1));
    std::string name;
    std::getline(parts, name, '+');
    for (std::string value; std::getline(parts, value, '+');) {
      if (name == "incdir") {
        project_.include_folders.push_back(existing(value));
      } else if (name == "define") {
        assign(project_.defines, value);
      } else if (name == "libext") {
        project_.module_extensions.push_back(value);
      }
    }
    return name == "incdir" || name == "define" || name == "libext";
  }

  void read_option(const std::string& option) {
    const auto value = [&] { return option.size() > 2 ? option.substr(2) : take_word(); };
    if (option == "-y") {
      project_.module_folders.push_back(existing(take_word()));
    } else if (option == "-v") {
      project_.files.push_back(existing(take_word()));
    } else if (option == "-top" || option == "--top" || option == "--top-module") {
      project_.top = take_word();
    } else if (option == "--unroll-count") {
      project_.unroll_count = take_word();
    } else if (option.starts_with("-I")) {
      project_.include_folders.push_back(existing(value()));
    } else if (option.starts_with("-D")) {
      assign(project_.defines, value());
    } else if (option.starts_with("-G")) {
      assign(project_.parameters, value());
    } else if (!(option.starts_with('+') && read_plus_option(option)) && !has_no_effect(option)) {
      fail(text::quote(option) + " is no option of a file list; docs/rtl.md has those that are");
    }
  }

  Project& project_;
  fs::path file_;
  unsigned depth_;
  std::vector<Word> words_;
  std::size_t next_ = 0;
};

}  // namespace

void Project::add(const fs::path& source) {
  const fs::path file = fs::absolute(source).lexically_normal();
  if (text::lower_case(file.extension().string()) == ".f") {
    FileList(*this, file, 0).read();
  } else {
    files.push_back(file);
  }
  module_folders.push_back(file.parent_path());
}

std::vector<std::string> Project::arguments() const {
  std::vector<std::string> words;
  words.reserve(include_folders.size());
  for (const fs::path& folder : include_folders) {
    words.push_back("-I" + fs::absolute(folder).string());
  }
  for (const fs::path& folder : module_folders) {
    words.insert(words.end(), {"-y", folder});
  }
  for (const std::string& extension : module_extensions) {
    words.push_back("+libext+" + extension);
  }
  for (const auto& [name, value] : defines) {
    words.push_back(fmt::format("-D{}={}", name, value));
  }
  for (const auto& [name, value] : parameters) {
    words.push_back(fmt::format("-G{}={}", name, value));
  }
  if (!unroll_count.empty()) {
    words.insert(words.end(), {"--unroll-count", unroll_count});
  }
  words.insert(words.end(), files.begin(), files.end());
  return words;
}

}  // namespace verbena::rtl
