#pragma once

#include <iosfwd>
#include <string_view>

namespace verbena::report {

// Users' text belongs in `data` alone, from where the script may only put it into text nodes.
struct HtmlPage {
  std::string_view body;    // markup
  std::string_view script;  // sees `data`, Chart.js and the helpers of page/page.js
  std::string_view data;    // a JSON object, with the page's "title"
};

// One file, which loads nothing else.
void write_html_page(const HtmlPage& page, std::ostream& out);

}  // namespace verbena::report
