#include "verbena/host/qos/opensm_conf.hpp"

#include "host/text/checks.hpp"
#include "support/corpus.hpp"

using namespace verbena;

namespace {

using Table = std::vector<sm::ArbitrationEntry>;

struct Conf {
  explicit Conf(const TextFile& file) { qos::read_opensm_conf(file, options, warnings); }
  explicit Conf(const std::string& content) : Conf(TextFile("c", content)) {}

  sm::Options options;
  Warnings warnings;
};

}  // namespace

BOOST_AUTO_TEST_CASE(qos_alone_gives_the_defaults_of_opensm) {
  const Conf conf("qos TRUE");
  const sm::PortQos& port = conf.options.qos.value().router;
  BOOST_TEST(port.high_limit == 0);
  BOOST_TEST((port.high.at(0).weight == 4 && port.high.at(14).weight == 0));
  BOOST_TEST((port.low.at(0).weight == 0 && port.low.at(14).weight == 4));
  BOOST_TEST((port.sl2vl[14] == Vl{14} && port.sl2vl[15] == Vl{7}));
  BOOST_TEST(conf.warnings.empty());
}

BOOST_AUTO_TEST_CASE(each_kind_of_port_falls_back_option_by_option) {
  const Conf conf(
      "qos_high_limit 4 # 16 KiB\r\nqos_vlarb_low \"1:64, 2:0x10\"\nqos_ca_vlarb_low 3:3\n"
      "qos_swe_high_limit 0\nqos_sw0_high_limit -1\nqos_rtr_vlarb_low (null)\n"
      "sm_priority nonsense\nmax_op_vls 3\nqos TRUE\n");
  const sm::QosOptions& qos = conf.options.qos.value();
  const Table shared{{Vl{1}, 64}, {Vl{2}, 16}};
  BOOST_CHECK((qos.adapter.low == Table{{Vl{3}, 3}} && qos.adapter.high_limit == 4));
  BOOST_CHECK(qos.switch_external.low == shared && qos.switch_external.high_limit == 0);
  BOOST_CHECK(qos.switch_port0.high_limit == 4 && qos.router.low == shared);
  BOOST_CHECK(conf.options.max_operational_vls == VlCount::k4);
  BOOST_TEST(conf.warnings.empty());
}

BOOST_AUTO_TEST_CASE(options_that_do_nothing_are_warned_of) {
  const Conf off("qos FALSE\nqos_high_limit 4");
  BOOST_TEST(!off.options.qos);
  test::check_one_warning(off.warnings, "c:2", "without \"qos TRUE\"");
  test::check_one_warning(Conf("qos_vlarb_hihg 0:1").warnings, "c:1", "mean \"qos_vlarb_high\"");
  test::check_one_warning(Conf("qos TRUE\nqos_sl2vl 1,2").warnings, "c:2", "the rest use VL0");

  const Conf past("qos TRUE\nqos_max_vls 4");
  test::check_one_warning(past.warnings, "c:2", "SL4 still uses VL4");
  BOOST_CHECK(past.options.max_operational_vls == VlCount::k15);
  BOOST_TEST(
      Conf("qos TRUE\nqos_max_vls 2\nqos_sl2vl 0,1,0,1,0,1,0,1,0,1,0,1,0,1,0,15").warnings.empty());
}

BOOST_AUTO_TEST_CASE(bad_values_give_line_and_cause) {
  const auto refuse = [](const std::string& line, const std::string& cause) {
    test::check_error([&] { return Conf("# first\n" + line); }, "c:2", cause);
  };
  refuse("qos true", "TRUE or FALSE");
  refuse("max_op_vls 0", "1, 2, 3, 4 or 5");
  refuse("qos_max_vls 16", "0 to 15");
  refuse("qos_ca_high_limit 256", "0 to 255");
  refuse("qos_high_limit", "0 to 255");
  refuse("qos_vlarb_low 15:1", "a VL must be from 0 to 14");
  refuse("qos_vlarb_low 1:256", "a weight");
  refuse("qos_vlarb_high 0:1,2", "VL:WEIGHT");
  refuse("qos_sl2vl 0,16", "0 to 15");
  refuse("qos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0", "holds 16");
}

BOOST_AUTO_TEST_CASE(a_whole_default_file_changes_nothing) {
  const Conf conf(TextFile::read(test::corpus_file("fabrics/qnib-defaults.opensm.conf")));
  BOOST_TEST(!conf.options.qos);
  BOOST_CHECK(conf.options.max_operational_vls == VlCount::k15);
  BOOST_TEST(conf.warnings.empty());
}
