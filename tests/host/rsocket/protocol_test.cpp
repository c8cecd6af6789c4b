#include <random>

#include "support/seeds.hpp"
#include "verbena/host/rsocket/encoding.hpp"
#include "verbena/host/rsocket/rings.hpp"

using namespace verbena::rsocket;

namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr Encoding kStock = Encoding::kStock;
constexpr Encoding kExtended = Encoding::kExtended;
constexpr std::uint64_t kFourGiB = 1ULL << 32;

Greeting sample(Encoding encoding, TableSizes sizes) {
  return {.encoding = encoding,
          .order = std::endian::little,
          .credits = 384,
          .tables_address = 0x0102030405060708,
          .tables_key = 0x11121314,
          .sizes = sizes,
          .first_buffer = {0x2122232425262728, 0x31323334, 0x10000}};
}

// As the CM delivers it.
Bytes padded(const Greeting& greeting, Role role) {
  Bytes bytes = encode_greeting(greeting, role).value();
  bytes.resize(56);
  return bytes;
}

void lengths_round_trip(unsigned seed) {
  std::mt19937_64 random(seed);
  for (int i = 0; i < 2000; ++i) {
    const std::uint64_t bytes = random() >> (32 + random() % 32);
    const std::uint64_t first = floor_length(kExtended, bytes);
    const std::uint64_t rest = bytes - first;
    BOOST_REQUIRE(first <= bytes && rest < 65536);
    BOOST_REQUIRE(encode_length(kExtended, bytes).has_value() == (rest == 0));
    for (const std::uint64_t part : {first, rest}) {
      const std::uint32_t value = encode_length(kExtended, part).value();
      const Message message = decode_message(encode_message({Opcode::kData, value}).value());
      BOOST_REQUIRE(value < 1U << 17 && decode_length(kExtended, message.value) == part);
    }
  }
}

void greetings_round_trip(unsigned seed) {
  std::mt19937 random(seed);
  const auto size = [&] {
    return floor_scaled_size(2 + (static_cast<std::uint32_t>(random() % 20000) >> random() % 12));
  };
  for (int i = 0; i < 500; ++i) {
    Greeting greeting = sample(kExtended, {size(), size()});
    greeting.order = random() % 2 != 0 ? std::endian::big : std::endian::little;
    greeting.credits = static_cast<std::uint16_t>(random());
    for (const Role role : {Role::kRequest, Role::kReply}) {
      BOOST_REQUIRE(decode_greeting(padded(greeting, role), role, kExtended) == greeting);
    }
    const Greeting seen =
        decode_greeting(padded(greeting, Role::kRequest), Role::kRequest, kStock).value();
    BOOST_REQUIRE(seen.sizes.sgl == 2 && seen.sizes.iomap <= greeting.sizes.iomap);
  }
}

// A sender and a receiver in random turns, long enough for the sequence numbers to wrap.
void a_stream_arrives_whole(unsigned seed) {
  std::mt19937 random(seed);
  const std::uint32_t sgl_size = std::array{2U, 3U, 256U}[seed % 3];
  Bytes memory(2048 + random() % 100000);
  ReceiveRing ring(memory, 16);
  SendWindow window({.encoding = seed % 2 != 0 ? kExtended : kStock,
                     .credits = 16,
                     .first_buffer = {0, 0, static_cast<std::uint32_t>(ring.first_piece())}},
                    sgl_size);
  std::uint64_t sent = 0;
  std::uint64_t read = 0;
  bool sound = true;
  for (int messages = 0; messages < 70000 && sound;) {
    while (const auto piece = ring.publish(sgl_size)) {
      sound &= window.add({piece->offset, 0, static_cast<std::uint32_t>(piece->size)});
    }
    if (ring.owes_credits()) {
      window.set_limit(ring.grant_credits());
    }
    sound &= window.is_open() || ring.readable() != 0;
    if (window.is_open() && random() % 3 != 0) {
      const Sge target = window.target();
      const auto size = std::min(static_cast<std::uint32_t>(1 + random() % 300), target.length);
      for (std::uint32_t i = 0; i < size; ++i) {
        memory.at(target.address + i) = static_cast<std::uint8_t>(sent++ % 251);
      }
      window.advance(size);
      sound &= ring.arrive(size);
      ++messages;
    } else {
      Bytes buffer(random() % 500);
      buffer.resize(ring.peek(buffer));
      ring.consume(buffer.size());
      for (const std::uint8_t byte : buffer) {
        sound &= byte == read++ % 251;
      }
    }
  }
  BOOST_TEST(sound);
  BOOST_TEST(read + ring.readable() == sent);
}

}  // namespace

BOOST_AUTO_TEST_CASE(scaled_sizes_at_their_edges) {
  for (const auto& [entries, byte] :
       {std::pair{0U, 0}, {127, 0x7f}, {128, 0x81}, {256, 0x82}, {16256, 0xff}}) {
    BOOST_TEST(encode_scaled_size(entries).value() == byte);
    BOOST_TEST(decode_scaled_size(static_cast<std::uint8_t>(byte)) == entries);
  }
  for (const auto& [entries, below] :
       {std::pair{129U, 128U}, {255, 128}, {16255, 16128}, {16257, 16256}, {16384, 16256}}) {
    BOOST_TEST(!encode_scaled_size(entries));
    BOOST_TEST(floor_scaled_size(entries) == below);
  }
  BOOST_TEST(decode_scaled_size(0x80) == 0);
}

BOOST_AUTO_TEST_CASE(stock_iomap_sizes_at_their_edges) {
  for (const auto& [entries, byte] :
       {std::pair{127U, 0x7f}, {128, 0x80}, {256, 0x81}, {32512, 0xff}}) {
    BOOST_TEST(encode_stock_iomap_size(entries).value() == byte);
    BOOST_TEST(decode_stock_iomap_size(static_cast<std::uint8_t>(byte)) == entries);
  }
  for (const auto& [entries, below] :
       {std::pair{129U, 128U}, {255, 128}, {16256, 16128}, {32768, 32512}}) {
    BOOST_TEST(!encode_stock_iomap_size(entries));
    BOOST_TEST(floor_stock_iomap_size(entries) == below);
  }
}

BOOST_AUTO_TEST_CASE(lengths_at_their_edges) {
  using Row = std::pair<std::uint64_t, std::uint32_t>;
  for (const auto& [bytes, value] :
       {Row{65535, 0xffff}, {65536, 0x10000}, {8 << 20, 0x1007f}, {kFourGiB, 0x1ffff}}) {
    BOOST_TEST(encode_length(kExtended, bytes).value() == value);
    BOOST_TEST(decode_length(kExtended, value) == bytes);
    BOOST_TEST(decode_length(kExtended, value | 0x1ffe0000) == bytes);
  }
  BOOST_TEST(!encode_length(kExtended, 65537));
  BOOST_TEST(floor_length(kExtended, 65537) == 65536);
  BOOST_TEST(floor_length(kExtended, kFourGiB - 1) == kFourGiB - 65536);
  BOOST_TEST(!encode_length(kExtended, kFourGiB + 65536));
  BOOST_TEST(floor_length(kExtended, kFourGiB + 65536) == kFourGiB);

  BOOST_TEST(encode_length(kStock, 65537).value() == 0x10001);
  BOOST_TEST(decode_length(kStock, 0x10001) == 65537);
  BOOST_TEST(decode_length(kExtended, 0x10001) == 131072);
  BOOST_TEST(!encode_length(kStock, 1 << 29));
}

BOOST_AUTO_TEST_CASE(a_value_cannot_spill_into_the_opcode) {
  BOOST_TEST(encode_message({Opcode::kControl, kShutdown}).value() == 0xe0000002);
  BOOST_TEST(encode_message({Opcode::kCredits, 384}).value() == 0x80000180);
  BOOST_TEST(!encode_message({Opcode::kData, 1 << 29}));
}

BOOST_AUTO_TEST_CASE(entries_are_in_the_order_of_their_reader) {
  const Mapping mapping{0x0102, {0x0304, 0x0506, 0x0708}};
  const auto big = encode_mapping(mapping, std::endian::big);
  const auto little = encode_mapping(mapping, std::endian::little);
  BOOST_TEST((big[7] == 2 && big[15] == 4 && big[19] == 6 && big[23] == 8));
  BOOST_TEST((little[0] == 2 && little[8] == 4 && little[16] == 6 && little[20] == 8));
  BOOST_TEST((decode_mapping(big, std::endian::big) == mapping));
  BOOST_TEST((decode_mapping(little, std::endian::little) == mapping));
}

BOOST_AUTO_TEST_CASE(greetings_byte_for_byte) {
  Bytes expected{1,    2,    1,    0x80, 0,    0,    0,    0x81, 1, 2, 3,    4,    5,    6,
                 7,    8,    0x11, 0x12, 0x13, 0x14, 0,    0,    0, 2, 0x21, 0x22, 0x23, 0x24,
                 0x25, 0x26, 0x27, 0x28, 0x31, 0x32, 0x33, 0x34, 0, 1, 0,    0};
  BOOST_TEST(encode_greeting(sample(kStock, {2, 256}), Role::kRequest).value() == expected);

  const Greeting extended = sample(kExtended, {256, 384});
  expected[1] = 0x82;
  std::copy_n("EX?", 3, &expected[4]);
  expected.insert(expected.end(), {0, 0, 0x83, 0x82});
  BOOST_TEST(encode_greeting(extended, Role::kRequest).value() == expected);

  expected[6] = '!';
  expected[22] = 0x83;
  expected[23] = 0x82;
  BOOST_TEST(encode_greeting(extended, Role::kReply).value() == expected);
}

BOOST_AUTO_TEST_CASE(a_greeting_refuses_sizes_that_it_cannot_carry) {
  BOOST_TEST(!encode_greeting(sample(kExtended, {129, 0}), Role::kRequest));
  BOOST_TEST(!encode_greeting(sample(kExtended, {2, 16384}), Role::kReply));
  BOOST_TEST(!encode_greeting(sample(kStock, {2, 384}), Role::kReply));
}

BOOST_AUTO_TEST_CASE(rubbish_from_a_stock_peer_is_no_extension) {
  const Greeting stock = sample(kStock, {2, 1});
  for (const Role role : {Role::kRequest, Role::kReply}) {
    Bytes bytes = padded(stock, role);
    bytes[1] |= 0xfc;
    std::copy_n(&padded(sample(kExtended, {2, 1}), role)[4], 3, &bytes[4]);
    BOOST_TEST((decode_greeting(bytes, role, kExtended) == stock));
  }
  const Bytes echo = padded(sample(kExtended, {256, 1}), Role::kRequest);
  BOOST_TEST((decode_greeting(echo, Role::kReply, kExtended) == stock));

  Bytes without_iomap = padded(stock, Role::kRequest);
  without_iomap[1] = 0;
  BOOST_TEST(decode_greeting(without_iomap, Role::kRequest, kExtended)->sizes.iomap == 0);
}

BOOST_AUTO_TEST_CASE(malformed_greetings_are_refused) {
  const Bytes good = padded(sample(kStock, {2, 0}), Role::kRequest);
  BOOST_TEST(!decode_greeting(std::span(good).first(39), Role::kRequest, kExtended));
  for (const int version_or_sgl_size : {0, 23}) {
    Bytes bad = good;
    bad[version_or_sgl_size] = 0;
    BOOST_TEST(!decode_greeting(bad, Role::kRequest, kExtended));
  }
}

BOOST_AUTO_TEST_CASE(a_peer_cannot_claim_more_than_it_was_given) {
  const Bytes memory(4096);
  ReceiveRing ring(memory, 2);
  BOOST_TEST(!ring.arrive(2049));
  BOOST_TEST(!ring.arrive(kFourGiB));
  BOOST_TEST((ring.arrive(1) && ring.arrive(1)));
  BOOST_TEST(!ring.arrive(1));
  BOOST_TEST(ring.readable() == 2);

  SendWindow window(sample(kStock, {2, 0}), 2);
  BOOST_TEST(window.add({0, 0, 1}));
  BOOST_TEST(!window.add({0, 0, 1}));
}

BOOST_AUTO_TEST_CASE(the_send_ring_never_hands_out_bytes_in_flight) {
  SendRing ring(100);
  ring.take(70);
  ring.release(50);
  BOOST_TEST((ring.room().offset == 70 && ring.room().size == 30));
  ring.take(30);
  BOOST_TEST((ring.room().offset == 0 && ring.room().size == 50));
  ring.take(10);
  ring.release(60);
  BOOST_TEST(ring.room().size == 100);
}

VERBENA_SEEDED_CASES(lengths_round_trip, 2)
VERBENA_SEEDED_CASES(greetings_round_trip, 2)
VERBENA_SEEDED_CASES(a_stream_arrives_whole, 6)
