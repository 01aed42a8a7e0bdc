// Other programs and other users. For a program that has no other thread at work.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "tools/setup/installation.h"

namespace driftgate {

// Runs a program, without a shell. If it fails, the error has what it printed; if it cannot be
// started, the error is NotFound.
absl::Status RunProgram(std::vector<std::string> command);

// What `driftgated --check-config` says of a file. It passes if that program is not beside this.
absl::Status CheckWithDaemon(const std::string& config);

struct Account {
  // Nothing if the machine has no such user.
  static std::optional<Account> Of(const ServiceUnit& unit);

  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

// While it lives, files are opened as that account. It does nothing unless root makes it.
class ActingAs {
 public:
  explicit ActingAs(const std::optional<Account>& account);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

  explicit operator bool() const { return acting_; }

 private:
  const gid_t own_group_;
  std::vector<gid_t> own_groups_;
  bool changed_ = false;
  bool acting_ = false;
};

}  // namespace driftgate
