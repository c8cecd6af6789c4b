#pragma once

#include <sys/un.h>

#include <filesystem>
#include <optional>
#include <string>

// How a program finds a live fabric. All of these throw BridgeError.
namespace verbena::bridge {

inline constexpr const char* kFabricVariable = "VERBENA_FABRIC";
inline constexpr const char* kHostVariable = "SIM_HOST";
inline constexpr const char* kDmaVariable = "VERBENA_DMA";
inline constexpr const char* kClockVariable = "VERBENA_CLOCK";
inline constexpr const char* kDeviceVariable = "VERBENA_DEVICE";
inline constexpr const char* kNetworkVariable = "VERBENA_NETWORK";
inline constexpr const char* kMpiVariable = "VERBENA_MPI";
inline constexpr const char* kDefaultFabricName = "default";
// In a fabric's folder.
inline constexpr const char* kSocketName = "bridge";
inline constexpr const char* kRingsName = "rings";
inline constexpr const char* kTicketName = "ticket";

// In Z85.
struct CurveKeys {
  std::string server_public;
  std::string client_public;
  std::string client_secret;
};

struct FabricAddress {
  std::filesystem::path path;  // of its folder or its ticket
  // For TCP.
  std::string endpoint;
  std::optional<CurveKeys> keys;
};

// Holds a folder for each of this user's fabrics. It is made on first use, and refused if anyone
// else could enter it.
std::filesystem::path runtime_folder();

// Of the fabric's ZeroMQ socket, and of the socket that hands out rings.
std::string local_endpoint(const std::filesystem::path& fabric_folder);
sockaddr_un rings_address(const std::filesystem::path& fabric_folder);
std::string ticket_text(const std::string& endpoint, const CurveKeys& keys);

// `fabric` is a name, or the path of a fabric's folder or ticket. If it is empty: the fabric in
// VERBENA_FABRIC, else the one named "default", else the only one.
FabricAddress find_fabric(std::string fabric);

}  // namespace verbena::bridge
