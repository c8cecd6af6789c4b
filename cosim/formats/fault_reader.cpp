#include "verbena/cosim/formats/fault_reader.hpp"

#include <algorithm>
#include <cstdint>

namespace verbena::formats {
namespace {

using FaultKind = Fault::Kind;

FaultKind kind_of(const Setting& setting) {
  return setting.choice<FaultKind>({{"link-down", FaultKind::kLinkDown},
                                    {"link-up", FaultKind::kLinkUp},
                                    {"bit-errors", FaultKind::kBitErrors},
                                    {"mad-loss", FaultKind::kMadLoss},
                                    {"reset", FaultKind::kReset}});
}

void check_use(const Setting* setting, bool applies) {
  if (setting != nullptr && !applies) {
    setting->fail("does not apply to this kind of fault");
  }
}

// The fault that undoes `fault`, and repeats with it.
Fault end_of(const Fault& fault, Picoseconds end, const Setting& until) {
  if (end <= fault.at) {
    until.reject("later than `at`");
  }
  if (fault.every > Picoseconds{} && end >= fault.at + fault.every) {
    until.reject("earlier than `at` plus `every`, when the fault strikes again");
  }
  const FaultKind kind = fault.kind == FaultKind::kLinkDown ? FaultKind::kLinkUp : fault.kind;
  return {kind, fault.where, 0, {}, end, fault.every, fault.repeat};
}

void read_fault(const Setting& table, const NodeNames& names, const Topology& topology,
                std::vector<Fault>& faults) {
  Fault fault;
  Picoseconds end;
  TableReader keys(&table);
  const Setting* kind = keys.read("kind", fault.kind, kind_of);
  const Setting* where = keys.find("where");
  const Setting* rate = keys.read("rate", fault.rate, &Setting::number, 0, 1);
  const Setting* attribute = keys.find("attribute");
  keys.read("at", fault.at, &Setting::time, "0", "1h");
  const Setting* until = keys.read("until", end, &Setting::time, "0", "1h");
  const Setting* every = keys.read("every", fault.every, &Setting::time, "1us", "1h");
  const Setting* repeat = keys.read("repeat", fault.repeat, &Setting::integer, 1, INT64_MAX);
  keys.finish();

  const bool is_noise = fault.kind == FaultKind::kBitErrors || fault.kind == FaultKind::kMadLoss;
  if (kind == nullptr || where == nullptr || (is_noise && rate == nullptr)) {
    table.fail(is_noise ? "needs `where` and `rate`" : "needs `kind` and `where`");
  }
  check_use(rate, is_noise);
  check_use(attribute, fault.kind == FaultKind::kMadLoss);
  check_use(until, is_noise || fault.kind == FaultKind::kLinkDown);
  if (repeat != nullptr && every == nullptr) {
    repeat->fail("needs `every`, the time from one strike to the next");
  }
  if (attribute != nullptr) {
    fault.attribute = static_cast<wire::AttributeId>(attribute->integer(1, UINT16_MAX));
  }
  fault.where = names.place(where->string(), where->origin);
  if (fault.where.port && fault.kind == FaultKind::kReset) {
    where->reject("a whole node");
  }
  if (fault.where.port && !topology[PortRef{fault.where.node, *fault.where.port}].peer) {
    where->reject("a port that has a cable");
  }
  faults.push_back(fault);
  if (until != nullptr) {
    faults.push_back(end_of(fault, end, *until));
  }
}

}  // namespace

std::vector<Fault> read_faults(const Setting* tables, const NodeNames& names,
                               const Topology& topology) {
  std::vector<Fault> faults;
  for (const Setting& table : named_tables(tables)) {
    read_fault(table, names, topology, faults);
  }
  std::ranges::stable_sort(faults, {}, &Fault::at);
  return faults;
}

}  // namespace verbena::formats
