#pragma once

#include "verbena/firmware/agents/ports.hpp"
#include "verbena/firmware/regs/context_fields.hpp"

namespace verbena::firmware {

// Obeys one of the commands in wire/verbs_commands.hpp. All state is in the hardware's contexts.
class CommandQueue {
 public:
  CommandQueue(hal::Hal& hal, const Ports& ports) : hal_(hal), ports_(ports) {}

  wire::MadStatus handle(wire::Mad& mad);

 private:
  using Operation = regs::contexts::Operation;

  template <class... Commands>
  bool dispatch(wire::Mad& mad);

  // Each is false if it is refused.
  bool obey(const command::CreateQp& request);
  bool obey(const command::ModifyQp& request);
  bool obey(command::QueryQp& request);
  bool obey(const command::CreateCq& request);
  bool obey(const command::CreateSrq& request);
  bool obey(const command::ModifySrq& request);
  bool obey(command::QuerySrq& request);
  bool obey(const command::CreateRegion& request);
  bool obey(const command::CreateAddress& request);
  bool obey(const command::Destroy& request);
  bool obey(const command::SetMembership& request);
  bool obey(const command::EnableLightContexts& request);
  bool obey(const command::JoinLightGroup& request);
  bool obey(const command::CreateWindow& request);
  bool obey(const command::ModifyRegion& request);
  bool obey(const command::MoveRing& request);

  bool is_valid(const QpContext& context) const;
  template <class Region>
  bool write_region(const Region& request);
  bool run(Operation operation, ContextKind kind);
  bool load_qp(QpContext& context);
  QpType loaded_type();
  void write_owner(AddressSpace space, ProtectionDomain domain);
  void write_path(const AddressVector& path);
  template <class Low, class High>
  void write_wide(std::uint64_t value);
  void write_ring(const RingPlace& ring);

  hal::Hal& hal_;
  const Ports& ports_;
};

}  // namespace verbena::firmware
