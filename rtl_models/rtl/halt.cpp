// Verilator would abort or exit at these. The core that was being evaluated catches them.

#include <verilated.h>

#include <cstdarg>
#include <cstdio>
#include <regex>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

// Verilator prints which assertion has failed, and then stops.
thread_local std::string failed_assertion;

[[noreturn]] void halt(const std::string& what, const char* file, int line) {
  throw std::runtime_error(what + " at " + (file != nullptr ? file : "?") + ':' +
                           std::to_string(line));
}

}  // namespace

// It takes the place of printf in Verilator's runtime.
// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
int verbena_rtl_printf(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* printed = nullptr;
  const int length = vasprintf(&printed, format, arguments);
  va_end(arguments);
  const std::string text(printed, std::max(length, 0));
  std::free(printed);
  if (std::smatch found; std::regex_search(text, found, std::regex("Assertion failed in (.*)"))) {
    failed_assertion = std::regex_replace(found[1].str(), std::regex(": 'assert' failed.$"), "");
  } else {
    std::fputs(text.c_str(), stdout);
  }
  return length;
}

void vl_finish(const char* filename, int linenum, const char* /*hier*/) {
  halt("$finish", filename, linenum);
}

void vl_stop(const char* filename, int linenum, const char* /*hier*/) {
  const std::string assertion = std::exchange(failed_assertion, {});
  halt(assertion.empty() ? "$stop" : "the failed assertion " + assertion, filename, linenum);
}

void vl_fatal(const char* filename, int linenum, const char* /*hier*/, const char* msg) {
  halt(msg, filename, linenum);
}
