// Verilator would abort or exit at these. The core that was being evaluated catches them.

#include <verilated.h>

#include <stdexcept>
#include <string>

namespace {

[[noreturn]] void halt(const std::string& what, const char* file, int line) {
  throw std::runtime_error(what + " at " + (file != nullptr ? file : "?") + ':' +
                           std::to_string(line));
}

}  // namespace

void vl_finish(const char* filename, int linenum, const char* /*hier*/) {
  halt("$finish", filename, linenum);
}

void vl_stop(const char* filename, int linenum, const char* /*hier*/) {
  halt("a failed assertion or $stop", filename, linenum);
}

void vl_fatal(const char* filename, int linenum, const char* /*hier*/, const char* msg) {
  halt(msg, filename, linenum);
}
