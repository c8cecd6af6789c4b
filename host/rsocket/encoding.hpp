#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// What rsocket puts on the wire, as pure functions. An encoder gives nothing for a value that it
// cannot carry exactly; the floor functions give the nearest one below that it can.
namespace verbena::rsocket {

enum class Encoding : std::uint8_t { kStock, kExtended };

// The number of entries in each of the two tables that a peer writes into.
struct TableSizes {
  std::uint32_t sgl = 0;
  std::uint32_t iomap = 0;

  bool operator==(const TableSizes&) const = default;
};

constexpr std::uint32_t kStockSglSize = 2;

// Extended: literal up to 127, then multiples of 128 up to 16,256.
std::uint32_t floor_scaled_size(std::uint32_t entries);
std::optional<std::uint8_t> encode_scaled_size(std::uint32_t entries);
std::uint32_t decode_scaled_size(std::uint8_t byte);

// Stock: literal up to 128, then multiples of 256 up to 32,512.
std::uint32_t floor_stock_iomap_size(std::uint32_t entries);
std::optional<std::uint8_t> encode_stock_iomap_size(std::uint32_t entries);
std::uint32_t decode_stock_iomap_size(std::uint8_t byte);

// What is left of extended sizes for a stock peer.
TableSizes stock_sizes(TableSizes extended);

// A data message's length. Extended: literal up to 65,535, then multiples of 64 KiB up to 4 GiB.
std::uint64_t floor_length(Encoding encoding, std::uint64_t bytes);
std::optional<std::uint32_t> encode_length(Encoding encoding, std::uint64_t bytes);
std::uint64_t decode_length(Encoding encoding, std::uint32_t value);

enum class Opcode : std::uint8_t { kData = 0, kCredits = 4, kIomap = 6, kControl = 7 };
constexpr std::uint32_t kDisconnect = 0;
constexpr std::uint32_t kShutdown = 2;

// Immediate data.
struct Message {
  Opcode opcode = Opcode::kData;
  std::uint32_t value = 0;
};

std::optional<std::uint32_t> encode_message(Message message);
Message decode_message(std::uint32_t immediate);

struct Sge {
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint32_t length = 0;

  bool operator==(const Sge&) const = default;
};

struct Mapping {
  std::uint64_t offset = 0;
  Sge memory;  // of length 0 in an unused entry

  bool operator==(const Mapping&) const = default;
};

constexpr std::size_t kSgeBytes = 16;
constexpr std::size_t kMappingBytes = 24;

// Table entries are in the byte order of the host that holds the table.
std::array<std::uint8_t, kSgeBytes> encode_sge(const Sge& sge, std::endian order);
Sge decode_sge(std::span<const std::uint8_t, kSgeBytes> bytes, std::endian order);
std::array<std::uint8_t, kMappingBytes> encode_mapping(const Mapping& mapping, std::endian order);
Mapping decode_mapping(std::span<const std::uint8_t, kMappingBytes> bytes, std::endian order);

enum class Role : std::uint8_t { kRequest, kReply };

// The private data of a connection request or reply.
struct Greeting {
  Encoding encoding = Encoding::kStock;  // offered by a request, settled by the reply
  std::endian order = std::endian::native;
  std::uint16_t credits = 0;
  std::uint64_t tables_address = 0;
  std::uint32_t tables_key = 0;
  TableSizes sizes;
  Sge first_buffer;

  bool operator==(const Greeting&) const = default;
};

// To a stock reader, an extended request is a stock one with stock_sizes().
std::optional<std::vector<std::uint8_t>> encode_greeting(const Greeting& greeting, Role role);
// With a `reader` of kStock, reads only what a stock peer would.
std::optional<Greeting> decode_greeting(std::span<const std::uint8_t> bytes, Role role,
                                        Encoding reader);

}  // namespace verbena::rsocket
