#pragma once

#include <optional>
#include <string>

#include "lib/base/time.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Differs after each start of the machine. Empty if the kernel does not tell.
std::string BootId();

// The machine's clocks at one moment.
struct MachineTime {
  static MachineTime Now();

  Time wall;
  // Since the machine started. Setting the wall clock does not change it.
  Duration uptime;
  std::string boot_id;
};

// The time by which stored rows age, for budgets and retention. It begins as the wall clock's, and
// then advances with the machine's uptime alone, so setting the wall clock changes no row's age.
// After a reboot it goes on from where it was last saved: how long the machine was off cannot be
// told from a wrong clock.
//
// It is stored as its offset from the wall clock, which SteadyTime in sql.h adds. A store that is
// never told the machine's time, such as a replay's, keeps an offset of 0. Methods that take a
// database throw.
class SteadyClock {
 public:
  SteadyClock() = default;
  explicit SteadyClock(const SQLite::Database& db);

  // Returns how far the wall clock has jumped since the last call, also across a restart.
  Duration Set(const MachineTime& now);

  // Writes the clock if it is due. Call Saved once that is committed.
  void Save(const SQLite::Database& db) const;
  void Saved() { is_due_ = false; }

 private:
  // As of the last jump, or of at most a minute ago.
  std::optional<Time> time_;
  Duration uptime_{};
  std::string boot_id_;
  Duration offset_{};
  bool is_due_ = false;
};

}  // namespace driftgate
