#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "verbena/cosim/report/output_file.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::platform {

// One node's time line, in the trace event format that Perfetto opens.
class TraceFile {
 public:
  enum class Track : std::uint8_t {
    kHandlers = 1,
    kMads,
    kRegisters,
    kLog,
    kDoorbells,
    kHostRegisters,
    kDma,
    kInterrupts,
    kErrors
  };

  // Throws InputError, as does commit().
  TraceFile(const std::filesystem::path& path, std::string_view node_name);

  // `arguments` are the members of a JSON object.
  void instant(Track track, Picoseconds time, std::string_view name,
               std::string_view arguments = {}) {
    write('i', track, time, name, arguments);
  }
  void begin(Track track, Picoseconds time, std::string_view name, std::string_view arguments) {
    write('B', track, time, name, arguments);
  }
  void end(Track track, Picoseconds time) { write('E', track, time, "", {}); }

  Picoseconds last_time() const { return last_time_; }
  void commit();

 private:
  void write(char phase, Track track, Picoseconds time, std::string_view name,
             std::string_view arguments);

  report::WholeFile file_;
  const char* separator_ = "";
  Picoseconds last_time_;
};

}  // namespace verbena::platform
