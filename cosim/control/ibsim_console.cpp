// The commands of ibsim's console.

#include <fmt/core.h>

#include <algorithm>

#include "verbena/cosim/control/controlled.hpp"
#include "verbena/cosim/control/counter_names.hpp"
#include "verbena/cosim/control/ibsim_reports.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

using formats::Fault;
using formats::NodeIndex;
using formats::Place;
using formats::PortRef;

// Each reads all its arguments before it acts.
class Command {
 public:
  Command(const Controlled& fabric, std::string_view line, const Origin& origin)
      : fabric_(fabric), platform_(fabric.platform()), line_(line), origin_(origin) {}

  std::string run() {
    using Handler = void (Command::*)();
    static constexpr std::array<std::pair<std::string_view, Handler>, 13> kHandlers{
        {{"link", &Command::link},
         {"unlink", &Command::unlink},
         {"relink", &Command::relink},
         {"clear", &Command::clear},
         {"error", &Command::error},
         {"guid", &Command::guid},
         {"baselid", &Command::base_lid},
         {"performanceset", &Command::performance_set},
         {"route", &Command::route},
         {"dump", &Command::dump},
         {"attached", &Command::attached},
         {"start", &Command::ignore},
         {"verbose", &Command::ignore}}};
    const std::string name = text::lower_case(line_.letters());
    std::vector<std::string_view> known;
    for (const auto& [candidate, handler] : kHandlers) {
      if (known.emplace_back(candidate) == name) {
        (this->*handler)();
        return output_;
      }
    }
    fail("unknown command " + text::quote(name.empty() ? line_.word() : name) +
         text::suggestion(name, known));
  }

 private:
  void link() {
    const PortRef one = port();
    const PortRef other = port();
    finish();
    if (one == other || platform_.peer(one) || platform_.peer(other)) {
      fail("a link needs two free ports");
    }
    platform_.plug(one, other);
  }

  void unlink() {
    const Place where = place();
    finish();
    if (apply({Fault::Kind::kLinkDown, where}) == 0 && where.port) {
      fail("that port is not linked");
    }
  }

  void relink() {
    const Place where = place();
    finish();
    if (apply({Fault::Kind::kLinkUp, where}) == 0 && where.port) {
      fail("that port has no earlier link whose ends are both free");
    }
  }

  void clear() {
    const Place where = place();
    finish();
    apply({Fault::Kind::kLinkDown, where});
    if (!where.port) {
      apply({Fault::Kind::kReset, where});
    } else if (!is_switch(where)) {
      platform_.set_address({where.node, *where.port}, kNoLid, 0);
    }
  }

  void error() {
    Fault fault{Fault::Kind::kMadLoss, place(0)};
    fault.rate = static_cast<double>(number("an error rate", 0, 100)) / 100;
    if (const std::uint64_t attribute = at_end() ? 0 : number("an attribute", 0, UINT16_MAX)) {
      fault.attribute = static_cast<wire::AttributeId>(attribute);
    }
    finish();
    // What is meant for port 0 comes in by any other.
    if (fault.where.port == kManagementPort) {
      fault.where.port.reset();
    }
    apply(fault);
  }

  void guid() {
    const Place where = place(0);
    const Guid value{number("a GUID", 1, UINT64_MAX)};
    finish();
    if (where.port && !is_switch(where)) {
      platform_.set_port_guid({where.node, *where.port}, value);
    } else {
      platform_.set_node_guid(where.node, value);
    }
  }

  void base_lid() {
    PortRef where = port(0);
    if (is_switch({where.node})) {
      where.port = kManagementPort;
    }
    const auto lid = static_cast<Lid>(number("a LID", 1, raw(kLastUnicastLid)));
    const auto lmc = static_cast<std::uint8_t>(
        at_end() ? platform_.peek<regs::port::Address>(where).lmc : number("an LMC", 0, 7));
    finish();
    platform_.set_address(where, lid, lmc);
  }

  void performance_set() {
    const PortRef where = port(0);
    const std::string_view rest = line_.rest();
    const std::size_t equals = rest.find('=');
    if (equals == std::string_view::npos) {
      fail("expected ATTRIBUTE.FIELD=VALUE");
    }
    const std::string_view name = text::trim(rest.substr(0, equals));
    const auto* counter =
        std::ranges::find(kCounterNames, text::lower_case(name), text::lower_case);
    if (counter == kCounterNames.end()) {
      fail("the chips have no counter " + text::quote(name) +
           text::suggestion(name, kCounterNames));
    }
    line_ = text::Scanner(rest.substr(equals + 1));
    const std::uint64_t value = number("a value", 0, UINT64_MAX);
    finish();
    platform_.set_counter(where, static_cast<PortCounter>(counter - kCounterNames.begin()), value);
    output_ = fmt::format("{}[{}] {} has been set to {}\n", fabric_.topology()[where.node].id,
                          raw(where.port), name, value);
  }

  void route() {
    const auto from = static_cast<Lid>(number("a LID", 1, raw(kLastUnicastLid)));
    const auto to = static_cast<Lid>(number("a LID", 1, raw(kLastUnicastLid)));
    finish();
    output_ = trace_route(platform_, from, to, origin_);
  }

  void dump() {
    const std::optional<NodeIndex> only = at_end() ? std::nullopt : std::optional(place().node);
    finish();
    const std::size_t nodes = fabric_.topology().nodes.size();
    for (std::uint32_t index = 0; index < nodes; ++index) {
      if (only.value_or(NodeIndex{index}) == NodeIndex{index}) {
        output_ += dump_node(platform_, NodeIndex{index});
      }
      if (output_.size() > bridge::kMaxMessageBytes / 2) {
        fail("the fabric is too large to dump whole; name a node");
      }
    }
    output_ += fmt::format("#  dumped {} nodes\n", only ? 1 : nodes);
  }

  void attached() { output_ = fmt::format("{} programs are attached\n", fabric_.programs.count()); }
  void ignore() {}

  // "NODE" or "NODE"[PORT]. Only a switch has a port 0.
  Place place(unsigned lowest_port = 1) {
    const std::optional<std::string_view> name = line_.between('"', '"');
    if (!name) {
      fail("expected a node's name in double quotes");
    }
    Place where{fabric_.names.node(*name, origin_)};
    if (const std::optional<std::string_view> port = line_.between('[', ']')) {
      where.port = static_cast<PortNumber>(in_range(text::trim(*port), "a port",
                                                    is_switch(where) ? lowest_port : 1,
                                                    fabric_.topology()[where.node].port_count()));
    }
    return where;
  }

  PortRef port(unsigned lowest_port = 1) {
    const Place where = place(lowest_port);
    if (!where.port) {
      fail("expected a port in brackets after the node's name");
    }
    return {where.node, *where.port};
  }

  std::uint64_t number(const char* what, std::uint64_t least, std::uint64_t most) {
    return in_range(line_.word(), what, least, most);
  }

  std::uint64_t in_range(std::string_view word, const char* what, std::uint64_t least,
                         std::uint64_t most) const {
    const std::optional<std::uint64_t> value = text::parse_c_number(word);
    if (!value || *value < least || *value > most) {
      fail(fmt::format("expected {} from {} to {}, not {}", what, least, most, text::quote(word)));
    }
    return *value;
  }

  bool at_end() const { return line_.at_end() || line_.at("#"); }
  void finish() const {
    if (!at_end()) {
      fail("unexpected " + text::quote(line_.rest()));
    }
  }

  bool is_switch(Place where) const { return fabric_.topology()[where.node].is_switch(); }
  unsigned apply(const Fault& fault) { return fabric_.session.faults().apply(fault); }
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(origin_, cause); }

  const Controlled& fabric_;
  platform::Platform& platform_;
  text::Scanner line_;
  const Origin& origin_;
  std::string output_;
};

}  // namespace

std::string run_ibsim_command(const Controlled& fabric, std::string_view line,
                              const Origin& origin) {
  return Command(fabric, line, origin).run();
}

}  // namespace verbena::live
