#include "verbena/host/preload/umad_file.hpp"

#include <rdma/ib_user_mad.h>

#include <cstring>
#include <utility>

#include "verbena/firmware/wire/mad.hpp"

namespace verbena::preload {
namespace {

using UmadHeader = ib_user_mad_hdr;

constexpr std::size_t kHeaders = sizeof(UmadHeader) + wire::mad::kHeaderBytes;
constexpr std::size_t kMostUnread = 200'000;  // as in Linux

UmadHeader header_of(std::string_view record) {
  UmadHeader header;
  std::memcpy(&header, record.data(), sizeof header);
  return header;
}

wire::ConstBytes mad_of(std::string_view record) {
  return wire::ConstBytes(reinterpret_cast<const std::uint8_t*>(record.data()), record.size())
      .subspan(sizeof(UmadHeader));
}

bool is_response(std::string_view record) {
  return wire::is_response(wire::mad::kMethod.get(mad_of(record)));
}

}  // namespace

UmadFile::Transaction UmadFile::transaction_of(std::string_view record) {
  return {header_of(record).id, raw(wire::mad::kClass.get(mad_of(record))),
          static_cast<std::uint32_t>(wire::mad::kTransactionId.get(mad_of(record)))};
}

std::size_t UmadFile::read(std::span<char> buffer) {
  const std::lock_guard lock(mutex_);
  if (arrived_.empty()) {
    fail_with(lost_ ? EIO : EAGAIN);
  }
  const std::string& record = arrived_.front();
  const std::size_t size = record.size();
  if (buffer.size() < std::min(size, sizeof(UmadHeader) + wire::kMadBytes)) {
    fail_with(EINVAL);
  }
  record.copy(buffer.data(), buffer.size());
  if (buffer.size() < size) {
    fail_with(ENOSPC);  // the header tells how much room to bring
  }
  arrived_.pop_front();
  if (arrived_.empty() && !lost_) {
    set_readable(false);
  }
  return size;
}

void UmadFile::write(std::string_view data) {
  if (data.size() < sizeof(UmadHeader) + wire::rmpp::kPayloadOffset) {
    fail_with(EINVAL);
  }
  {
    const std::lock_guard lock(mutex_);
    const UmadHeader header = header_of(data);
    const wire::ConstBytes mad = mad_of(data);
    if (lost_) {
      fail_with(EIO);
    }
    if (header.id >= agents_.size() || !agents_[header.id] ||
        (mad.size() > wire::kMadBytes && !wire::rmpp::kActive.get(mad))) {
      fail_with(EINVAL);
    }
    if (header.timeout_ms != 0 && !is_response(data)) {
      unanswered_[transaction_of(data)] = data.substr(0, kHeaders);
    }
  }
  forward_write(data);
}

void UmadFile::ioctl(std::uint32_t request, void* argument) {
  DeviceFile::ioctl(request, argument);
  if (request != IB_USER_MAD_ENABLE_PKEY) {
    // The other requests all start with the agent's id.
    std::uint32_t agent = 0;
    std::memcpy(&agent, argument, sizeof agent);
    const std::lock_guard lock(mutex_);
    agents_.set(agent, request != IB_USER_MAD_UNREGISTER_AGENT);
    std::erase_if(unanswered_,
                  [&](const auto& entry) { return std::get<0>(entry.first) == agent; });
  }
}

void UmadFile::data_arrived(std::string record) {
  if (record.size() < kHeaders) {
    return;
  }
  const std::lock_guard lock(mutex_);
  const bool settles = (is_response(record) || header_of(record).status != 0) &&
                       unanswered_.erase(transaction_of(record)) > 0;
  if (settles || arrived_.size() < kMostUnread) {
    arrived_.push_back(std::move(record));
    if (arrived_.size() == 1) {
      set_readable(true);
    }
  }
}

void UmadFile::connection_lost() {
  const std::lock_guard lock(mutex_);
  lost_ = true;
  for (auto& [transaction, record] : std::exchange(unanswered_, {})) {
    UmadHeader header = header_of(record);
    header.status = ETIMEDOUT;
    std::memcpy(record.data(), &header, sizeof header);
    arrived_.push_back(record);
  }
  set_readable(true);
}

}  // namespace verbena::preload
