#include "verbena/host/qos/manager_files.hpp"

#include <memory>

#include "verbena/host/qos/opensm_conf.hpp"
#include "verbena/host/qos/partitions_reader.hpp"
#include "verbena/host/qos/policy_reader.hpp"

namespace verbena::qos {

void read_manager_files(const ManagerFiles& files, sm::Options& options, Warnings& warnings) {
  if (files.qos_policy) {
    const TextFile config = files.config.value_or(TextFile("opensm.conf", ""));
    read_opensm_conf(TextFile(config.name(), config.content() + "\nqos TRUE\n"), options, warnings);
    options.qos_policy = std::make_shared<sm::QosPolicy>(read_policy(*files.qos_policy, warnings));
  } else if (files.config) {
    read_opensm_conf(*files.config, options, warnings);
  }
  if (!files.partitions) {
    return;
  }
  options.partitions =
      std::make_shared<sm::Partitions>(read_partitions(*files.partitions, warnings));
  for (const auto& [key, partition] : options.partitions->by_pkey) {
    if (!options.qos && partition.sl != Sl{}) {
      warn(warnings, partition.origin, "a partition's sl has no effect without \"qos TRUE\"");
    }
  }
}

}  // namespace verbena::qos
