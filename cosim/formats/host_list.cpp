#include "verbena/cosim/formats/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

struct NumberRange {
  std::uint64_t first;
  std::uint64_t last;
  std::size_t digits;  // as in Slurm, every number is padded with zeros to the length of the first
};

// Reads "01-12,20". Empty if the text is anything else.
std::vector<NumberRange> parse_ranges(std::string_view text) {
  std::vector<NumberRange> ranges;
  for (const std::string_view item : text::split(text, ',')) {
    const auto ends = text::split(item, '-');
    const auto first = text::parse_decimal(ends.front());
    const auto last = text::parse_decimal(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last || *last > UINT32_MAX) {
      return {};
    }
    ranges.push_back({*first, *last, ends.front().size()});
  }
  return ranges;
}

class HostListExpander {
 public:
  HostListExpander(std::string_view list, std::size_t most, const Origin& origin)
      : list_(list), most_(most), origin_(origin) {}

  std::optional<std::vector<std::string>> expand() {
    const auto patterns = split_outside_brackets(list_);
    std::vector<std::string> names;
    for (const std::string_view pattern : patterns) {
      std::ranges::move(expand_pattern(pattern), std::back_inserter(names));
      check_count(names.size());
    }
    return expanded_a_bracket_ || patterns.size() > 1 ? std::optional(std::move(names))
                                                      : std::nullopt;
  }

 private:
  void check_count(std::uint64_t count) const {
    if (count > most_) {
      throw InputError(origin_,
                       fmt::format("{} stands for more than {} names", text::quote(list_), most_));
    }
  }

  std::vector<std::string> expand_pattern(std::string_view rest) {
    std::vector<std::string> names{""};
    while (!rest.empty()) {
      const std::size_t close = std::min(rest.find(']'), rest.size() - 1);
      const std::string_view piece = rest.substr(0, close + 1);
      rest.remove_prefix(piece.size());
      const std::size_t open = piece.ends_with(']') ? piece.rfind('[') : std::string_view::npos;
      const auto ranges = open == std::string_view::npos
                              ? std::vector<NumberRange>()
                              : parse_ranges(piece.substr(open + 1, close - open - 1));
      for (std::string& name : names) {
        name += ranges.empty() ? piece : piece.substr(0, open);
      }
      if (!ranges.empty()) {
        names = with_each_number(names, ranges);
      }
    }
    return names;
  }

  std::vector<std::string> with_each_number(const std::vector<std::string>& stems,
                                            const std::vector<NumberRange>& ranges) {
    expanded_a_bracket_ = true;
    std::vector<std::string> names;
    for (const std::string& stem : stems) {
      for (const auto& [first, last, digits] : ranges) {
        check_count(names.size() + (last - first + 1));
        for (std::uint64_t number = first; number <= last; ++number) {
          names.push_back(fmt::format("{}{:0{}}", stem, number, digits));
        }
      }
    }
    return names;
  }

  std::string_view list_;
  std::size_t most_;
  const Origin& origin_;
  bool expanded_a_bracket_ = false;
};

}  // namespace

std::vector<std::string_view> split_outside_brackets(std::string_view text) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  bool in_bracket = false;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || (text[at] == ',' && !in_bracket)) {
      pieces.push_back(text::trim(text.substr(start, at - start)));
      start = at + 1;
    } else if (text[at] == '[' || text[at] == ']') {
      in_bracket = text[at] == '[';
    }
  }
  return pieces;
}

std::optional<std::vector<std::string>> expand_host_list(std::string_view list, std::size_t most,
                                                         const Origin& origin) {
  return HostListExpander(list, most, origin).expand();
}

}  // namespace verbena::formats
