#include "verbena/host/rsocket/encoding.hpp"

#include <algorithm>

namespace verbena::rsocket {
namespace {

constexpr std::uint32_t kScaledSize = 0x80;
constexpr std::uint32_t kMaxMultiple = 0x7f;
constexpr std::uint32_t kExtendedSizeUnit = 128;
constexpr std::uint32_t kStockSizeUnit = 256;
constexpr std::uint32_t kMaxStockLiteral = 128;

constexpr unsigned kOpcodeShift = 29;
constexpr std::uint32_t kMaxValue = (1U << kOpcodeShift) - 1;
constexpr std::uint32_t kScaledLength = 1U << 16;
constexpr std::uint64_t kLengthUnit = 1U << 16;
constexpr std::uint64_t kMaxExtendedLength = 1ULL << 32;

constexpr std::uint8_t kVersion = 1;
constexpr std::uint8_t kBigEndianFlag = 1;
constexpr std::uint8_t kIomapFlag = 2;
constexpr std::uint8_t kExtendedFlag = 0x80;

struct Field {
  std::size_t offset;
  std::size_t size;
};

constexpr Field kVersionField{0, 1};
constexpr Field kFlagsField{1, 1};
constexpr Field kCreditsField{2, 2};
constexpr Field kSignatureField{4, 3};
constexpr Field kStockIomapField{7, 1};
constexpr std::size_t kTablesOffset = 8;
constexpr std::size_t kFirstBufferOffset = 24;
constexpr std::size_t kStockGreetingBytes = 40;
// The CM fills what follows a stock greeting with zeros, which are no valid sizes. So rubbish in
// the flags and the reserved bytes cannot pass for the extension.
constexpr Field kSizesField{kStockGreetingBytes, 4};
constexpr std::size_t kExtendedGreetingBytes = 44;

constexpr Field kAddressField{0, 8};
constexpr Field kKeyField{8, 4};
constexpr Field kLengthField{12, 4};
constexpr Field kOffsetField{0, 8};

// "EX?" and "EX!": they differ so that an echo of the offer is no consent.
std::uint32_t signature(Role role) {
  return role == Role::kRequest ? 0x45583f : 0x455821;
}

std::size_t position(Field field, std::size_t significance, std::endian order) {
  return field.offset + (order == std::endian::big ? field.size - 1 - significance : significance);
}

void put(std::span<std::uint8_t> bytes, Field field, std::uint64_t value,
         std::endian order = std::endian::big) {
  for (std::size_t i = 0; i < field.size; ++i) {
    bytes[position(field, i, order)] = static_cast<std::uint8_t>(value >> (8 * i));
  }
}

template <typename Value = std::uint32_t>
Value get(std::span<const std::uint8_t> bytes, Field field, std::endian order = std::endian::big) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < field.size; ++i) {
    value |= std::uint64_t{bytes[position(field, i, order)]} << (8 * i);
  }
  return static_cast<Value>(value);
}

std::optional<std::uint32_t> encode_sizes(TableSizes sizes) {
  const auto sgl = encode_scaled_size(sizes.sgl);
  const auto iomap = encode_scaled_size(sizes.iomap);
  if (!sgl || !iomap) {
    return std::nullopt;
  }
  return std::uint32_t{*iomap} << 8 | *sgl;
}

TableSizes decode_sizes(std::uint32_t word) {
  return {.sgl = decode_scaled_size(static_cast<std::uint8_t>(word)),
          .iomap = decode_scaled_size(static_cast<std::uint8_t>(word >> 8))};
}

bool is_extended(std::span<const std::uint8_t> bytes, Role role) {
  return bytes.size() >= kExtendedGreetingBytes && (get(bytes, kFlagsField) & kExtendedFlag) != 0 &&
         get(bytes, kSignatureField) == signature(role) &&
         decode_sizes(get(bytes, kSizesField)).sgl != 0;
}

}  // namespace

std::uint32_t floor_scaled_size(std::uint32_t entries) {
  return entries < kExtendedSizeUnit
             ? entries
             : std::min(entries / kExtendedSizeUnit, kMaxMultiple) * kExtendedSizeUnit;
}

std::optional<std::uint8_t> encode_scaled_size(std::uint32_t entries) {
  if (floor_scaled_size(entries) != entries) {
    return std::nullopt;
  }
  return static_cast<std::uint8_t>(
      entries < kExtendedSizeUnit ? entries : kScaledSize | entries / kExtendedSizeUnit);
}

std::uint32_t decode_scaled_size(std::uint8_t byte) {
  return byte < kScaledSize ? byte : (byte & kMaxMultiple) * kExtendedSizeUnit;
}

std::uint32_t floor_stock_iomap_size(std::uint32_t entries) {
  return entries < kStockSizeUnit
             ? std::min(entries, kMaxStockLiteral)
             : std::min(entries / kStockSizeUnit, kMaxMultiple) * kStockSizeUnit;
}

std::optional<std::uint8_t> encode_stock_iomap_size(std::uint32_t entries) {
  if (floor_stock_iomap_size(entries) != entries) {
    return std::nullopt;
  }
  return static_cast<std::uint8_t>(
      entries <= kMaxStockLiteral ? entries : kScaledSize | entries / kStockSizeUnit);
}

std::uint32_t decode_stock_iomap_size(std::uint8_t byte) {
  return byte <= kMaxStockLiteral ? byte : (byte & kMaxMultiple) * kStockSizeUnit;
}

TableSizes stock_sizes(TableSizes extended) {
  return {.sgl = std::min(extended.sgl, kStockSglSize),
          .iomap = floor_stock_iomap_size(extended.iomap)};
}

std::uint64_t floor_length(Encoding encoding, std::uint64_t bytes) {
  if (encoding == Encoding::kStock) {
    return std::min<std::uint64_t>(bytes, kMaxValue);
  }
  return bytes < kLengthUnit ? bytes : std::min(bytes - bytes % kLengthUnit, kMaxExtendedLength);
}

std::optional<std::uint32_t> encode_length(Encoding encoding, std::uint64_t bytes) {
  if (floor_length(encoding, bytes) != bytes) {
    return std::nullopt;
  }
  const bool literal = encoding == Encoding::kStock || bytes < kLengthUnit;
  return static_cast<std::uint32_t>(literal ? bytes : kScaledLength | (bytes / kLengthUnit - 1));
}

std::uint64_t decode_length(Encoding encoding, std::uint32_t value) {
  if (encoding == Encoding::kStock) {
    return value & kMaxValue;
  }
  const std::uint64_t count = value & (kScaledLength - 1);
  return (value & kScaledLength) != 0 ? (count + 1) * kLengthUnit : count;
}

std::optional<std::uint32_t> encode_message(Message message) {
  if (message.value > kMaxValue) {
    return std::nullopt;
  }
  return static_cast<std::uint32_t>(message.opcode) << kOpcodeShift | message.value;
}

Message decode_message(std::uint32_t immediate) {
  return {static_cast<Opcode>(immediate >> kOpcodeShift), immediate & kMaxValue};
}

std::array<std::uint8_t, kSgeBytes> encode_sge(const Sge& sge, std::endian order) {
  std::array<std::uint8_t, kSgeBytes> bytes{};
  put(bytes, kAddressField, sge.address, order);
  put(bytes, kKeyField, sge.key, order);
  put(bytes, kLengthField, sge.length, order);
  return bytes;
}

Sge decode_sge(std::span<const std::uint8_t, kSgeBytes> bytes, std::endian order) {
  return {get<std::uint64_t>(bytes, kAddressField, order), get(bytes, kKeyField, order),
          get(bytes, kLengthField, order)};
}

std::array<std::uint8_t, kMappingBytes> encode_mapping(const Mapping& mapping, std::endian order) {
  std::array<std::uint8_t, kMappingBytes> bytes{};
  put(bytes, kOffsetField, mapping.offset, order);
  std::ranges::copy(encode_sge(mapping.memory, order), bytes.begin() + kOffsetField.size);
  return bytes;
}

Mapping decode_mapping(std::span<const std::uint8_t, kMappingBytes> bytes, std::endian order) {
  return {get<std::uint64_t>(bytes, kOffsetField, order),
          decode_sge(bytes.last<kSgeBytes>(), order)};
}

std::optional<std::vector<std::uint8_t>> encode_greeting(const Greeting& greeting, Role role) {
  const bool extended = greeting.encoding == Encoding::kExtended;
  const TableSizes stock = extended ? stock_sizes(greeting.sizes) : greeting.sizes;
  const auto stock_iomap = encode_stock_iomap_size(stock.iomap);
  const auto sizes = encode_sizes(greeting.sizes);
  if (!stock_iomap || (extended && !sizes) || greeting.sizes.sgl == 0) {
    return std::nullopt;
  }

  std::vector<std::uint8_t> bytes(extended ? kExtendedGreetingBytes : kStockGreetingBytes);
  put(bytes, kVersionField, kVersion);
  put(bytes, kFlagsField,
      kIomapFlag | (greeting.order == std::endian::big ? kBigEndianFlag : 0) |
          (extended ? kExtendedFlag : 0));
  put(bytes, kCreditsField, greeting.credits);
  put(bytes, kStockIomapField, *stock_iomap);
  // Only a reply knows that its reader understands scaled sizes.
  const Sge tables{greeting.tables_address, greeting.tables_key,
                   extended && role == Role::kReply ? *sizes : stock.sgl};
  std::ranges::copy(encode_sge(tables, std::endian::big), bytes.begin() + kTablesOffset);
  std::ranges::copy(encode_sge(greeting.first_buffer, std::endian::big),
                    bytes.begin() + kFirstBufferOffset);
  if (extended) {
    put(bytes, kSignatureField, signature(role));
    put(bytes, kSizesField, *sizes);
  }
  return bytes;
}

std::optional<Greeting> decode_greeting(std::span<const std::uint8_t> bytes, Role role,
                                        Encoding reader) {
  if (bytes.size() < kStockGreetingBytes || get(bytes, kVersionField) != kVersion) {
    return std::nullopt;
  }
  const std::uint32_t flags = get(bytes, kFlagsField);
  const Sge tables = decode_sge(bytes.subspan<kTablesOffset, kSgeBytes>(), std::endian::big);
  Greeting greeting{
      .order = (flags & kBigEndianFlag) != 0 ? std::endian::big : std::endian::little,
      .credits = get<std::uint16_t>(bytes, kCreditsField),
      .tables_address = tables.address,
      .tables_key = tables.key,
      .sizes = {.sgl = tables.length},
      .first_buffer = decode_sge(bytes.subspan<kFirstBufferOffset, kSgeBytes>(), std::endian::big)};
  if (reader == Encoding::kExtended && is_extended(bytes, role)) {
    greeting.encoding = Encoding::kExtended;
    greeting.sizes = decode_sizes(role == Role::kReply ? tables.length : get(bytes, kSizesField));
  } else if ((flags & kIomapFlag) != 0) {
    greeting.sizes.iomap = decode_stock_iomap_size(get<std::uint8_t>(bytes, kStockIomapField));
  }
  if (greeting.sizes.sgl == 0) {
    return std::nullopt;
  }
  return greeting;
}

}  // namespace verbena::rsocket
