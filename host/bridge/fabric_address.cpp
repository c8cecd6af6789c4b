#include "verbena/host/bridge/fabric_address.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <vector>

#include "verbena/host/bridge/message.hpp"

namespace verbena::bridge {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

FabricAddress read_ticket(const fs::path& path) {
  constexpr std::size_t kKeyLetters = 40;
  std::map<std::string, std::string> values;
  std::ifstream file(path);
  for (std::string key; file >> key;) {
    file >> values[key];
  }
  const CurveKeys keys{values["server-public"], values["client-public"], values["client-secret"]};
  if (!values["endpoint"].starts_with("tcp://") || keys.server_public.size() != kKeyLetters ||
      keys.client_public.size() != kKeyLetters || keys.client_secret.size() != kKeyLetters) {
    throw BridgeError(path.string() + " is not a whole ticket from `verbena up --listen`");
  }
  return {path, values["endpoint"], keys};
}

std::string socket_path(const std::string& path) {
  if (path.size() >= sizeof(sockaddr_un::sun_path)) {
    throw BridgeError(path + " is too long for a socket; shorten the name or XDG_RUNTIME_DIR");
  }
  return path;
}

std::string only_fabric() {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(runtime_folder())) {
    if (std::error_code absent; fs::exists(entry.path() / kSocketName, absent)) {
      if (names.emplace_back(entry.path().filename()) == kDefaultFabricName) {
        return kDefaultFabricName;
      }
    }
  }
  if (names.empty()) {
    throw BridgeError("no fabric is up; start one with `verbena up`");
  }
  if (names.size() > 1) {
    throw BridgeError("several fabrics are up, such as " + names[0] + " and " + names[1] +
                      "; choose one with --name or " + kFabricVariable);
  }
  return names.front();
}

}  // namespace

fs::path runtime_folder() {
  const std::string session = variable("XDG_RUNTIME_DIR");
  fs::path folder =
      session.empty() ? "/tmp/verbena-" + std::to_string(geteuid()) : session + "/verbena";
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw BridgeError(folder.string() + " must be a folder that only you can enter");
  }
  return fs::absolute(folder);
}

std::string local_endpoint(const fs::path& fabric_folder) {
  return "ipc://" + socket_path(fabric_folder / kSocketName);
}

sockaddr_un rings_address(const fs::path& fabric_folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_path(fabric_folder / kRingsName).copy(address.sun_path, sizeof address.sun_path);
  return address;
}

std::string ticket_text(const std::string& endpoint, const CurveKeys& keys) {
  return "endpoint " + endpoint + "\nserver-public " + keys.server_public + "\nclient-public " +
         keys.client_public + "\nclient-secret " + keys.client_secret + "\n";
}

FabricAddress find_fabric(std::string fabric) {
  if (fabric.empty()) {
    fabric = variable(kFabricVariable);
  }
  if (fabric.empty()) {
    fabric = only_fabric();
  }
  const bool is_path = fabric.find('/') != std::string::npos;
  const fs::path path = is_path ? fs::absolute(fabric) : runtime_folder() / fabric;
  std::error_code absent;
  if (is_path && fs::is_regular_file(path, absent)) {
    return read_ticket(path);
  }
  if (!fs::exists(path / kSocketName, absent)) {
    throw BridgeError("no fabric is up " + std::string(is_path ? "at " : "named ") + fabric);
  }
  return {path};
}

}  // namespace verbena::bridge
