#include "verbena/cosim/formats/link_info_line.hpp"

#include <fmt/core.h>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

constexpr std::string_view kLinkStart = "==(";
constexpr std::string_view kLinkEnd = "==>";

// 0 if none is next.
Guid take_hex_guid(text::Scanner& scanner) {
  const bool is_next = scanner.at("0x") || scanner.at("0X");
  return Guid{is_next ? text::parse_hex(scanner.word()).value_or(0) : 0};
}

// A description may hold quotes of its own.
std::optional<std::string_view> take_description(text::Scanner& scanner) {
  const std::string_view rest = scanner.rest();
  const std::size_t close = rest.rfind('"');
  if (!scanner.at("\"") || close == 0) {
    return std::nullopt;
  }
  scanner = text::Scanner(rest.substr(close + 1));
  return text::trim(rest.substr(1, close - 1));
}

// LID PORT[LABEL ON THE CHASSIS]
bool take_lid_and_port(text::Scanner& scanner, LinkInfoRow::End& end) {
  const auto lid = text::parse_decimal(scanner.digits());
  const auto port = text::parse_decimal(scanner.digits());
  end.lid = lid.value_or(0);
  end.port = port.value_or(0);
  return lid && port && scanner.between('[', ']');
}

// "4X 25.78125 Gbps Active/ LinkUp)", "4X 10.0 Gbps (FDR10) Active/...", or "Down/ Polling)"
void read_link_state(std::string_view state, LinkInfoRow& row) {
  const std::string lower = text::lower_case(state);
  text::Scanner scanner(lower);
  row.is_down = scanner.at("down");
  if (row.is_down) {
    return;
  }
  const std::string_view width = scanner.word();
  scanner.between('(', ')');  // the code of an undefined width
  const std::string_view speed = scanner.word();
  row.rate =
      DumpedRate::parse(width, text::contains(lower, "(fdr10)") ? "FDR10" : speed, row.origin);
}

}  // namespace

std::optional<LinkInfoHeading> LinkInfoHeading::parse(std::string_view line) {
  if (!line.ends_with(':')) {
    return std::nullopt;
  }
  text::Scanner scanner(line.substr(0, line.size() - 1));
  const std::string type = text::lower_case(scanner.letters());
  const bool has_colon = scanner.skip(":");
  if (type == "switch") {  // early versions print no colon after it
    const Guid guid = take_hex_guid(scanner);
    if (guid != Guid{}) {
      return LinkInfoHeading{NodeType::kSwitch, guid, scanner.rest()};
    }
  } else if (has_colon && (type == "ca" || type == "router")) {
    return LinkInfoHeading{
        type == "ca" ? NodeType::kAdapter : NodeType::kRouter, {}, scanner.rest()};
  }
  return std::nullopt;
}

bool LinkInfoRow::fits(std::string_view line) {
  const std::size_t start = line.find(kLinkStart);
  return !line.starts_with('#') &&
         (text::contains(line, ")==>") ||
          (start != std::string_view::npos && text::trim(line.substr(0, start)).ends_with(']')));
}

LinkInfoRow LinkInfoRow::parse(std::string_view line, const Origin& origin) {
  const auto require = [&origin](bool holds, std::string_view what) {
    if (!holds) {
      throw InputError(origin, fmt::format("damaged line: expected {}", what));
    }
  };
  const std::size_t start = line.find(kLinkStart);
  const std::size_t end = line.find(kLinkEnd, start);
  require(end != std::string_view::npos, "the link's state between \"==(\" and \"==>\"");

  LinkInfoRow row{origin};
  text::Scanner own(line.substr(0, start));
  row.near.guid = take_hex_guid(own);
  const auto description = take_description(own);
  row.is_line_form = description.has_value();
  row.near.description = description.value_or("");
  require(take_lid_and_port(own, row.near) && own.at_end(), "a LID and a port before \"==(\"");
  require(!row.is_line_form || row.near.guid != Guid{}, "a GUID at its start");
  read_link_state(line.substr(start + kLinkStart.size(), end - start - kLinkStart.size()), row);

  text::Scanner peer(line.substr(end + kLinkEnd.size()));
  if (peer.at("\"") || (row.is_down && (peer.at("[") || peer.at_end()))) {
    return row;  // "Port not available", or no cable
  }
  End far{take_hex_guid(peer)};
  require(take_lid_and_port(peer, far) && (far.guid != Guid{}) == row.is_line_form,
          row.is_line_form ? "the peer's GUID, LID and port" : "the peer's LID and port");
  const auto peer_description = take_description(peer);
  require(peer_description.has_value(), "the peer's description in quotes");
  far.description = peer_description.value_or("");
  row.far = far;
  return row;
}

}  // namespace verbena::formats
