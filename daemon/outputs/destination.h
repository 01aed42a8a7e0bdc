#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "lib/base/status.h"
#include "lib/config/receiver.h"

namespace driftgate {

// The far end of an outlet. Only Cancel may be called from another thread. No error holds a secret.
class Destination {
 public:
  // How long a receiver may take over one message.
  static constexpr std::chrono::seconds kTimeLimit{10};

  virtual ~Destination() = default;

  // Whether it can be reached. Nothing is sent.
  virtual absl::Status Open() = 0;
  // After a failure, give the same message again. kInvalidArgument means that the receiver saw the
  // message and refused it, so another may be tried.
  virtual absl::Status Write(std::string_view message) = 0;
  // How long to wait after this many failures in a row.
  virtual std::chrono::milliseconds Pause(int failures) const {
    return std::chrono::seconds(failures > 5 ? 30 : 1 << (failures - 1));
  }

  // Makes a call that waits for the network give up soon, and every later one.
  void Cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

 private:
  std::atomic<bool> cancelled_ = false;
};

// Opened anew once its path leads elsewhere, as after rotation.
std::unique_ptr<Destination> FileDestination(std::string path);
// A Unix datagram socket.
std::unique_ptr<Destination> SocketDestination(std::string path);
// Each message is the body of a POST.
std::unique_ptr<Destination> WebhookDestination(Receiver receiver);
// Each message must have its framing.
std::unique_ptr<Destination> SyslogDestination(Receiver receiver);

}  // namespace driftgate
