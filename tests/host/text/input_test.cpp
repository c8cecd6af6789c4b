#include <array>

#include "host/text/checks.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/terminal_log.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/text_file.hpp"

using namespace verbena;
using namespace std::string_literals;
using test::check_error;

namespace {

std::string numbered_lines(const TextFile& file) {
  std::string shown;
  for (const TextFile::Line& line : file.lines()) {
    shown += std::to_string(line.number) + '=' + std::string(line.text) + ';';
  }
  return shown;
}

std::string numbered_lines(const std::string& content) {
  return numbered_lines(TextFile("f", content));
}

std::string lines_of_log(const std::string& content) {
  return numbered_lines(without_terminal_codes(TextFile("f", content)));
}

}  // namespace

BOOST_AUTO_TEST_CASE(lines_keep_their_numbers_under_any_line_ending) {
  for (const char* content :
       {"a\n\n b \n", "a\r\n\r\nb", "a\r\r\n\r\n\rb\r\n", "a\r\rb\r", "\uFEFFa\n\t\nb"}) {
    BOOST_TEST(numbered_lines(content) == "1=a;3=b;");
  }
  BOOST_TEST(numbered_lines("50%\rdone\nnext") == "1=50%;1=done;2=next;");
  BOOST_TEST(numbered_lines("") == "");
}

BOOST_AUTO_TEST_CASE(terminal_codes_are_removed_only_from_logs) {
  BOOST_TEST(numbered_lines("a\x1b[1mb\bc") == "1=a\x1b[1mb\bc;");
  BOOST_TEST(lines_of_log("\x1b[1;31mred\x1b[0m\x1b(B\n\x1b]0;title\aok\nxy\bz\x1b") ==
             "1=red;2=ok;3=xz;");
  BOOST_TEST(lines_of_log("a\x1b]0;never closed\nb\x1b[\nc") == "1=a;2=b;3=c;");
}

BOOST_FIXTURE_TEST_CASE(unusable_files_say_why, test::InScratchFolder) {
  write("folder/utf16", "\xFF\xFES\0w\0"s);
  write("packed", "\x1f\x8b\x08\0\0"s);
  write("huge", "");
  std::filesystem::resize_file("huge", TextFile::kMaxBytes + 1);
  check_error([] { TextFile::read("absent"); }, "absent", "No such file");
  check_error([] { TextFile::read("folder"); }, "folder", "is a folder");
  check_error([] { TextFile::read("folder/utf16"); }, "folder/utf16", "UTF-16");
  check_error([] { TextFile::read("packed"); }, "packed", "not a text file");
  check_error([] { TextFile::read("huge"); }, "huge", "limit of 1 GiB");
  check_error([] { TextFile::read("absent", {"a.toml", 3}); }, "a.toml:3: absent", "No such file");
}

BOOST_AUTO_TEST_CASE(numbers_are_whole_and_never_wrap) {
  BOOST_CHECK(text::parse_decimal("008") == 8U);
  BOOST_CHECK(text::parse_hex("0xFFFFffffFFFFffff") == UINT64_MAX);
  BOOST_CHECK(text::parse_c_number("0x10") == 16U);
  BOOST_CHECK(text::parse_c_number("010") == 8U);
  for (const char* bad : {"", "-1", "1x", " 1", "0x", "08", "18446744073709551616"}) {
    BOOST_TEST(!text::parse_c_number(bad), bad);
  }
}

BOOST_AUTO_TEST_CASE(only_close_words_are_suggested) {
  constexpr std::array<std::string_view, 3> kKnown{"mtu", "topology", "wire_delay"};
  BOOST_CHECK(text::nearest("mut", kKnown) == "mtu");
  BOOST_CHECK(text::nearest("Topolgy", kKnown) == "topology");
  BOOST_CHECK(text::nearest("delay", kKnown) == "wire_delay");
  BOOST_CHECK(!text::nearest("colour", kKnown));
}
