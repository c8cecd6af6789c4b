#include "verbena/cosim/report/html_page.hpp"

#include <ostream>

#include "verbena/cosim/report/page_assets.hpp"

namespace verbena::report {
namespace {

constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Verbena</title>
)";

// JSON has a "<" only in strings. Without one, nothing can end the element or open a comment.
void write_inert_json(std::string_view json, std::ostream& out) {
  for (std::size_t at = 0; (at = json.find('<')) != std::string_view::npos;) {
    out << json.substr(0, at) << "\\u003c";
    json.remove_prefix(at + 1);
  }
  out << json;
}

}  // namespace

void write_html_page(const HtmlPage& page, std::ostream& out) {
  out << kPageHead << "<style>\n" << assets::kPageStyle << "</style>\n";
  out << "<noscript>This page needs JavaScript.</noscript>\n" << page.body;
  out << R"(<script id="data" type="application/json">)";
  write_inert_json(page.data, out);
  out << "</script>\n<script>\n" << assets::kChartLibrary << "\n</script>\n";
  out << "<script>\n" << assets::kPageScript << page.script << "</script>\n</html>\n";
}

}  // namespace verbena::report
