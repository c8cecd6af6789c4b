#pragma once

#include <string_view>

// The files of page/ and the chart library, as they were at build time.
namespace verbena::report::assets {

extern const std::string_view kChartLibrary;
extern const std::string_view kPageStyle;
extern const std::string_view kPageScript;
extern const std::string_view kReportBody;
extern const std::string_view kReportScript;
extern const std::string_view kSweepBody;
extern const std::string_view kSweepScript;

}  // namespace verbena::report::assets
