#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verbena/cosim/formats/fault.hpp"
#include "verbena/cosim/formats/given_settings.hpp"
#include "verbena/cosim/formats/hardware.hpp"
#include "verbena/cosim/formats/job.hpp"
#include "verbena/cosim/formats/topology.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/host/sm/options.hpp"
#include "verbena/host/text/input_error.hpp"
#include "verbena/host/workload/profile.hpp"

namespace verbena::formats {

struct FabricSettings {
  Mtu mtu = Mtu::k2048;
  VlCount vls = VlCount::k8;
  Picoseconds wire_delay = nanoseconds(10);
  std::map<PortRef, Picoseconds> cable_delays;  // of the cables that differ, at both ends

  Picoseconds delay_of(PortRef port) const {
    const auto found = cable_delays.find(port);
    return found != cable_delays.end() ? found->second : wire_delay;
  }
};

// What happens to a share of the IP packets that a NIC sends, and of those from a TAP device.
struct Impairments {
  double loss = 0;
  double reorder = 0;
  double duplicate = 0;
  Picoseconds delay;
};

// One host's Ethernet uplink.
struct TapSettings {
  std::string device;
  NodeIndex host{};
  Ipv4Address address{};
  unsigned mtu = 1500;
  Origin origin;
};

struct OffloadSettings {
  Impairments impairments;
  std::set<NodeIndex> impaired;  // empty for all
  std::optional<TapSettings> tap;
  std::uint32_t receive_buffer = 256 * 1024;
  bool markers = false;
  bool crc = true;
};

enum class Manager : std::uint8_t { kBuiltin, kOpenSm, kNone };

struct ManagerSettings {
  Manager kind = Manager::kBuiltin;
  Origin kind_origin;
  std::optional<NodeIndex> host;   // where it runs, if the user said
  std::optional<PortNumber> port;  // of that host, if opensm.conf has a guid
  sm::Options options;
  Origin routing_origin;
  // For OpenSM. Each is empty if the user did not say.
  std::string engines;
  std::string config_file;
  std::set<std::string, std::less<>> file_options;  // the options of config_file that name a file
  // Contents, since OpenSM cannot read every form that we can, such as CRLF.
  std::string config_text;
  std::string qos_policy_text;
  std::string partitions_text;
};

struct UserFile {
  std::string file;
  Origin origin;
};

// The user's RTL: a file or a file list, and what the scenario adds to it.
struct RtlSource {
  UserFile file;
  std::vector<std::string> include_folders;
  std::map<std::string, std::string> defines;
  std::map<std::string, std::string> parameters;
  std::string top;  // empty if the user did not say
};

enum class BlockMode : std::uint8_t { kModel, kRtl, kLockstep };

struct BlockSettings {
  BlockMode mode = BlockMode::kModel;
  // Each is empty for all.
  std::set<std::string, std::less<>> only;
  std::set<NodeIndex> nodes;
  std::map<std::string, RtlSource> sources;  // by block

  bool includes(std::string_view block) const { return only.empty() || only.contains(block); }
  bool has_rtl(NodeIndex node) const {
    return mode != BlockMode::kModel && (nodes.empty() || nodes.contains(node));
  }
};

struct DatapathSettings {
  std::set<NodeIndex> switches;
  RtlSource source;  // without a file for ours
};

struct PeripheralSettings {
  std::string name;
  UserFile registers;
  RtlSource source;
  std::set<NodeIndex> nodes;  // empty for all
};

enum class CpuKind : std::uint8_t { kNative, kRiscv };

enum class WatchdogSetting : std::uint8_t { kCrash, kReset, kOff };

// A group takes what it does not set from [firmware].
struct CoreSettings {
  std::uint32_t ram_bytes = 256 * 1024;
  double clock_hertz = 1e9;
  WatchdogSetting watchdog = WatchdogSetting::kCrash;
};

struct FirmwareGroup {
  CpuKind cpu = CpuKind::kNative;
  std::set<NodeIndex> nodes;  // empty for all
  std::optional<UserFile> switch_image;
  std::optional<UserFile> nic_image;
  CoreSettings core;

  // None for ours.
  const std::optional<UserFile>& image(bool of_switch) const {
    return of_switch ? switch_image : nic_image;
  }
};

struct FirmwareSettings {
  std::vector<FirmwareGroup> groups;
  FirmwareGroup others;  // our own firmware, run natively

  // The last group that has the node, or else `others`.
  const FirmwareGroup& of(NodeIndex node) const;
  bool has_riscv_cores() const;
};

struct Flow {
  std::string name;
  Origin origin;
  std::vector<NodeIndex> from;  // neither list is empty or names a host twice
  std::vector<NodeIndex> to;
  traffic::Profile profile;
  bool carries_job = false;  // see Job::flow
};

struct Sink {
  std::vector<NodeIndex> hosts;  // no host is in two sinks
  traffic::SinkProfile profile;
};

inline constexpr unsigned kMostThreads = 64;

struct RunSettings {
  // If it is automatic, Session::run_traffic() may choose another length.
  Picoseconds warmup = microseconds(100);
  bool warmup_is_automatic = true;
  Picoseconds duration = milliseconds(1);
  bool duration_is_given = false;  // only then does it limit a run that ends by itself
  std::uint64_t seed = 1;
  bool serialize_frames = false;
  std::optional<unsigned> threads;  // nothing for "auto"
  bool profile_threads = false;
};

// Everything that a run depends on, checked, with its files read and its names resolved.
struct Scenario {
  std::string input;  // as the user named it
  std::vector<std::string> overrides;
  GivenSettings given_settings;
  Topology topology;
  FabricSettings fabric;
  std::vector<Hardware> hardware{1};  // the profiles in use, with the scenario's own keys on top
  std::vector<std::uint8_t> node_hardware;  // by node, its place there; empty if all have the first
  OffloadSettings offload;
  ManagerSettings manager;
  BlockSettings blocks;
  DatapathSettings datapath;
  std::vector<PeripheralSettings> peripherals;
  FirmwareSettings firmware;
  std::vector<Flow> flows;  // in the order of the file, and then one for each job
  std::vector<Job> jobs;
  ServerSettings servers;
  std::vector<Sink> sinks;
  std::vector<Fault> faults;  // in the order of their times
  RunSettings run;
  std::vector<std::string> warnings;  // each starts with its file and line

  const Hardware& hardware_of(NodeIndex node) const {
    return hardware[node_hardware.empty() ? 0 : node_hardware[raw(node)]];
  }
  std::vector<std::string> profile_names() const;
};

// What a topology file or generator stands for when it is given in place of a scenario.
enum class BareTopology : std::uint8_t { kIdle, kUniformTraffic };

// `input` is a scenario (.toml), a topology file or a generator, and each override is KEY=VALUE.
// Throws InputError.
Scenario load_scenario(const std::string& input, const std::vector<std::string>& overrides,
                       BareTopology bare);

}  // namespace verbena::formats
