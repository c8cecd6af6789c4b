#include "verbena/cosim/trace/capture.hpp"

#include <pcap/pcap.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "verbena/rtl_models/sim/serialize.hpp"

namespace verbena::platform {
namespace {

constexpr int kLongestRecord = 65535;
constexpr std::int64_t kPicosecondsPerSecond = milliseconds(1000).count;

namespace erf {
enum class Type : std::uint8_t { kPacket = 21, kFlowControl = 25 };
constexpr std::size_t kHeaderBytes = 16;
constexpr wire::Field<Type> kType{64, 8};
constexpr wire::Field<bool> kVariableLength{77, 1};
constexpr wire::Field<link::LinkTap::Direction> kInterface{78, 2};
constexpr wire::Field<std::size_t> kRecordBytes{80, 16};
constexpr wire::Field<std::size_t> kWireBytes{112, 16};

std::vector<std::uint8_t> record(Type type, link::LinkTap::Direction direction, Picoseconds time,
                                 const std::vector<std::uint8_t>& frame) {
  std::vector<std::uint8_t> bytes(kHeaderBytes + frame.size());
  // Seconds with a 32-bit fraction, and the only little-endian field.
  const double fraction = static_cast<double>(time.count % kPicosecondsPerSecond) /
                          static_cast<double>(kPicosecondsPerSecond);
  const std::uint64_t stamp = static_cast<std::uint64_t>(time.count / kPicosecondsPerSecond) << 32 |
                              static_cast<std::uint64_t>(fraction * 0x1p32);
  std::memcpy(bytes.data(), &stamp, sizeof stamp);
  kType.set(bytes, type);
  kVariableLength.set(bytes, true);
  kInterface.set(bytes, direction);
  kRecordBytes.set(bytes, bytes.size());
  kWireBytes.set(bytes, frame.size());
  std::copy(frame.begin(), frame.end(), bytes.begin() + kHeaderBytes);
  return bytes;
}
}  // namespace erf

}  // namespace

Capture::Capture(const std::filesystem::path& path, const sim::Calendar& calendar, Medium medium)
    : draft_(path), calendar_(calendar), file_(nullptr, pcap_dump_close) {
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> format(
      pcap_open_dead_with_tstamp_precision(medium == Medium::kEthernet ? DLT_EN10MB : DLT_ERF,
                                           kLongestRecord, PCAP_TSTAMP_PRECISION_NANO),
      pcap_close);
  file_.reset(pcap_dump_open(format.get(), draft_.path().c_str()));
  if (!file_) {
    draft_.fail(errno);
  }
}

Capture::~Capture() {
  try {
    finish();
  } catch (const std::exception&) {
    // The error that ended the run is the one to tell.
  }
}

void Capture::frame_passed(const sim::LinkFrame& frame, Direction direction, Picoseconds time) {
  const std::lock_guard lock(mutex_);
  const std::pair key(time, direction);
  if (frame.kind == sim::LinkFrame::Kind::kPacket) {
    early_.emplace(key,
                   erf::record(erf::Type::kPacket, direction, time, sim::serialize(*frame.packet)));
  } else if (frame.kind == sim::LinkFrame::Kind::kFlowControl) {
    std::vector<std::uint8_t> bytes = sim::serialize(frame.flow_control);
    // Wireshark peeks where a BTH would be, even behind a GRH, and calls anything shorter
    // malformed.
    bytes.resize(64);
    early_.emplace(key, erf::record(erf::Type::kFlowControl, direction, time, bytes));
  }
  // The other sender's thread may be up to a window behind.
  write_up_to(calendar_.now() - sim::kReportDelay);
}

void Capture::ethernet_frame_passed(wire::ConstBytes frame) {
  frame = frame.first(std::min<std::size_t>(frame.size(), kLongestRecord));
  early_.emplace(std::pair(calendar_.now(), Direction{}), std::vector(frame.begin(), frame.end()));
  write_up_to(calendar_.now());
}

void Capture::write_up_to(Picoseconds time) {
  while (!early_.empty() && early_.begin()->first.first <= time) {
    const auto& [key, record] = *early_.begin();
    const Picoseconds at = key.first;
    const auto size = static_cast<bpf_u_int32>(record.size());
    const pcap_pkthdr header{
        {at.count / kPicosecondsPerSecond, at.count % kPicosecondsPerSecond / 1000}, size, size};
    if (file_ && error_ == 0) {
      pcap_dump(reinterpret_cast<u_char*>(file_.get()), &header, record.data());
      error_ = std::ferror(pcap_dump_file(file_.get())) != 0 ? errno : 0;
    }
    early_.erase(early_.begin());
  }
}

void Capture::finish() {
  if (!file_) {
    return;
  }
  write_up_to(kNever);
  if (error_ == 0 && pcap_dump_flush(file_.get()) != 0) {
    error_ = errno;
  }
  file_.reset();
  if (error_ != 0) {
    draft_.fail(error_);
  }
  draft_.commit();
}

}  // namespace verbena::platform
