# Pages work offline, so the program carries their scripts and style.
find_file(VERBENA_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, from Debian's libjs-chart.js")
foreach(asset ${VERBENA_CHART_JS} page/page.css page/page.js page/labels.js page/fabric.js
              page/fabric_shapes.js page/layout_rows.js page/layout_shapes.js
              page/fabric_picture.js page/fabric_section.js page/faults.js page/jobs.js
              page/report.html page/report.js page/sweep.html page/sweep.js)
  cmake_path(GET asset FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${asset} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
endforeach()
set(assets ${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp)
configure_file(page_assets.cpp.in ${assets} @ONLY)
set_source_files_properties(${assets} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

verbena_layer(report
  SOURCES attachments.cpp checksum.cpp file_stamp.cpp html_page.cpp job_summary.cpp
          latency_histogram.cpp output_file.cpp quoting.cpp report_html.cpp results_json.cpp
          series_csv.cpp signal_cleanup.cpp summary.cpp wording.cpp ${assets}
  SEES verbena::formats
  USES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::isal)
