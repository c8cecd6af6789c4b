#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

// Answers the rtnetlink requests for links and addresses, with which `ip addr` asks about
// interfaces.
//
// Such a request goes to the kernel under an unknown type, and comes back inside an error message.
// That is turned into our answer when the program reads it. So the socket blocks and polls as
// usual, and we keep no state for it.
namespace verbena::preload {

// What to send in place of the data, if it is such a request.
std::optional<std::string> disguised_request(int descriptor, const void* data, std::size_t size);
// As recvmsg(), if the socket's next message is such an error. Else nothing, and it stays there.
std::optional<ssize_t> receive_answer(int descriptor, msghdr& message, int flags);

}  // namespace verbena::preload
