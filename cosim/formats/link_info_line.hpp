#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "verbena/cosim/formats/dumped_rates.hpp"
#include "verbena/firmware/wire/ids.hpp"

// The two kinds of line that iblinkinfo prints. Their descriptions are views into the line.
namespace verbena::formats {

// Starts a node in the default form: "Switch: 0xGUID DESCRIPTION:" or "CA: DESCRIPTION:".
struct LinkInfoHeading {
  NodeType type{};
  Guid guid{};  // of a switch
  std::string_view description;

  static std::optional<LinkInfoHeading> parse(std::string_view line);
};

// 0xGUID "NAME" LID PORT[ ] ==( 4X 10.0 Gbps Active/ LinkUp)==> 0xGUID LID PORT[ ] "NAME" ( )
// The default form lacks the first name and the second GUID, and on a switch the first GUID too.
struct LinkInfoRow {
  struct End {
    Guid guid{};
    std::uint64_t lid = 0;
    std::uint64_t port = 0;
    std::string_view description;
  };

  Origin origin;
  bool is_line_form = false;
  End near;
  std::optional<End> far;
  bool is_down = false;
  DumpedRate rate;  // unless it is down

  static bool fits(std::string_view line);
  // Throws InputError.
  static LinkInfoRow parse(std::string_view line, const Origin& origin);
};

}  // namespace verbena::formats
