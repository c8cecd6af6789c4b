#include "verbena/host/rsocket/stream.hpp"

#include <algorithm>

namespace verbena::rsocket {
namespace {

constexpr std::uint32_t kCredits = 384;
// Credits cover only data. Without receives to spare, other messages would meet RNR NAKs.
constexpr std::uint32_t kSpareReceives = 32;
constexpr std::uint32_t kMaxReceives = 4096;

// Send slots that data leaves to updates, and that updates leave to shutdown and disconnect.
constexpr std::uint32_t kUpdateSlots = 16;
constexpr std::uint32_t kFarewellSlots = 2;

// A stock sender doubles its writes through a transfer, so that copying overlaps the wire.
constexpr std::size_t kFirstStockWrite = 2048;
constexpr std::size_t kMaxStockWrite = 65536;

constexpr int kRemoteWrite = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

std::uint64_t mapping_offset(TableSizes sizes, std::uint32_t index) {
  return sizes.sgl * kSgeBytes + index * kMappingBytes;
}

std::size_t next_stock_limit(std::size_t limit, bool transfer_ended) {
  return transfer_ended ? kFirstStockWrite : std::min(2 * limit, kMaxStockWrite);
}

int error_of(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_LOC_LEN_ERR:
    case IBV_WC_LOC_QP_OP_ERR:
    case IBV_WC_LOC_PROT_ERR:
      return EIO;
    default:
      return ECONNRESET;
  }
}

}  // namespace

Stream::Stream(rdma_cm_id* id, const Options& options)
    : options_(options),
      queue_pair_(id, std::min(kCredits + kSpareReceives + options.sizes.sgl + options.sizes.iomap,
                               kMaxReceives)),
      send_buffer_(queue_pair_.domain(), options.send_buffer, 0),
      receive_buffer_(queue_pair_.domain(), options.receive_buffer, kRemoteWrite),
      tables_(queue_pair_.domain(), mapping_offset(options.sizes, options.sizes.iomap),
              kRemoteWrite),
      entries_(queue_pair_.domain(), QueuePair::kSendDepth * kMappingBytes, 0),
      credits_(static_cast<std::uint16_t>(std::min(kCredits, queue_pair_.receive_depth()))),
      inbound_(receive_buffer_.bytes(), credits_),
      outbound_(options.send_buffer),
      stock_write_limit_(kFirstStockWrite) {
  if (options_.encoding == Encoding::kStock) {
    options_.sizes = stock_sizes(options_.sizes);
  }
}

Greeting Stream::greeting() const {
  const Sge tables = tables_.remote(0, 0);
  return {.encoding = options_.encoding,
          .credits = credits_,
          .tables_address = tables.address,
          .tables_key = tables.key,
          .sizes = options_.sizes,
          .first_buffer = receive_buffer_.remote(0, inbound_.first_piece())};
}

void Stream::meet(const Greeting& peer) {
  peer_ = peer;
  options_.encoding = peer.encoding;
  if (peer.encoding == Encoding::kStock) {
    options_.sizes = stock_sizes(options_.sizes);
  }
  window_ = SendWindow(peer, options_.sizes.sgl);
}

void Stream::start() {
  active_ = true;
  post_updates();
}

bool Stream::progress() {
  bool any = false;
  while (active_) {
    const auto completion = queue_pair_.poll();
    if (!completion) {
      break;
    }
    any = true;
    handle(*completion);
  }
  if (any) {
    post_updates();
  }
  return any;
}

void Stream::handle(const Completion& completion) {
  require(completion.status == IBV_WC_SUCCESS, error_of(completion.status));
  if (!completion.message) {
    outbound_.release(completion.tag);
    return;
  }
  const std::uint32_t value = completion.message->value;
  switch (completion.message->opcode) {
    case Opcode::kData: {
      const std::uint64_t length = decode_length(options_.encoding, value);
      require(length == completion.bytes.value_or(static_cast<std::uint32_t>(length)) &&
                  inbound_.arrive(length),
              EPROTO);
      ++counters_.data_messages_received;
      break;
    }
    case Opcode::kCredits:
      window_.set_limit(static_cast<std::uint16_t>(value));
      if (completion.bytes ? *completion.bytes != 0
                           : decode_sge(next_sge(), std::endian::native).length != 0) {
        take_sge();
      }
      break;
    case Opcode::kIomap:
      take_mapping(static_cast<std::uint16_t>(value));
      break;
    case Opcode::kControl:
      if (value == kDisconnect) {
        reading_ = writing_ = active_ = false;
      } else if (value == kShutdown) {
        reading_ = false;
      }
      break;
    default:
      fail(EPROTO);
  }
}

std::span<std::uint8_t, kSgeBytes> Stream::next_sge() const {
  return tables_.bytes().subspan(sges_taken_ % options_.sizes.sgl * kSgeBytes).first<kSgeBytes>();
}

// Entries are copied out when announced, because the peer can write to the tables at any time. They
// are then cleared, because on iWARP only the table shows whether a message came with one.
void Stream::take_sge() {
  require(window_.add(decode_sge(next_sge(), std::endian::native)), EPROTO);
  std::ranges::fill(next_sge(), 0);
  const std::size_t index = sges_taken_++ % options_.sizes.sgl;
  counters_.sgl_entries_used = std::max<std::uint64_t>(counters_.sgl_entries_used, index + 1);
}

void Stream::take_mapping(std::uint32_t index) {
  require(index < options_.sizes.iomap, EPROTO);
  const auto entry = tables_.bytes().subspan(mapping_offset(options_.sizes, index));
  imports_.set(index, decode_mapping(entry.first<kMappingBytes>(), std::endian::native));
}

// Updates have more slots than data, so none is still waiting when data can go: the peer hears of
// a mapping before it reads what was sent after it.
void Stream::post_updates() {
  bool more = active_ && (reading_ || writing_);
  while (more && queue_pair_.free_slots() > kFarewellSlots) {
    more = post_update();
  }
  if (active_ && farewell_) {
    queue_pair_.post({.message = Message{Opcode::kControl, *farewell_}});
    farewell_.reset();
  }
}

bool Stream::post_update() {
  if (const auto change = exports_.take_change()) {
    // This takes no credit, because a stock receiver would never give it back.
    post_entry(encode_mapping(change->mapping, peer_.order),
               mapping_offset(peer_.sizes, change->index), {Opcode::kIomap, change->index});
  } else if (const auto piece = inbound_.publish(peer_.sizes.sgl)) {
    post_entry(encode_sge(receive_buffer_.remote(piece->offset, piece->size), peer_.order),
               sges_published_++ % peer_.sizes.sgl * kSgeBytes,
               {Opcode::kCredits, inbound_.grant_credits()});
  } else if (inbound_.owes_credits()) {
    queue_pair_.post({.message = Message{Opcode::kCredits, inbound_.grant_credits()}});
  } else {
    return false;
  }
  return true;
}

void Stream::post_entry(std::span<const std::uint8_t> entry, std::uint64_t table_offset,
                        Message message) {
  const std::size_t offset = queue_pair_.next_slot() * kMappingBytes;
  std::ranges::copy(entry, entries_.bytes().subspan(offset).begin());
  queue_pair_.post({.source = entries_.local(offset, entry.size()),
                    .address = peer_.tables_address + table_offset,
                    .key = peer_.tables_key,
                    .message = message});
}

void Stream::post_bytes(std::span<const std::uint8_t> data, const Sge& target,
                        std::optional<Message> message) {
  const std::size_t offset = outbound_.room().offset;
  std::copy_n(data.data(), data.size(), send_buffer_.bytes().data() + offset);
  queue_pair_.post({.source = send_buffer_.local(offset, data.size()),
                    .address = target.address,
                    .key = target.key,
                    .message = message,
                    .tag = static_cast<std::uint32_t>(data.size())});
  outbound_.take(data.size());
}

std::size_t Stream::write_size(std::size_t wanted, const Sge& target) const {
  const std::size_t size = std::min({wanted, outbound_.room().size, std::size_t{target.length}});
  return options_.encoding == Encoding::kStock ? std::min(size, stock_write_limit_) : size;
}

std::size_t Stream::send(std::span<const std::uint8_t> data) {
  if (!can_send()) {
    return 0;
  }
  const std::size_t size =
      floor_length(options_.encoding, write_size(data.size(), window_.target()));
  post_bytes(data.first(size), window_.target(),
             Message{Opcode::kData, encode_length(options_.encoding, size).value()});
  window_.advance(static_cast<std::uint32_t>(size));
  stock_write_limit_ = next_stock_limit(stock_write_limit_, size == data.size());
  ++counters_.data_messages_sent;
  return size;
}

std::size_t Stream::place(std::span<const std::uint8_t> data, std::uint64_t offset) {
  if (!can_place()) {
    return 0;
  }
  const auto target = imports_.find(offset);
  require(target.has_value(), ENXIO);
  const std::size_t size = write_size(data.size(), *target);
  post_bytes(data.first(size), *target, std::nullopt);
  stock_write_limit_ = next_stock_limit(stock_write_limit_, size == data.size());
  ++counters_.placement_writes;
  return size;
}

void Stream::consume(std::size_t bytes) {
  inbound_.consume(bytes);
  post_updates();
}

void Stream::map(std::span<std::uint8_t> buffer, std::uint64_t offset) {
  exports_.map(queue_pair_.domain(), buffer, offset, peer_.sizes.iomap);
  post_updates();
}

void Stream::unmap(std::span<std::uint8_t> buffer) {
  exports_.unmap(buffer);
  post_updates();
}

void Stream::shut_down(bool reading, bool writing) {
  const bool was_writing = writing_;
  const bool was_open = reading_ || writing_;
  reading_ = reading_ && !reading;
  writing_ = writing_ && !writing;
  if (was_open && !reading_ && !writing_) {
    farewell_ = kDisconnect;
  } else if (was_writing && !writing_) {
    farewell_ = kShutdown;
  }
  post_updates();
}

bool Stream::can_place() const {
  return active_ && queue_pair_.free_slots() > kUpdateSlots && outbound_.room().size != 0;
}

bool Stream::is_drained() const {
  return !active_ || queue_pair_.free_slots() == QueuePair::kSendDepth;
}

}  // namespace verbena::rsocket
